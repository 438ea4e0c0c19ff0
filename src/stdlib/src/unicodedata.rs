//! `unicodedata`.

use std::cell::Cell;

use rustpython_unicode::{LookupResult, NormalizeForm, Ucd};

use tenure_runtime::builtins::str::string_like::StringLike;
use tenure_runtime::object::{FromArg, Module, Site};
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
        String::from_arg(vm, arg, site)?.parse().map(Self).map_err(|()| vm.value_error("invalid normalization form"))
    }
}

fn or_default<'h>(vm: &Vm<'h>, value: Option<impl IntoObj<'h>>, default: Option<&Obj<'h>>, complaint: &str) -> Res<'h> {
    value.map_or_else(
        || default.map(|default| default.own(vm)).ok_or_else(|| vm.value_error(complaint)),
        |value| value.into_obj(vm),
    )
}

/// ASCII is the same in every form and combines with nothing before it, so only the stretches of other text need work,
/// each with the one character that it may combine with.
fn normalize(form: NormalizeForm, mut rest: &Wtf8) -> Wtf8Buf {
    /// Less ASCII than this is not worth ending a stretch for.
    const GAP: usize = 3;
    let mut out = Wtf8Buf::with_capacity(rest.len() + rest.len() / 8);
    while let Some(first) = rest.as_bytes().iter().position(|byte| !byte.is_ascii()) {
        let gap = rest.as_bytes()[first..].windows(GAP).position(|bytes| bytes.iter().all(u8::is_ascii));
        let (start, end) = (first.saturating_sub(1), gap.map_or(rest.len(), |gap| first + gap));
        out.push_wtf8(&rest[..start]);
        out.push_wtf8(&rustpython_unicode::normalize(form, &rest[start..end]));
        rest = &rest[end..];
    }
    out.push_wtf8(rest);
    out
}

/// About how many bytes `text` has in `form`. They can be 11 times as many, so a long text is measured piece by piece.
fn normalized_size(form: NormalizeForm, text: &Str<'_>) -> usize {
    const PIECE: usize = 4096;
    if text.is_ascii() || text.len() <= PIECE {
        return text.as_bytes().len();
    }
    let pieces = (0..text.len()).step_by(PIECE).map(|start| text.slice(start..text.len().min(start + PIECE)));
    pieces.map(|piece| rustpython_unicode::normalize(form, piece).len()).sum()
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
        rustpython_unicode::is_normalized(form.0, unistr.text())
    }
}
