//! From objects to JSON.

use rustc_hash::FxHashSet;

use super::ESCAPES;
use crate::support::locate;
use tenure_runtime::builtins::{float, int};
use tenure_runtime::object::{NativeFunction, as_f64, is_int, sequence_items};
use tenure_runtime::prelude::*;

fn quote<'h>(vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>, is_ascii: bool, out: &mut Wtf8Buf) -> Res<'h, ()> {
    vm.reserve_escaped(text)?;
    let is_escaped = |&byte: &u8| byte < b' ' || byte == b'"' || byte == b'\\' || is_ascii && byte > b'~';
    let mut rest = text.get(vm).text();
    out.push_char('"');
    while let Some(at) = rest.as_bytes().iter().position(is_escaped) {
        let first = rest.as_bytes()[at];
        let end = at + first.leading_ones().max(1) as usize;
        out.push_wtf8(&rest[..at]);
        match memchr::memchr(first, ESCAPES[1]) {
            Some(index) => out.extend(['\\', ESCAPES[0][index].into()]),
            None => rest[at..end].encode_wide().for_each(|unit| out.push_str(&format!("\\u{unit:04x}"))),
        }
        rest = &rest[end..];
    }
    out.push_wtf8(rest);
    out.push_char('"');
    Ok(())
}

/// The options of a `JSONEncoder`, and its output.
struct Writer<'h> {
    /// The containers that are open, if cycles are looked for.
    open: Option<FxHashSet<u64>>,
    default: Handle<'h>,
    /// A function that quotes a string.
    quoter: Handle<'h>,
    indent: Option<Wtf8Buf>,
    key_separator: Wtf8Buf,
    item_separator: Wtf8Buf,
    sorts_keys: bool,
    skips_keys: bool,
    allows_nan: bool,
    depth: usize,
    out: Wtf8Buf,
}

