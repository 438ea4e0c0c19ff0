//! The cases that an instruction can have a handler for.

/// What an instruction expects to meet. It starts [`Plain`](Self::Plain), and its warm tier chooses another form when
/// it keeps meeting that case. A form changes the handler, and never what the instruction means.
///
/// Each is also the number of a tier. The table lists the forms that an instruction has.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
#[repr(u8)]
pub(in crate::vm) enum Form {
    #[default]
    Plain = 0,

    /// A global that is one of the `builtins`.
    Builtin = super::machine::WARM + 1,

    /// An attribute that the site cannot remember, or a search that takes a call.
    Lookup,
    /// A field or a method, of more classes than the site has room for.
    Polymorphic,
    /// A callee that the instance has in a word of its own.
    Field,
    /// An attribute that an instance gets from its class, and which binds to nothing.
    Shared,
    /// The same, or a static or class method. What it binds to is checked each time.
    Unsure,
    Property,
    /// A field of a named tuple.
    Item,
    /// An attribute that a built-in type computes.
    Getter,
    /// A method of an instance whose real `__dict__` has the keys that it had.
    PastDict,
    /// An attribute of a class, which binds to nothing or is a class method.
    OfClass,
    /// An attribute in a real `__dict__`, such as a module's.
    OfDict,
    /// A method that is bound, and not called.
    Bound,

    /// An operand that is a dict, and a key that is the very one in it, or that its hash shows to be missing.
    Entry,
    Dict,
    /// Text or bytes.
    Text,
    /// Two strings, tuples or lists to join.
    Sequence,
    /// An operand whose special method is written in Python.
    Special,
    /// An iterator that [`step_in_place`](crate::builtins::iterators::step_in_place) knows.
    Steps,
    Generator,
    /// A `yield` to native code that takes the value at once.
    Absorbed,

    /// A callee or a special method that is written in Rust.
    Native,
    NativeMethod,
    NativeClass,
    /// An instance whose `__call__` is written in Rust.
    NativeInstance,
    /// A class whose `__new__` is that of `object`.
    Class,
    BoundMethod,
    /// A function that needs some of its defaults.
    Defaults,
    Len,
    IsInstance,
    TypeOf,
    Str,
    Append,
    Get,
    /// `dict.get`, with a key as for [`Entry`](Self::Entry).
    GetEntry,
    /// A range or a view of a dict that is only looped over.
    Looped,
}

impl Form {
    pub(super) const fn tier(self) -> u8 {
        self as u8
    }
}
