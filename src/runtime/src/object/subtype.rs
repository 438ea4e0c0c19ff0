//! What collectors need to know of Python's objects: whom each refers to, and in which order it
//! lets go.

use tenure_gc::{Descriptor, Flags, Items, Language, Layout, Object, Slot};

use super::{
    Array, Builtin, CellObject, Cursor, Dict, DictEntries, Exception, Function, Instance, Int, List, Method, Str, Tuple,
};
use crate::builtins::bytes::Bytes;
use crate::builtins::iterators::TableCursor;
use crate::builtins::set::Set;
use crate::vm::{FrameObject, Generator, Traceback};

/// Python, as a [`Language`].
pub struct Python;

/// The references of an instance of a built-in type, or of the built-in part of any instance.
/// The fields are part of the native layout.
#[inline(always)]
fn traverse_fields(object: Object, mut visit: impl FnMut(Slot)) {
    for word in object.field_words() {
        visit(object.word(word));
    }
}

/// The references of an instance of a class: the class, then the base's fields, the slots, and the
/// attributes, which lie in that order in one stretch.
#[inline(always)]
fn subtype_traverse(object: Object, mut visit: impl FnMut(Slot)) {
    visit(object.class());
    traverse_fields(object, visit);
}

/// So many fields are likely to be a list of numbers, which is quicker to rule out than to go through.
const LONG_WORDS: usize = 32;

/// Ends an object whose finalizer and weak references the heap has already seen to.
/// The class can go first: it is on its own MRO, so no count frees it.
#[inline(always)]
fn subtype_dealloc(object: Object, mut release: impl FnMut(Object)) {
    let (words, descriptor) = (object.field_words(), object.descriptor());
    if descriptor.has(Flags::MORTAL_CLASS)
        && let Some(class) = object.class().object()
    {
        release(class);
    }
    if descriptor.items() == Items::Values && words.len() >= LONG_WORDS && !object.has_children() {
        return;
    }
    let (mut word, end, step) = match Python::releases_backwards(descriptor) {
        true => (words.end - 1, words.start - 1, usize::MAX),
        false => (words.start, words.end, 1),
    };
    while word != end {
        if let Some(child) = object.word(word).object() {
            release(child);
        }
        word = word.wrapping_add(step);
    }
}

/// By kind: the layouts whose references can lead to no cycle, or that are only parts of objects.
const IS_UNTRACKED: [bool; 256] = {
    use Builtin::{Array, ByteArray, Code, DictEntries, Range, Str};
    let (mut table, mut kinds) = ([false; 256], [Array, ByteArray, Code, DictEntries, Range, Str].as_slice());
    while let [kind, rest @ ..] = kinds {
        (table[*kind as usize], kinds) = (true, rest);
    }
    table
};

// SAFETY: an object's references are its fields and, unless that is immortal, its class.
#[expect(unsafe_code, reason = "collectors rely on this being complete")]
unsafe impl Language for Python {
    const ATOMS: &'static [bool; 256] = &IS_UNTRACKED;
    const COMMON_SHAPES: &'static [Descriptor] = &[
        Instance::DESCRIPTOR.with(Flags::MORTAL_CLASS),
        Str::DESCRIPTOR,
        Bytes::DESCRIPTOR,
        Int::DESCRIPTOR,
        Tuple::DESCRIPTOR,
        List::DESCRIPTOR,
        Array::DESCRIPTOR,
        Dict::DESCRIPTOR,
        DictEntries::DESCRIPTOR,
        Cursor::DESCRIPTOR,
        TableCursor::DESCRIPTOR,
        Method::DESCRIPTOR,
        Function::DESCRIPTOR,
        CellObject::DESCRIPTOR,
        Generator::DESCRIPTOR,
        Set::DESCRIPTOR,
        Exception::DESCRIPTOR,
        Traceback::DESCRIPTOR,
        FrameObject::DESCRIPTOR,
    ];

    #[inline(always)]
    fn traverse(object: Object, visit: impl FnMut(Slot)) {
        if object.has(Flags::MORTAL_CLASS) { subtype_traverse(object, visit) } else { traverse_fields(object, visit) }
    }

    #[inline(always)]
    fn dealloc(object: Object, release: impl FnMut(Object)) {
        subtype_dealloc(object, release);
    }

    /// Tuples, lists and frames do, as in CPython.
    #[inline(always)]
    fn releases_backwards(descriptor: Descriptor) -> bool {
        let is = |builtin: Builtin| descriptor.kind() == builtin as u8;
        is(Builtin::Tuple) | is(Builtin::Array) | is(Builtin::Generator)
    }

    #[inline(always)]
    fn is_immutable(descriptor: Descriptor) -> bool {
        descriptor.kind() == Builtin::Tuple as u8 && !descriptor.has(Flags::MORTAL_CLASS)
    }
}
