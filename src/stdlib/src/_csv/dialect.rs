//! The options of a reader or writer.

use std::cell::Cell;

use tenure_runtime::prelude::*;

pub static DIALECT: TypeSpec = TypeSpec::new::<Dialect>("_csv.Dialect")
    .doc("The checked and unchangeable options of a reader or writer.")
    .subclassable()
    .defs(&[&METHODS]);

/// Stands for a character that a dialect lacks.
const ABSENT: u32 = u32::MAX;

/// Which fields get quotes, in the order of the `QUOTE_` constants.
#[derive(Clone, Copy, PartialEq)]
pub enum Quoting {
    Minimal,
    All,
    NonNumeric,
    Never,
    Strings,
    NotNull,
}

const QUOTINGS: [Quoting; 6] =
    [Quoting::Minimal, Quoting::All, Quoting::NonNumeric, Quoting::Never, Quoting::Strings, Quoting::NotNull];

/// All of a dialect but its terminator.
#[derive(Clone, Copy)]
pub struct Rules {
    pub delimiter: CodePoint,
    pub escape: Option<CodePoint>,
    pub quote: Option<CodePoint>,
    pub quoting: Quoting,
    pub is_doubling: bool,
    pub skips_space: bool,
    pub is_strict: bool,
}

/// A set of characters that is exact for ASCII, and has all others if it has any.
#[derive(Clone, Copy, Default)]
pub struct Specials {
    ascii: [u64; 2],
    has_others: bool,
}

impl Specials {
    #[inline(always)]
    pub fn with(mut self, points: impl IntoIterator<Item = CodePoint>) -> Self {
        for code in points.into_iter().map(CodePoint::to_u32) {
            match self.ascii.get_mut(code as usize / 64) {
                Some(bits) => *bits |= 1 << (code % 64),
                None => self.has_others = true,
            }
        }
        self
    }

    /// The length of the start of `text` that has none of them.
    #[inline(always)]
    pub fn plain_length(&self, text: &[u8]) -> usize {
        let has = |&byte: &u8| {
            self.ascii.get(usize::from(byte / 64)).map_or(self.has_others, |bits| bits >> (byte % 64) & 1 != 0)
        };
        text.iter().position(has).unwrap_or(text.len())
    }
}

layout! {
    /// [`Rules`], and the text that ends a line.
    pub struct Dialect<'h> {
        plain: {
            delimiter_point: Cell<u32>,
            escape_point: Cell<u32>,
            quote_point: Cell<u32>,
            quoting_number: Cell<u8>,
            is_doubling: Cell<bool>,
            skips_space: Cell<bool>,
            is_strict: Cell<bool>,
        },
        refs: { terminator },
    }
}

/// The character that the option `name` was given. Only one that `is_optional` may be `None`.
fn character<'h>(vm: &Vm<'h>, name: &str, value: &Obj<'h>, is_optional: bool) -> Res<'h, Option<CodePoint>> {
    let actual = match value.view::<Str>(vm) {
        Some(text) if text.len() == 1 => return Ok(text.char_at(0)),
        Some(text) => format!("a string of length {}", text.len()),
        None if is_optional && value.is_none() => return Ok(None),
        None => vm.type_name(value),
    };
    let or_none = if is_optional { " or None" } else { "" };
    Err(vm.type_error(format!("\"{name}\" must be a unicode character{or_none}, not {actual}")))
}

impl Rules {
    /// The characters that may mean more than themselves within a field.
    #[inline(always)]
    pub fn specials(&self) -> Specials {
        Specials::default().with(['\r'.into(), '\n'.into(), self.delimiter]).with(self.escape).with(self.quote)
    }

    /// Fails if a character could be read in two ways.
    fn check<'h>(&self, vm: &Vm<'h>, terminator: &Wtf8) -> Res<'h, ()> {
        if self.quote.is_none() && self.quoting != Quoting::Never {
            return Err(vm.type_error("quotechar must be set if quoting enabled"));
        }
        let special = [("delimiter", Some(self.delimiter)), ("escapechar", self.escape), ("quotechar", self.quote)];
        for (index, &(name, point)) in special.iter().enumerate() {
            let Some(point) = point else { continue };
            let culprits = if point == '\r' || point == '\n' || point == ' ' && self.skips_space && index > 0 {
                name.into()
            } else if terminator.contains_code_point(point) {
                format!("{name} or lineterminator")
            } else if let Some((earlier, _)) = special[..index].iter().find(|earlier| earlier.1 == Some(point)) {
                format!("{earlier} or {name}")
            } else {
                continue;
            };
            return Err(vm.value_error(format!("bad {culprits} value")));
        }
        Ok(())
    }
}