impl<'h> Writer<'h> {
    /// Writes `value` if it is a constant or a number.
    fn scalar(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, bool> {
        match (value.as_bool(), value.as_int(), as_f64(value.peek(vm))) {
            _ if value.is_none() => self.out.push_str("null"),
            (Some(truth), ..) => self.out.push_str(if truth { "true" } else { "false" }),
            (_, Some(n), _) => self.out.push_str(itoa::Buffer::new().format(n)),
            (.., Some(x)) if x.is_finite() => self.out.push_str(&float::text::repr(x)),
            (.., Some(x)) if !self.allows_nan => {
                return Err(vm.value_error(format!(
                    "Out of range float values are not JSON compliant: {}",
                    float::text::repr(x)
                )));
            }
            (.., Some(x)) => self.out.push_str(&float::text::repr(x).replace("nan", "NaN").replace("inf", "Infinity")),
            _ if is_int(value) => {
                let (is_negative, digits) = int::text::digits(vm, value, 10)?;
                self.out.extend(is_negative.then_some('-'));
                self.out.push_str(&digits);
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn string(&mut self, vm: &mut Vm<'h>, text: &Obj<'h, Str<'h>>) -> Res<'h, ()> {
        let native = self.quoter.view::<NativeFunction>(vm).map(NativeFunction::def);
        match native.and_then(|native| FUNCTIONS[..2].iter().position(|def| std::ptr::eq(def, native))) {
            Some(index) => quote(vm, text, index == 1, &mut self.out)?,
            None => {
                let quoted = vm.call(&self.quoter, &[text])?.downcast::<Str>();
                let quoted = quoted.map_err(|other| {
                    vm.type_error(format!("encoder() must return a string, not {}", vm.type_name(&other)))
                })?;
                self.out.push_wtf8(quoted.get(vm).text());
            }
        }
        Ok(())
    }

    fn new_line(&mut self) {
        if let Some(indent) = &self.indent {
            self.out.push_char('\n');
            self.out.extend(std::iter::repeat_n(indent, self.depth));
        }
    }

    fn start_item(&mut self, is_first: bool) {
        if is_first {
            self.depth += 1
        } else {
            self.out.push_wtf8(&self.item_separator)
        }
        self.new_line();
    }

    fn close(&mut self, is_empty: bool, closer: char) {
        if !is_empty {
            self.depth -= 1;
            self.new_line();
        }
        self.out.push_char(closer);
    }

    fn array(&mut self, vm: &mut Vm<'h>, array: &Obj<'h>) -> Res<'h, ()> {
        let (mut items, mut index) = (vm.iterate(array)?, 0);
        self.out.push_char('[');
        while let Some(item) = items.next(vm)? {
            self.start_item(index == 0);
            self.value(vm, &item).map_err(|error| locate(vm, error, array, Some(&Handle::small(index))))?;
            index += 1;
        }
        self.close(index == 0, ']');
        Ok(())
    }

    fn object(&mut self, vm: &mut Vm<'h>, object: &Obj<'h>) -> Res<'h, ()> {
        let entries: Vec<_> = match vm.exact::<Dict>(object).filter(|_| !self.sorts_keys) {
            Some(dict) => dict.iter().map(|entry| [entry.key.root(vm), entry.value.root(vm)]).collect(),
            None => {
                let items = vm.call_method(object, "items", &[]).and_then(|items| vm.to_list(&items))?;
                self.sorts_keys.then(|| vm.call_method(&items, "sort", &[])).transpose()?;
                let pairs =
                    items.get(vm).items().iter().map(|item| sequence_items(item).filter(|pair| pair.len() == 2));
                let entries: Option<_> =
                    pairs.map(|pair| pair.map(|pair| [0, 1].map(|at| pair.at(at).root(vm)))).collect();
                entries.ok_or_else(|| vm.value_error("items must return 2-tuples"))?
            }
        };
        let mut is_first = true;
        self.out.push_char('{');
        for [key, value] in entries {
            if !(key.is::<Str>() || key.is_none() || is_int(&key) || as_f64(key.peek(vm)).is_some()) {
                if self.skips_keys {
                    continue;
                }
                return Err(
                    vm.type_error(format!("keys must be str, int, float, bool or None, not {}", vm.type_name(&key)))
                );
            }
            self.start_item(std::mem::take(&mut is_first));
            if let Some(text) = key.cast() {
                self.string(vm, text)?;
            } else {
                self.out.push_char('"');
                self.scalar(vm, &key)?;
                self.out.push_char('"');
            }
            self.out.push_wtf8(&self.key_separator);
            self.value(vm, &value).map_err(|error| locate(vm, error, object, Some(&key)))?;
        }
        self.close(is_first, '}');
        Ok(())
    }

    fn value(&mut self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.reserve(self.out.len())?;
        if let Some(text) = value.cast() {
            return self.string(vm, text);
        }
        if self.scalar(vm, value)? {
            return Ok(());
        }
        vm.check_stack(" while encoding a JSON object")?;
        if self.open.as_mut().is_some_and(|open| !open.insert(vm.identity(value))) {
            return Err(vm.value_error("Circular reference detected"));
        }
        if sequence_items(value.peek(vm)).is_some() {
            self.array(vm, value)?;
        } else if vm.is_a(value, Builtin::Dict) {
            self.object(vm, value)?;
        } else {
            let substitute = vm.call(&self.default, &[value])?;
            self.value(vm, &substitute).map_err(|error| locate(vm, error, value, None))?;
        }
        self.open.iter_mut().for_each(|open| _ = open.remove(&vm.identity(value)));
        Ok(())
    }
}

struct Encoder;

#[natives(ENCODE)]
impl<'h> Encoder {
    /// The pieces of the JSON for `obj`. `this` holds the arguments of `make_encoder`.
    fn iterencode(vm: &mut Vm<'h>, this: &Obj<'h>, obj: &Obj<'h>, level: u32) -> Res<'h, (Wtf8Buf,)> {
        let options: [_; 9] =
            vm.collect(this)?.try_into().map_err(|_| vm.type_error("make_encoder() takes exactly 9 arguments"))?;
        let [markers, default, quoter, indent, key_separator, item_separator, sorts_keys, skips_keys, allows_nan] =
            options;
        let [indent, key_separator, item_separator] =
            [indent, key_separator, item_separator].map(|text| text.view::<Str>(vm).map(|text| text.text().to_owned()));
        let (key_separator, item_separator) =
            key_separator.zip(item_separator).ok_or_else(|| vm.type_error("separators must be str"))?;
        let mut writer = Writer {
            open: (!markers.is_none()).then(FxHashSet::default),
            default,
            quoter,
            indent,
            key_separator,
            item_separator,
            sorts_keys: vm.is_true(&sorts_keys)?,
            skips_keys: vm.is_true(&skips_keys)?,
            allows_nan: vm.is_true(&allows_nan)?,
            depth: level as usize,
            out: Wtf8Buf::new(),
        };
        writer.value(vm, obj).map(|()| (writer.out,))
    }
}

/// [`Writer::string`] knows the first two by their places.
#[natives(FUNCTIONS)]
impl<'h> Encoder {
    fn encode_basestring(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
        let mut out = Wtf8Buf::new();
        quote(vm, string, false, &mut out).map(|()| out)
    }

    fn encode_basestring_ascii(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
        let mut out = Wtf8Buf::new();
        quote(vm, string, true, &mut out).map(|()| out)
    }

    fn make_encoder(vm: &Vm<'h>, options: &[Obj<'h>]) -> Res<'h> {
        vm.bind_native_method(&ENCODE[0], vm.new_tuple(options)?)
    }
}
