//! From objects to JSON.

use std::cell::Cell;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::{ESCAPES, plain_length};
use crate::support::locate;
use tenure_runtime::builtins::tuple::sequence::items_of;
use tenure_runtime::builtins::{float, int};
use tenure_runtime::object::{NativeFunction, as_f64, is_int, sequence_items};
use tenure_runtime::prelude::*;

pub static ENCODER: TypeSpec = TypeSpec::new::<Encoder>("_json.Encoder").defs(&[&ENCODE]);

/// A string or an output that is longer must be known to fit before it grows.
const LONG_BYTES: usize = 4096;
/// So many open containers are searched one by one.
const SHALLOW: usize = 16;

#[inline]
fn quote(text: &Wtf8, is_ascii: bool, out: &mut Wtf8Buf) {
    out.reserve(text.len() + 2);
    out.push_str("\"");
    match plain_length(text.as_bytes(), is_ascii) {
        length if length == text.len() => out.push_wtf8(text),
        _ => escape(text, is_ascii, out),
    }
    out.push_str("\"");
}

fn escape(mut rest: &Wtf8, is_ascii: bool, out: &mut Wtf8Buf) {
    loop {
        let at = plain_length(rest.as_bytes(), is_ascii);
        out.push_wtf8(&rest[..at]);
        let Some(&first) = rest.as_bytes().get(at) else { return };
        let end = at + first.leading_ones().max(1) as usize;
        match ESCAPES[1].iter().position(|&known| known == first) {
            Some(index) => out.extend(['\\', ESCAPES[0][index].into()]),
            None => rest[at..end].encode_wide().for_each(|unit| {
                out.push_str("\\u");
                out.push_str(const_hex::Buffer::<2>::new().format(&unit.to_be_bytes()));
            }),
        }
        rest = &rest[end..];
    }
}

layout! {
    /// The options of a `JSONEncoder`.
    pub struct Encoder<'h> {
        plain: { checks_cycles: Cell<bool>, sorts_keys: Cell<bool>, skips_keys: Cell<bool>, allows_nan: Cell<bool>,
            is_ascii: Cell<bool> },
        refs: {
            default,
            /// The function that quotes a string, unless it is one of this module's.
            quoter,
            indent, key_separator, item_separator,
        },
    }
}

/// The containers that are being written.
#[derive(Default)]
struct Open<'h> {
    outer: SmallVec<[Handle<'h>; SHALLOW]>,
    /// The identities of the rest.
    inner: FxHashSet<u64>,
}

impl<'h> Open<'h> {
    /// Returns false if it is open already.
    #[inline]
    fn enter(&mut self, vm: &Vm<'h>, container: &Obj<'h>) -> bool {
        if self.outer.iter().any(|open| open.same(container)) {
            return false;
        }
        if self.outer.len() == SHALLOW {
            return self.inner.insert(vm.identity(container));
        }
        self.outer.push(container.own(vm));
        true
    }

    #[inline]
    fn leave(&mut self, vm: &Vm<'h>, container: &Obj<'h>) {
        if self.inner.is_empty() {
            self.outer.pop();
        } else {
            self.inner.remove(&vm.identity(container));
        }
    }
}

/// What `object.items()` gives.
fn members<'h>(vm: &mut Vm<'h>, object: &Obj<'h>, is_sorted: bool) -> Res<'h, Vec<[Handle<'h>; 2]>> {
    let has_text_keys = |dict: &&Dict<'h>| dict.iter().all(|entry| vm.is_exact(entry.key, Builtin::Str));
    if let Some(dict) = vm.exact::<Dict>(object).filter(|_| is_sorted).filter(has_text_keys) {
        // UTF-8 is in the order of its code points.
        let mut entries: SmallVec<[_; 16]> =
            dict.iter().map(|entry| (entry.key.expect::<Str>(), entry.value)).collect();
        entries.sort_unstable_by_key(|(key, _)| key.as_bytes());
        return Ok(entries.iter().map(|&(key, value)| [vm.root(key), value.root(vm)]).collect());
    }
    let items = vm.call_method(object, "items", &[]).and_then(|items| vm.to_list(&items))?;
    is_sorted.then(|| vm.call_method(&items, "sort", &[])).transpose()?;
    let pairs = items.get(vm).items().iter().map(|item| sequence_items(item).filter(|pair| pair.len() == 2));
    let members: Option<_> = pairs.map(|pair| pair.map(|pair| [0, 1].map(|at| pair.at(at).root(vm)))).collect();
    members.ok_or_else(|| vm.value_error("items must return 2-tuples"))
}

struct Writer<'a, 'h> {
    encoder: &'a Obj<'h, Encoder<'h>>,
    open: Open<'h>,
    depth: usize,
    out: Wtf8Buf,
    /// At this length, the output must again be known to fit.
    next_check: usize,
}

