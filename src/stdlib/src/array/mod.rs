//! `array`. An array is stored as a `bytearray` is, with a letter for the type of its items.

use tenure_runtime::builtins::buffer::scalar::{Kind, Scalar};
use tenure_runtime::builtins::buffer::{self, BytesLike};
use tenure_runtime::builtins::bytearray::ByteArray;
use tenure_runtime::builtins::bytes::{Bytes, is_byte_string};
use tenure_runtime::builtins::int::slots::comparison_slots;
use tenure_runtime::builtins::slice::{Bound, Bounds, Subscript, position};
use tenure_runtime::builtins::str::sequence::repeated;
use tenure_runtime::builtins::str::string_like::Room;
use tenure_runtime::object::{Cursor, Module};
use tenure_runtime::prelude::*;

pub static ARRAY: TypeSpec = TypeSpec::new::<ByteArray>("array.array")
    .doc("A sequence of machine values, of the type that a letter names.")
    .subclassable()
    .flags(TypeFlags::SEQUENCE.and(TypeFlags::UNHASHABLE).and(TypeFlags::WEAKREFABLE))
    .defs(&[&METHODS, &COMPARISONS, &buffer::EXPORT, &buffer::RELEASE]);

const TYPECODES: &str = "bBuwhHiIlLqQfd";

pub static MODULE: NativeModule = NativeModule::new("array", initialize).types(&[&ARRAY]);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let class = vm.class(&ARRAY);
    ["array", "ArrayType"].into_iter().try_for_each(|name| module.get(vm).add(vm, name, class))?;
    module.get(vm).add(vm, "typecodes", TYPECODES)?;
    module.get(vm).add_functions(vm, FUNCTIONS)?;
    let sequence = vm.import("_collections_abc").and_then(|abc| vm.get_attr(&abc, vm.name("MutableSequence")))?;
    vm.call_method(&sequence, "register", &[class]).map(drop)
}

type This<'h> = Obj<'h, ByteArray<'h>>;

#[inline(always)]
fn scalar(array: &ByteArray<'_>) -> Scalar {
    Scalar::native(array.code.get()).unwrap_or(Scalar::BYTE)
}

#[inline(always)]
fn length(array: &ByteArray<'_>) -> usize {
    array.size() >> scalar(array).size.trailing_zeros()
}

fn as_array<'a, 'h>(vm: &'a Vm<'h>, object: &Obj<'h>) -> Option<&'a ByteArray<'h>> {
    object.view::<ByteArray>(vm).filter(|array| array.code.get() != 0)
}

#[inline(always)]
fn item<'h>(vm: &Vm<'h>, array: &ByteArray<'h>, index: usize) -> Res<'h> {
    scalar(array).read(vm, &array.contents()[index * scalar(array).size..])
}

/// A plain array of the same type as `model`.
fn like<'h>(vm: &Vm<'h>, model: &ByteArray<'h>, bytes: &[u8]) -> Res<'h> {
    let array = vm.instantiate::<ByteArray>(vm.class(&ARRAY), 0)?;
    array.get(vm).code.set(model.code.get());
    array.get(vm).adopt(vm, bytes).map(|()| array.erase())
}

/// The bytes of `value` as an item, and how many they are.
#[inline]
fn pack<'h>(vm: &mut Vm<'h>, this: &This<'h>, value: &Obj<'h>) -> Res<'h, ([u8; 8], usize)> {
    let scalar = scalar(this.get(vm));
    if let Some(bytes) = scalar.pack(vm, value)? {
        return Ok((bytes, scalar.size));
    }
    if scalar.kind == Kind::Char {
        return Err(vm.type_error(format!("array item must be a unicode character, not {}", vm.type_name(value))));
    }
    let sign = if scalar.kind == Kind::Signed { "signed" } else { "unsigned" };
    let name = match (scalar.size, sign) {
        (1, "signed") => "char",
        (1, _) => "byte integer",
        (2, "signed") => "short integer",
        (2, _) => "short",
        (_, "signed") => "integer",
        _ => "int",
    };
    let side = if vm.to_i64_clamped(value)? < 0 { "less than minimum" } else { "greater than maximum" };
    Err(vm.error(Builtin::OverflowError, format!("{sign} {name} is {side}")))
}