impl<'h> Dialect<'h> {
    /// What `Dialect(*options)` makes.
    pub fn from_options(vm: &mut Vm<'h>, options: Args<'_, 'h>) -> Res<'h> {
        match options.positional().len() {
            0 | 1 => vm.call_args(vm.class(&DIALECT), options),
            count => Err(vm.type_error(format!("expected at most 2 arguments, got {}", count + 1))),
        }
    }

    #[inline]
    pub fn rules(&self) -> Rules {
        Rules {
            delimiter: CodePoint::from_u32(self.delimiter_point.get()).unwrap_or(','.into()),
            escape: CodePoint::from_u32(self.escape_point.get()),
            quote: CodePoint::from_u32(self.quote_point.get()),
            quoting: QUOTINGS[usize::from(self.quoting_number.get())],
            is_doubling: self.is_doubling.get(),
            skips_space: self.skips_space.get(),
            is_strict: self.is_strict.get(),
        }
    }

    fn store(&self, rules: Rules) {
        self.delimiter_point.set(rules.delimiter.to_u32());
        self.escape_point.set(rules.escape.map_or(ABSENT, CodePoint::to_u32));
        self.quote_point.set(rules.quote.map_or(ABSENT, CodePoint::to_u32));
        self.quoting_number.set(rules.quoting as u8);
        self.is_doubling.set(rules.is_doubling);
        self.skips_space.set(rules.skips_space);
        self.is_strict.set(rules.is_strict);
    }
}

#[natives(METHODS)]
impl<'h> Dialect<'h> {
    #[slot]
    fn __new__(
        vm: &mut Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        #[kw] dialect: Option<&Obj<'h>>,
        delimiter: Option<&Obj<'h>>,
        doublequote: Option<&Obj<'h>>,
        escapechar: Option<&Obj<'h>>,
        lineterminator: Option<&Obj<'h>>,
        quotechar: Option<&Obj<'h>>,
        quoting: Option<&Obj<'h>>,
        skipinitialspace: Option<&Obj<'h>>,
        strict: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let base = match dialect {
            Some(name) if name.is::<Str>() => Some(super::Functions::get_dialect(vm, name)?),
            other => other.map(|base| base.own(vm)),
        };
        let given = [delimiter, doublequote, escapechar, lineterminator, quotechar, quoting, skipinitialspace, strict];
        if let Some(base) = base.as_ref().filter(|base| base.is::<Self>() && given.iter().all(Option::is_none)) {
            return Ok(base.clone());
        }
        let option = |vm: &mut Vm<'h>, name: &str, given: Option<&Obj<'h>>| match (given, &base) {
            (None, Some(base)) => vm.get_optional_attr(base, vm.name(name)),
            _ => Ok(given.map(|given| given.own(vm))),
        };
        let flag = |vm: &mut Vm<'h>, name, given, default| {
            option(vm, name, given)?.map_or(Ok(default), |flag| vm.is_true(&flag))
        };
        let point = |vm: &mut Vm<'h>, name, given, default: Option<char>| match option(vm, name, given)? {
            Some(value) => character(vm, name, &value, name != "delimiter"),
            None => Ok(default.map(CodePoint::from)),
        };
        let delimiter = point(vm, "delimiter", delimiter, None)?.unwrap_or(','.into());
        let escape = point(vm, "escapechar", escapechar, None)?;
        let terminator = option(vm, "lineterminator", lineterminator)?.unwrap_or_else(|| vm.root(vm.name("\r\n")));
        let terminator = terminator.downcast::<Str>().map_err(|other| {
            vm.type_error(format!("\"lineterminator\" must be a string, not {}", vm.type_name(&other)))
        })?;
        let quote = point(vm, "quotechar", quotechar, Some('"'))?;
        let quoting = match option(vm, "quoting", quoting)? {
            None if quote.is_none() => Quoting::Never,
            None => Quoting::Minimal,
            Some(other) if !vm.is_exact(&other, Builtin::Int) => {
                return Err(vm.type_error("\"quoting\" must be an integer"));
            }
            Some(number) => {
                *QUOTINGS.get(vm.to_i64(&number)? as usize).ok_or_else(|| vm.type_error("bad \"quoting\" value"))?
            }
        };
        let rules = Rules {
            delimiter,
            escape,
            quote,
            quoting,
            is_doubling: flag(vm, "doublequote", doublequote, true)?,
            skips_space: flag(vm, "skipinitialspace", skipinitialspace, false)?,
            is_strict: flag(vm, "strict", strict, false)?,
        };
        rules.check(vm, terminator.get(vm).text())?;
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).store(rules);
        this.get(vm).terminator().set(vm, terminator);
        Ok(this.erase())
    }

    #[getter]
    fn delimiter(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        vm.new_char(self.rules().delimiter)
    }

    #[getter]
    fn escapechar(&self, vm: &Vm<'h>) -> Option<Res<'h, Handle<'h, Str<'h>>>> {
        self.rules().escape.map(|point| vm.new_char(point))
    }

    #[getter]
    fn quotechar(&self, vm: &Vm<'h>) -> Option<Res<'h, Handle<'h, Str<'h>>>> {
        self.rules().quote.map(|point| vm.new_char(point))
    }

    #[getter]
    fn lineterminator(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.terminator()
    }

    #[getter]
    fn quoting(&self, _vm: &Vm<'h>) -> u8 {
        self.quoting_number.get()
    }

    #[getter]
    fn doublequote(&self, _vm: &Vm<'h>) -> bool {
        self.is_doubling.get()
    }

    #[getter]
    fn skipinitialspace(&self, _vm: &Vm<'h>) -> bool {
        self.skips_space.get()
    }

    #[getter]
    fn strict(&self, _vm: &Vm<'h>) -> bool {
        self.is_strict.get()
    }

    fn __reduce__(&self, vm: &Vm<'h>) -> Res<'h> {
        Err(vm.type_error(format!("cannot pickle '{}' instances", vm.type_of(self).name().expect::<Str>())))
    }
}