impl<'h> Writer<'_, 'h> {
    /// Writes `value` if it is a constant, a small number or a short string, and needs no hook.
    #[inline(always)]
    fn atom(&mut self, vm: &Vm<'h>, value: Ref<'_, 'h>) -> bool {
        let encoder = self.encoder.get(vm);
        if let Some(text) = value.view::<Str>() {
            let is_plain = text.len() < LONG_BYTES && encoder.quoter().filled().is_none();
            return is_plain.then(|| quote(text.text(), encoder.is_ascii.get(), &mut self.out)).is_some();
        }
        match (value.as_int(), value.as_bool()) {
            (Some(n), _) => self.out.push_str(itoa::Buffer::new().format(n)),
            (_, Some(truth)) => self.out.push_str(if truth { "true" } else { "false" }),
            _ if value.is_none() => self.out.push_str("null"),
            _ => return false,
        }
        true
    }

    /// Writes `value` if it is any other number.
    fn number(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, bool> {
        match as_f64(value.peek(vm)) {
            Some(x) if x.is_finite() => self.out.push_str(&float::text::repr(x)),
            Some(x) if !self.encoder.get(vm).allows_nan.get() => {
                let shown = float::text::repr(x);
                return Err(vm.value_error(format!("Out of range float values are not JSON compliant: {shown}")));
            }
            Some(x) => self.out.push_str(&float::text::repr(x).replace("nan", "NaN").replace("inf", "Infinity")),
            None if is_int(value) => {
                let (is_negative, digits) = int::text::digits(vm, value, 10)?;
                self.out.extend(is_negative.then_some('-'));
                self.out.push_str(&digits);
            }
            None => return Ok(false),
        }
        Ok(true)
    }

    /// Writes any other string.
    fn string(&mut self, vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        let Some(quoter) = self.encoder.get(vm).quoter().load(vm) else {
            vm.reserve_escaped(text)?;
            quote(text.get(vm).text(), self.encoder.get(vm).is_ascii.get(), &mut self.out);
            return Ok(());
        };
        let quoted = vm.call(&quoter, &[text])?.downcast::<Str>();
        let quoted = quoted
            .map_err(|other| vm.type_error(format!("encoder() must return a string, not {}", vm.type_name(&other))))?;
        self.out.push_wtf8(quoted.get(vm).text());
        Ok(())
    }

    #[inline(always)]
    fn separate(&mut self, separator: Field<'_, 'h>) {
        // The usual ones are of a known length, which needs no call to copy.
        match separator.expect::<Str>().text() {
            text if text.as_bytes() == b", " => self.out.push_str(", "),
            text if text.as_bytes() == b": " => self.out.push_str(": "),
            text => self.out.push_wtf8(text),
        }
    }

    #[inline(always)]
    fn new_line(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        if self.encoder.get(vm).indent().filled().is_none() { Ok(()) } else { self.indent(vm) }
    }

    fn indent(&mut self, vm: &mut Vm<'h>) -> Res<'h, ()> {
        let depth = self.depth;
        vm.reserve(self.encoder.get(vm).indent().expect::<Str>().as_bytes().len().saturating_mul(depth))?;
        let indent = self.encoder.get(vm).indent().expect::<Str>().text();
        self.out.push_str("\n");
        (0..if indent.is_empty() { 0 } else { depth }).for_each(|_| self.out.push_wtf8(indent));
        Ok(())
    }

    #[inline(always)]
    fn start_item(&mut self, vm: &mut Vm<'h>, is_first: bool) -> Res<'h, ()> {
        if is_first {
            self.depth += 1;
        } else {
            self.separate(self.encoder.get(vm).item_separator());
        }
        if self.out.len() > self.next_check {
            self.next_check = self.out.len() + self.out.len() / 16;
            vm.reserve(self.next_check)?;
        }
        self.new_line(vm)
    }

    fn close(&mut self, vm: &mut Vm<'h>, is_empty: bool, closer: &str) -> Res<'h, ()> {
        if !is_empty {
            self.depth -= 1;
            self.new_line(vm)?;
        }
        self.out.push_str(closer);
        Ok(())
    }

    fn array(&mut self, vm: &mut Vm<'h>, array: &Obj<'h>) -> Res<'h, ()> {
        let mut items = vm.exact_items(array).is_none().then(|| vm.iterate(array)).transpose()?;
        let mut index = 0;
        self.out.push_str("[");
        while let Some(item) = match &mut items {
            Some(items) => items.next(vm)?,
            None => items_of(vm, array).get(index).map(|item| item.root(vm)),
        } {
            self.start_item(vm, index == 0)?;
            self.value(vm, &item).map_err(|error| locate(vm, error, array, index.into_obj(vm).ok().as_deref()))?;
            index += 1;
        }
        self.close(vm, index == 0, "]")
    }

    /// Writes a member of `object`, unless it is one to skip. Returns whether it has.
    #[inline(always)]
    fn member(
        &mut self,
        vm: &mut Vm<'h>,
        object: &Obj<'h>,
        [key, value]: [&Obj<'h>; 2],
        is_first: bool,
    ) -> Res<'h, bool> {
        if key.is::<Str>() {
            self.start_item(vm, is_first)?;
            self.value(vm, key)?;
        } else if key.is_none() || is_int(key) || as_f64(key.peek(vm)).is_some() {
            self.start_item(vm, is_first)?;
            self.out.push_str("\"");
            self.other(vm, key)?;
            self.out.push_str("\"");
        } else if self.encoder.get(vm).skips_keys.get() {
            return Ok(false);
        } else {
            return Err(vm.type_error(format!("keys must be str, int, float, bool or None, not {}", vm.type_name(key))));
        }
        self.separate(self.encoder.get(vm).key_separator());
        self.value(vm, value).map(|()| true).map_err(|error| locate(vm, error, object, Some(key)))
    }

    fn object(&mut self, vm: &mut Vm<'h>, object: &Obj<'h, Dict<'h>>) -> Res<'h, ()> {
        let (sorts_keys, mut is_empty) = (self.encoder.get(vm).sorts_keys.get(), true);
        self.out.push_str("{");
        if sorts_keys || !vm.is_exact(object, Builtin::Dict) {
            for [key, value] in &members(vm, object, sorts_keys)? {
                is_empty &= !self.member(vm, object, [key, value], is_empty)?;
            }
        } else {
            let mut next = 0;
            while let Some((number, entry)) = object.get(vm).next_entry(next) {
                let (key, value) = (entry.key.root(vm), entry.value.root(vm));
                is_empty &= !self.member(vm, object, [&key, &value], is_empty)?;
                next = number + 1;
            }
        }
        self.close(vm, is_empty, "}")
    }

    #[inline(always)]
    fn value(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        if self.atom(vm, value.peek(vm)) { Ok(()) } else { self.other(vm, value) }
    }

    /// As [`value`](Self::value), out of line.
    fn other(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let is_container = value.is::<Dict>() || sequence_items(value.peek(vm)).is_some();
        if !is_container && (self.atom(vm, value.peek(vm)) || self.number(vm, value)?) {
            return Ok(());
        }
        if let Some(text) = value.cast() {
            return vm.reserve(self.out.len()).and_then(|()| self.string(vm, text));
        }
        vm.check_stack(" while encoding a JSON object")?;
        let checks_cycles = self.encoder.get(vm).checks_cycles.get();
        if checks_cycles && !self.open.enter(vm, value) {
            return Err(vm.value_error("Circular reference detected"));
        }
        match value.cast::<Dict>() {
            Some(object) => self.object(vm, object)?,
            None if is_container => self.array(vm, value)?,
            None => {
                let substitute = vm.call(&self.encoder.get(vm).default().root(vm), &[value])?;
                self.other(vm, &substitute).map_err(|error| locate(vm, error, value, None))?;
            }
        }
        if checks_cycles {
            self.open.leave(vm, value);
        }
        Ok(())
    }
}

#[natives(ENCODE)]
impl<'h> Encoder<'h> {
    #[slot]
    fn __new__(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] markers: &Obj<'h>,
        default: &Obj<'h>,
        encoder: &Obj<'h>,
        indent: &Obj<'h>,
        key_separator: &Obj<'h, Str<'h>>,
        item_separator: &Obj<'h, Str<'h>>,
        sort_keys: bool,
        skipkeys: bool,
        allow_nan: bool,
    ) -> Res<'h, Handle<'h, Self>> {
        if !markers.is_none() && !markers.is::<Dict>() {
            let name = vm.type_name(markers);
            return Err(vm.type_error(format!("make_encoder() argument 1 must be dict or None, not {name}")));
        }
        let handle = vm.instantiate::<Self>(cls, 0)?;
        let (this, native) = (handle.get(vm), encoder.view::<NativeFunction>(vm).map(NativeFunction::def));
        match native.and_then(|native| FUNCTIONS.iter().position(|def| std::ptr::eq(def, native))) {
            Some(place) => this.is_ascii.set(place == 1),
            None => this.quoter().set(vm, encoder),
        }
        indent.cast::<Str>().into_iter().for_each(|indent| this.indent().set(vm, indent));
        this.default().set(vm, default);
        this.key_separator().set(vm, key_separator);
        this.item_separator().set(vm, item_separator);
        this.checks_cycles.set(!markers.is_none());
        this.sorts_keys.set(sort_keys);
        this.skips_keys.set(skipkeys);
        this.allows_nan.set(allow_nan);
        Ok(handle)
    }

    /// The pieces of the JSON for `obj`.
    #[slot]
    fn __call__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, obj: &Obj<'h>, level: i32) -> Res<'h, (Wtf8Buf,)> {
        let out = Wtf8Buf::with_capacity(512);
        let mut writer =
            Writer { encoder: this, open: Open::default(), depth: level.max(0) as usize, out, next_check: LONG_BYTES };
        writer.other(vm, obj).map(|()| (writer.out,))
    }
}

struct Functions;

impl Functions {
    fn quoted<'h>(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>, is_ascii: bool) -> Res<'h, Wtf8Buf> {
        vm.reserve_escaped(string)?;
        let mut out = Wtf8Buf::new();
        quote(string.get(vm).text(), is_ascii, &mut out);
        Ok(out)
    }
}

/// An `Encoder` knows these by their places.
#[natives(FUNCTIONS)]
impl<'h> Functions {
    fn encode_basestring(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
        Self::quoted(vm, string, false)
    }

    fn encode_basestring_ascii(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
        Self::quoted(vm, string, true)
    }
}
