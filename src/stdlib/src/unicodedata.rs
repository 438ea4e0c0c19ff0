//! `unicodedata`.

use std::cell::Cell;

use rustpython_unicode::{LookupResult, NormalizeForm, Ucd};

use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::object::{FromArg, Module, Site, layout_arg};
use tenure_runtime::prelude::*;

pub static DATABASE: TypeSpec = TypeSpec::new::<Database>("unicodedata.UCD").defs(&[&METHODS]);

pub static MODULE: NativeModule = NativeModule::new("unicodedata", initialize).types(&[&DATABASE]);

/// The module's functions are the methods of the current database.
fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let (current, old) = (vm.alloc::<Database>(0)?, vm.alloc::<Database>(0)?);
    current.get(vm).is_current.set(true);
    for def in METHODS {
        let attribute = vm.get_attr(&current, vm.name(def.name))?;
        module.get(vm).add(vm, def.name, attribute)?;
    }
    module.get(vm).add(vm, "ucd_3_2_0", old)?;
    module.get(vm).add_types(vm, &[&DATABASE])
}

layout! {
    /// The current Unicode database, or version 3.2, which IDNA needs.
    pub struct Database<'h> { plain: { is_current: Cell<bool> } }
}

struct Form(NormalizeForm);

impl<'h> FromArg<'_, 'h> for Form {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        let form = layout_arg::<Str>(vm, arg, site)?.get(vm).as_str().and_then(|name| name.parse().ok());
        form.map(Self).ok_or_else(|| vm.value_error("invalid normalization form"))
    }
}

fn or_default<'h>(vm: &Vm<'h>, value: Option<impl IntoObj<'h>>, default: Option<&Obj<'h>>, complaint: &str) -> Res<'h> {
    value.map_or_else(
        || default.map(|default| default.own(vm)).ok_or_else(|| vm.value_error(complaint)),
        |value| value.into_obj(vm),
    )
}

/// About how many bytes `text` has in `form`. They can be 11 times as many, so a long text is measured piece by piece.
fn normalized_size(form: NormalizeForm, text: &Str<'_>) -> usize {
    const PIECE: usize = 16 << 10;
    if text.is_ascii() || text.len() <= PIECE {
        return text.as_bytes().len();
    }
    let pieces = (0..text.len()).step_by(PIECE).map(|start| text.slice(start..text.len().min(start + PIECE)));
    pieces.map(|piece| normalize(form, piece).len()).sum()
}

/// ASCII is normal in every form and never joins what is before it, so only the rest is looked up, each stretch with the
/// character that it may join.
fn normalize(form: NormalizeForm, text: &Wtf8) -> Wtf8Buf {
    /// A shorter run of ASCII costs less to look up than to pass by.
    const GAP: usize = 2;
    let (bytes, mut normal, mut done) = (text.as_bytes(), Wtf8Buf::with_capacity(text.len()), 0);
    // A language repeats the same few stretches, so the latest are kept with their normal forms.
    let mut recent: [(&[u8], Wtf8Buf); 32] = Default::default();
    let composes = matches!(form, NormalizeForm::Nfc | NormalizeForm::Nfkc);
    while let Some(first) = bytes[done..].iter().position(|byte| !byte.is_ascii()).map(|at| done + at) {
        let end = bytes[first..].windows(GAP).position(<[u8]>::is_ascii).map_or(bytes.len(), |length| first + length);
        let start = first.saturating_sub(composes.into()).max(done);
        normal.push_wtf8(&text[done..start]);
        let known = &mut recent[(usize::from(bytes[start] ^ bytes[end - 1]) + end - start) % 32];
        if known.0 != &bytes[start..end] {
            *known = (&bytes[start..end], rustpython_unicode::normalize(form, &text[start..end]));
        }
        normal.push_wtf8(&known.1);
        done = end;
    }
    normal.push_wtf8(&text[done..]);
    normal
}

impl Database<'_> {
    fn ucd(&self) -> Ucd {
        Ucd::new(self.is_current.get())
    }
}

#[natives(METHODS)]
impl<'h> Database<'h> {
    #[getter]
    fn unidata_version(&self, _vm: &Vm<'h>) -> String {
        self.ucd().unidata_version()
    }

    fn name(&self, vm: &Vm<'h>, chr: CodePoint, default: Option<&Obj<'h>>) -> Res<'h> {
        let name = chr.to_char().filter(|&c| self.ucd().membership(c)).and_then(rustpython_unicode::character_name);
        or_default(vm, name, default, "no such name")
    }

    fn lookup(&self, vm: &Vm<'h>, name: String) -> Res<'h, String> {
        match self.ucd().lookup(&name) {
            Some(LookupResult::Character(c)) => Ok(c.into()),
            Some(LookupResult::Sequence(text)) => Ok(text.into()),
            None => Err(vm.error(Builtin::KeyError, format!("undefined character name '{name}'"))),
        }
    }

    fn decimal(&self, vm: &Vm<'h>, chr: CodePoint, default: Option<&Obj<'h>>) -> Res<'h> {
        or_default(vm, self.ucd().decimal(chr), default, "not a decimal")
    }

    fn digit(&self, vm: &Vm<'h>, chr: CodePoint, default: Option<&Obj<'h>>) -> Res<'h> {
        or_default(vm, self.ucd().digit(chr), default, "not a digit")
    }

    fn numeric(&self, vm: &Vm<'h>, chr: CodePoint, default: Option<&Obj<'h>>) -> Res<'h> {
        or_default(vm, self.ucd().numeric(chr), default, "not a numeric character")
    }

    fn category(&self, _vm: &Vm<'h>, chr: CodePoint) -> &'static str {
        self.ucd().category(chr)
    }

    fn bidirectional(&self, _vm: &Vm<'h>, chr: CodePoint) -> &'static str {
        self.ucd().bidirectional(chr)
    }

    fn east_asian_width(&self, _vm: &Vm<'h>, chr: CodePoint) -> &'static str {
        self.ucd().east_asian_width(chr)
    }

    fn combining(&self, _vm: &Vm<'h>, chr: CodePoint) -> u8 {
        self.ucd().combining(chr)
    }

    fn mirrored(&self, _vm: &Vm<'h>, chr: CodePoint) -> i32 {
        self.ucd().mirrored(chr)
    }

    fn decomposition(&self, _vm: &Vm<'h>, chr: CodePoint) -> String {
        self.ucd().decomposition(chr)
    }

    fn normalize(vm: &mut Vm<'h>, _this: &Obj<'h, Self>, form: Form, unistr: &Obj<'h, Str<'h>>) -> Res<'h> {
        if unistr.get(vm).is_ascii() {
            return StringLike::of(vm, unistr).whole(vm);
        }
        vm.reserve(normalized_size(form.0, unistr.get(vm)))?;
        normalize(form.0, unistr.get(vm).text()).into_obj(vm)
    }

    fn is_normalized(&self, _vm: &Vm<'h>, form: Form, unistr: &Str<'h>) -> bool {
        unistr.is_ascii() || rustpython_unicode::is_normalized(form.0, unistr.text())
    }
}