fn append_all<'h>(vm: &mut Vm<'h>, this: &This<'h>, iterable: &Obj<'h>) -> Res<'h, ()> {
    let scalar = scalar(this.get(vm));
    vm.reserve(vm.exact_items(iterable).map_or(0, Fields::len) * scalar.size)?;
    let packed = vm.exact_items(iterable).and_then(|items| {
        let mut bytes = vec![0; items.len() * scalar.size];
        let mut room = Room(&mut bytes);
        items.iter().try_for_each(|item| scalar.pack_immediate(item).map(|item| room.put(&item[..scalar.size])))?;
        Some(bytes)
    });
    match packed {
        Some(bytes) => ByteArray::push(vm, this, &bytes),
        None => vm.for_each(iterable, |vm, item| TypedArray::append(vm, this, &item)),
    }
}

/// The bytes of `other`, which must be an array of the same type. `complaint` has a `{}` for any other type.
fn alike<'h>(vm: &Vm<'h>, this: &This<'h>, other: &Obj<'h>, complaint: &str, mismatch: &str) -> Res<'h, Vec<u8>> {
    let array = as_array(vm, other).ok_or_else(|| vm.type_error(complaint.replace("{}", &vm.type_name(other))))?;
    if array.code.get() == this.get(vm).code.get() {
        Ok(array.contents().to_vec())
    } else {
        Err(vm.type_error(mismatch))
    }
}

const MISMATCH: &str = "bad argument type for built-in operation";

fn store<'h>(vm: &mut Vm<'h>, this: &This<'h>, key: &Obj<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
    let size = scalar(this.get(vm)).size;
    match Subscript::read(vm, key)?.ok_or_else(|| vm.type_error("array indices must be integers"))? {
        Subscript::Index(index) => {
            let packed = value.map(|value| pack(vm, this, value)).transpose()?;
            let index = position(index, length(this.get(vm)));
            let at =
                size * index.ok_or_else(|| vm.error(Builtin::IndexError, "array assignment index out of range"))?;
            let Some((bytes, _)) = packed else { return ByteArray::splice(vm, this, at..at + size, &[]) };
            Room(&mut ByteArray::contents_mut(vm, this)[at..]).put(&bytes[..size]);
            Ok(())
        }
        Subscript::Slice(bounds) => {
            let complaint = "can only assign array (not \"{}\") to array slice";
            let bytes = value.map_or(Ok(Vec::new()), |value| alike(vm, this, value, complaint, MISMATCH))?;
            ByteArray::assign_slice(vm, this, bounds.fit(length(this.get(vm))), size, &bytes)
        }
    }
}

/// The first of `indices` whose item equals `value`.
fn find<'h>(
    vm: &mut Vm<'h>,
    this: &This<'h>,
    value: &Obj<'h>,
    indices: std::ops::Range<usize>,
) -> Res<'h, Option<usize>> {
    for index in indices {
        if index >= length(this.get(vm)) {
            break;
        }
        if vm.equals(&*item(vm, this.get(vm), index)?, value)? {
            return Ok(Some(index));
        }
        vm.poll()?;
    }
    Ok(None)
}

fn require_text<'h>(vm: &Vm<'h>, array: &ByteArray<'h>, method: &str) -> Res<'h, ()> {
    let complaint = || format!("{method}() may only be called on unicode type arrays ('u' or 'w')");
    if scalar(array).kind == Kind::Char { Ok(()) } else { Err(vm.value_error(complaint())) }
}

comparison_slots!(COMPARISONS, compare);

fn compare<'h>(vm: &mut Vm<'h>, op: Comparison, this: &Obj<'h>, other: &Obj<'h>) -> Res<'h, Option<bool>> {
    let mut index = 0;
    while let Some((a, b)) = as_array(vm, this).zip(as_array(vm, other)) {
        let by_length = length(a).cmp(&length(b));
        if index >= length(a).min(length(b)) || by_length.is_ne() && matches!(op, Comparison::Eq | Comparison::Ne) {
            return Ok(Some(op.holds(by_length)));
        }
        // Equal integers of one type have the same bytes.
        if a.code.get() == b.code.get()
            && scalar(a).kind != Kind::Float
            && matches!(op, Comparison::Eq | Comparison::Ne)
        {
            return Ok(Some((a.contents() == b.contents()) == (op == Comparison::Eq)));
        }
        let (x, y) = (item(vm, a, index)?, item(vm, b, index)?);
        if !vm.compare_bool(Comparison::Eq, &x, &y)? {
            return vm.compare_bool(op, &x, &y).map(Some);
        }
        vm.poll()?;
        index += 1;
    }
    Ok(None)
}

struct TypedArray;

#[natives(METHODS)]
impl<'h> TypedArray {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        typecode: CodePoint,
        initializer: Option<&Obj<'h>>,
        rest: Args<'_, 'h>,
    ) -> Res<'h> {
        if !rest.positional().is_empty() || rest.has_keywords() && vm.inherits_slot(cls.get(vm), TypeSlot::Init, &ARRAY)
        {
            return Err(vm.type_error("array() takes at most 2 arguments, and no keyword arguments"));
        }
        let code = typecode.to_char().filter(|&code| TYPECODES.contains(code));
        let code =
            code.ok_or_else(|| vm.value_error("bad typecode (must be b, B, u, w, h, H, i, I, l, L, q, Q, f or d)"))?;
        if code == 'u' {
            vm.warn(Builtin::DeprecationWarning, "The 'u' type code is deprecated and will be removed in Python 3.16")?;
        }
        let array = vm.instantiate::<ByteArray>(cls, 0)?;
        array.get(vm).code.set(code as u8);
        match initializer {
            Some(text) if text.is::<Str>() && !matches!(code, 'u' | 'w') => {
                return Err(vm.type_error(format!("cannot use a str to initialize an array with typecode '{code}'")));
            }
            Some(bytes) if is_byte_string(vm, bytes) => Self::frombytes(vm, &array, BytesLike::Direct(bytes))?,
            Some(items) => append_all(vm, &array, items)?,
            None => {}
        }
        Ok(array.erase())
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, String> {
        let array = this.get(vm);
        let head = format!("{}('{}'", vm.type_of(this).name().expect::<Str>(), char::from(array.code.get()));
        let items = match scalar(array).kind {
            _ if array.size() == 0 => return Ok(head + ")"),
            Kind::Char => Self::tounicode(vm, array).into_obj(vm)?,
            _ => Self::tolist(vm, array)?,
        };
        Ok(format!("{head}, {})", vm.repr_string(&items)?))
    }

    #[slot]
    fn __len__(_vm: &Vm<'h>, this: &ByteArray<'h>) -> usize {
        length(this)
    }

    #[slot]
    fn __iter__(vm: &Vm<'h>, this: &Obj<'h>) -> Res<'h, Handle<'h, Cursor<'h>>> {
        vm.new_cursor(Builtin::Cursor, this)
    }

    #[slot]
    fn __contains__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, value: &Obj<'h>) -> Res<'h, bool> {
        Ok(find(vm, this, value, 0..usize::MAX)?.is_some())
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, key: &Obj<'h>) -> Res<'h> {
        let subscript = Subscript::read(vm, key)?.ok_or_else(|| vm.type_error("array indices must be integers"))?;
        let (array, size) = (this.get(vm), scalar(this.get(vm)).size);
        match subscript {
            Subscript::Index(index) => item(
                vm,
                array,
                position(index, length(array))
                    .ok_or_else(|| vm.error(Builtin::IndexError, "array index out of range"))?,
            ),
            Subscript::Slice(bounds) => match bounds.fit(length(array)) {
                stride if stride.step == 1 => {
                    like(vm, array, &array.contents()[stride.start * size..][..stride.count * size])
                }
                stride => {
                    let items = stride.positions().flat_map(|index| &array.contents()[index * size..][..size]);
                    like(vm, array, &items.copied().collect::<Vec<_>>())
                }
            },
        }
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        store(vm, this, key, Some(value))
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, key: &Obj<'h>) -> Res<'h, ()> {
        store(vm, this, key, None)
    }

    #[slot(Concat)]
    fn __add__(vm: &Vm<'h>, this: &Obj<'h, ByteArray<'h>>, other: &Obj<'h>) -> Res<'h> {
        let tail = alike(vm, this, other, "can only append array (not \"{}\") to array", MISMATCH)?;
        like(vm, this.get(vm), &[this.get(vm).contents(), &tail].concat())
    }

    #[slot(InPlaceConcat)]
    fn __iadd__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, other: &Obj<'h>) -> Res<'h> {
        let tail = alike(
            vm,
            this,
            other,
            "can only extend array with array (not \"{}\")",
            "can only extend with array of same kind",
        )?;
        ByteArray::push(vm, this, &tail).map(|()| vm.root(this))
    }

    #[slot(Repeat)]
    fn __mul__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, count: i64) -> Res<'h> {
        repeated(vm, this, count).and_then(|bytes| like(vm, this.get(vm), &bytes))
    }

    #[slot(InPlaceRepeat)]
    fn __imul__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, count: i64) -> Res<'h> {
        repeated(vm, this, count).and_then(|bytes| ByteArray::assign(vm, this, &bytes)).map(|()| vm.root(this))
    }

    fn __copy__(vm: &Vm<'h>, this: &ByteArray<'h>) -> Res<'h> {
        like(vm, this, this.contents())
    }

    fn __deepcopy__(vm: &Vm<'h>, this: &ByteArray<'h>, _memo: &Obj<'h>) -> Res<'h> {
        Self::__copy__(vm, this)
    }

    fn __reduce_ex__(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, _protocol: i64) -> Res<'h> {
        let (state, array) = (vm.get_optional_attr(this, vm.names.dict)?, this.get(vm));
        (vm.class_of(this), (Self::typecode(vm, array), Self::tolist(vm, array)), state).into_obj(vm)
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, item: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, item)
    }

    #[getter]
    fn typecode(_vm: &Vm<'h>, this: &ByteArray<'h>) -> String {
        char::from(this.code.get()).into()
    }

    #[getter]
    fn itemsize(_vm: &Vm<'h>, this: &ByteArray<'h>) -> usize {
        scalar(this).size
    }

    /// A number for the array, whose items have no fixed address, and its length.
    fn buffer_info(vm: &Vm<'h>, this: &ByteArray<'h>) -> (u64, usize) {
        (vm.identity(this), length(this))
    }

    fn append(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, v: &Obj<'h>) -> Res<'h, ()> {
        pack(vm, this, v).and_then(|(bytes, size)| ByteArray::push(vm, this, &bytes[..size]))
    }

    fn extend(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, bb: &Obj<'h>) -> Res<'h, ()> {
        if as_array(vm, bb).is_some() { Self::__iadd__(vm, this, bb).map(drop) } else { append_all(vm, this, bb) }
    }

    fn insert(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, i: i64, v: &Obj<'h>) -> Res<'h, ()> {
        let (bytes, size) = pack(vm, this, v)?;
        let at = size * ByteArray::insertion_point(i, length(this.get(vm)));
        ByteArray::splice(vm, this, at..at, &bytes[..size])
    }

    fn pop(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, #[default = "-1"] i: Option<i64>) -> Res<'h> {
        let (array, size) = (this.get(vm), scalar(this.get(vm)).size);
        let complaint = if array.size() == 0 { "pop from empty array" } else { "pop index out of range" };
        let index = position(i.unwrap_or(-1), length(array)).ok_or_else(|| vm.error(Builtin::IndexError, complaint))?;
        let popped = item(vm, array, index)?;
        ByteArray::splice(vm, this, index * size..(index + 1) * size, &[]).map(|()| popped)
    }

    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, v: &Obj<'h>) -> Res<'h, ()> {
        let index =
            find(vm, this, v, 0..usize::MAX)?.ok_or_else(|| vm.value_error("array.remove(x): x not in array"))?;
        Self::pop(vm, this, Some(index as i64)).map(drop)
    }

    fn clear(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) -> Res<'h, ()> {
        ByteArray::assign(vm, this, &[])
    }

    fn index(
        vm: &mut Vm<'h>,
        this: &Obj<'h, ByteArray<'h>>,
        v: &Obj<'h>,
        #[default = "0"] start: Option<Bound>,
        #[default = "sys.maxsize"] stop: Option<Bound>,
    ) -> Res<'h, usize> {
        let stride = Bounds { start: start.map(|bound| bound.0), stop: stop.map(|bound| bound.0), step: 1 }
            .fit(length(this.get(vm)));
        find(vm, this, v, stride.start..stride.start + stride.count)?
            .ok_or_else(|| vm.value_error("array.index(x): x not in array"))
    }

    fn count(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, v: &Obj<'h>) -> Res<'h, usize> {
        let (mut count, mut start) = (0, 0);
        while let Some(index) = find(vm, this, v, start..usize::MAX)? {
            (count, start) = (count + 1, index + 1);
        }
        Ok(count)
    }

    fn reverse(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) {
        ByteArray::contents_mut(vm, this).reverse();
        Self::byteswap(vm, this);
    }

    fn byteswap(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>) {
        let size = scalar(this.get(vm)).size;
        ByteArray::contents_mut(vm, this).chunks_mut(size).for_each(<[u8]>::reverse);
    }

    fn tobytes(vm: &Vm<'h>, this: &ByteArray<'h>) -> Res<'h, Handle<'h, Bytes<'h>>> {
        vm.new_bytes(this.contents())
    }

    fn frombytes(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, buffer: BytesLike<'_, 'h>) -> Res<'h, ()> {
        let bytes = buffer.get(vm).to_vec();
        if !bytes.len().is_multiple_of(scalar(this.get(vm)).size) {
            return Err(vm.value_error("bytes length not a multiple of item size"));
        }
        ByteArray::push(vm, this, &bytes)
    }

    fn tolist(vm: &Vm<'h>, this: &ByteArray<'h>) -> Res<'h> {
        let (list, scalar) = (vm.new_unfilled_list(length(this))?, scalar(this));
        let places = list.get(vm).items();
        for (index, bytes) in this.contents().chunks_exact(scalar.size).enumerate() {
            places.at(index).set(vm, scalar.read(vm, bytes)?);
        }
        Ok(list.erase())
    }

    fn fromlist(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, list: &Obj<'h>) -> Res<'h, ()> {
        if !list.is::<List>() {
            return Err(vm.type_error("arg must be list"));
        }
        let mut bytes = Vec::new();
        vm.for_each(list, |vm, item| pack(vm, this, &item).map(|(packed, size)| bytes.extend(&packed[..size])))?;
        ByteArray::push(vm, this, &bytes)
    }

    fn tounicode(vm: &Vm<'h>, this: &ByteArray<'h>) -> Res<'h, Wtf8Buf> {
        require_text(vm, this, "tounicode")?;
        (0..length(this)).map(|index| Ok(item(vm, this, index)?.peek(vm).expect::<Str>().text())).collect()
    }

    fn fromunicode(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, ustr: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        require_text(vm, this.get(vm), "fromunicode").and_then(|()| Self::extend(vm, this, ustr))
    }

    fn tofile(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, f: &Obj<'h>) -> Res<'h, ()> {
        vm.call_method(f, "write", &[&*vm.new_bytes(this.get(vm).contents())?]).map(drop)
    }

    fn fromfile(vm: &mut Vm<'h>, this: &Obj<'h, ByteArray<'h>>, f: &Obj<'h>, n: i64) -> Res<'h, ()> {
        let count = usize::try_from(n).map_err(|_| vm.value_error("negative count"))?;
        let size = count.saturating_mul(scalar(this.get(vm)).size);
        let read = vm.call_method(f, "read", &[&*size.into_obj(vm)?])?;
        let read = read.downcast::<Bytes>().map_err(|_| vm.type_error("read() didn't return bytes"))?;
        Self::frombytes(vm, this, BytesLike::Direct(&read))?;
        if read.get(vm).bytes().len() == size {
            Ok(())
        } else {
            Err(vm.error(Builtin::EOFError, "read() didn't return enough bytes"))
        }
    }
}

struct Functions;

#[natives(FUNCTIONS)]
impl<'h> Functions {
    /// What CPython's pickles of arrays call.
    fn _array_reconstructor(
        vm: &mut Vm<'h>,
        class: &Obj<'h>,
        typecode: &Obj<'h>,
        format: &Obj<'h>,
        items: &Obj<'h>,
    ) -> Res<'h> {
        vm.call_library("_tenure_array", "reconstruct", &[class, typecode, format, items, vm.class(&ARRAY)])
    }
}
