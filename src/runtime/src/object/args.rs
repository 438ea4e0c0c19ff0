//! The arguments of a call to native code, and how they become a Rust function's parameters.

use tenure_gc::Shape;

use crate::prelude::*;

/// Positional arguments, then the values of the keyword arguments.
#[derive(Clone, Copy)]
pub struct Args<'a, 'h> {
    pub values: &'a [Obj<'h>],
    /// The keywords; never an empty tuple.
    pub names: Option<&'a Obj<'h, Tuple<'h>>>,
    positional: usize,
}

/// The parameters of a native function, as `#[natives]` describes them.
pub struct Signature {
    pub function: &'static str,
    pub names: &'static [&'static str],
    /// A bit for each parameter that must be given.
    pub required: u32,
    pub first_keyword: usize,
    pub positional: usize,
    pub more_positional: bool,
    pub more_keywords: bool,
}

impl<'a, 'h> Args<'a, 'h> {
    #[inline(always)]
    pub fn new(vm: &Vm<'h>, values: &'a [Obj<'h>], names: Option<&'a Obj<'h, Tuple<'h>>>) -> Self {
        Self { values, names, positional: values.len() - names.map_or(0, |names| names.get(vm).len()) }
    }

    #[inline(always)]
    pub fn positional_only(values: &'a [Obj<'h>]) -> Self {
        Self { values, names: None, positional: values.len() }
    }

    #[inline(always)]
    pub fn positional(self) -> &'a [Obj<'h>] {
        &self.values[..self.positional]
    }

    #[inline(always)]
    pub fn has_keywords(self) -> bool {
        self.names.is_some()
    }

    pub fn is_empty(self) -> bool {
        self.values.is_empty()
    }

    /// All but the first `count` positional arguments.
    #[inline(always)]
    #[must_use]
    pub fn skip(self, count: usize) -> Self {
        let count = count.min(self.positional);
        Self { values: &self.values[count..], positional: self.positional - count, ..self }
    }

    pub fn keywords<'v>(self, vm: &'v Vm<'h>) -> impl Iterator<Item = (&'v Str<'h>, &'a Obj<'h>)> + use<'v, 'a, 'h> {
        let names = self.names.map_or(Fields::NONE, |names| names.get(vm).items());
        names.iter().map(Ref::expect).zip(&self.values[self.positional..])
    }

    /// The keyword arguments as a new dict.
    pub fn keyword_dict(self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let dict = vm.new_dict_for(self.values.len() - self.positional)?;
        self.keywords(vm).try_for_each(|(name, value)| dict.get(vm).set_name(vm, name, value))?;
        Ok(dict)
    }

    /// The argument for each of the `N` parameters of `signature`.
    #[inline(always)]
    pub fn bind<const N: usize>(self, vm: &Vm<'h>, signature: &Signature) -> Res<'h, [Option<&'a Obj<'h>>; N]> {
        let least = (u32::BITS - signature.required.leading_zeros()) as usize;
        let mut bound =
            std::array::from_fn(|index| self.positional().get(index).filter(|_| index < signature.positional));
        let fits = least <= self.positional.min(signature.positional)
            && (self.positional <= signature.positional || signature.more_positional);
        if !fits || self.has_keywords() && !signature.more_keywords {
            self.bind_keywords(vm, signature, &mut bound)?;
        }
        Ok(bound)
    }

    fn bind_keywords(self, vm: &Vm<'h>, signature: &Signature, bound: &mut [Option<&'a Obj<'h>>]) -> Res<'h, ()> {
        let fail = |problem: String| Err(vm.type_error(format!("{}() {problem}", self.callee_name(vm, signature))));
        if self.positional > signature.positional && !signature.more_positional {
            return Err(self.wrong_count(vm, signature));
        }
        for (name, value) in self.keywords(vm) {
            match (signature.first_keyword..bound.len())
                .find(|&index| signature.names[index].as_bytes() == name.as_bytes())
            {
                Some(index) if bound[index].replace(value).is_none() => {}
                Some(_) => return fail(format!("got multiple values for argument '{name}'")),
                None if signature.more_keywords => {}
                None if signature.first_keyword == bound.len() => return fail("takes no keyword arguments".into()),
                None => return fail(format!("got an unexpected keyword argument '{name}'")),
            }
        }
        match (0..bound.len()).find(|&index| signature.required >> index & 1 != 0 && bound[index].is_none()) {
            Some(index) if index < signature.first_keyword => Err(self.wrong_count(vm, signature)),
            Some(index) => fail(format!("missing required argument '{}'", signature.names[index])),
            None => Ok(()),
        }
    }

    /// A constructor goes by the name of its type.
    fn callee_name(self, vm: &Vm<'h>, signature: &Signature) -> &'static str {
        let class = self.positional().first().and_then(|first| match signature.function {
            "__new__" => first.view::<Type>(vm),
            "__init__" => Some(vm.type_of(first)),
            _ => None,
        });
        class.map_or(signature.function, |class| class.nearest_native().short_name())
    }

    fn wrong_count(self, vm: &Vm<'h>, signature: &Signature) -> Raised<'h> {
        let receiver = usize::from(matches!(signature.names.first(), Some(&("self" | "this" | "cls"))));
        let required = (signature.required & ((1 << signature.positional) - 1)).count_ones() as usize;
        let [least, most, given] =
            [required, signature.positional, self.positional].map(|count| count.saturating_sub(receiver));
        let (function, count) = (self.callee_name(vm, signature), if given < least { least } else { most });
        let is_exact = least == most && !signature.more_positional;
        let bound = if is_exact {
            ""
        } else if given < least {
            "at least "
        } else {
            "at most "
        };
        vm.type_error(match count {
            0 => format!("{function}() takes no arguments ({given} given)"),
            1 if is_exact => format!("{function}() takes exactly one argument ({given} given)"),
            _ => {
                format!("{function} expected {bound}{count} argument{}, got {given}", if count == 1 { "" } else { "s" })
            }
        })
    }
}

/// Names a parameter in an error.
pub struct Site {
    pub function: &'static str,
    pub parameter: &'static str,
}

impl Site {
    #[cold]
    pub fn mismatch<'h>(&self, vm: &Vm<'h>, expected: &str, arg: &Obj<'h>) -> Raised<'h> {
        let actual = if arg.is_none() { "None".into() } else { vm.type_name(arg) };
        vm.type_error(format!("{}() argument '{}' must be {expected}, not {actual}", self.function, self.parameter))
    }
}

/// A parameter that may be left out or be `None`.
pub struct Nullable<T>(pub Option<T>);

/// A type that a native function can take as a parameter.
pub trait FromArg<'a, 'h>: Sized {
    fn from_arg(vm: &mut Vm<'h>, arg: &'a Obj<'h>, site: &Site) -> Res<'h, Self>;
}

#[cold]
fn layout_name(vm: &Vm<'_>, kind: tenure_gc::Kind) -> &'static str {
    vm.class_with_layout(kind).expect("a parameter's layout has a type").get(vm).nearest_native().name
}

#[inline(always)]
pub fn layout_arg<'a, 'h, T: Shape<'h>>(vm: &Vm<'h>, arg: &'a Obj<'h>, site: &Site) -> Res<'h, &'a Obj<'h, T>> {
    T::check(arg).map_err(|kind| site.mismatch(vm, layout_name(vm, kind), arg))
}

#[inline(always)]
pub fn optional_arg<'a, 'h, T: FromArg<'a, 'h>>(
    vm: &mut Vm<'h>,
    arg: Option<&'a Obj<'h>>,
    site: &Site,
) -> Res<'h, Option<T>> {
    arg.map(|arg| T::from_arg(vm, arg, site)).transpose()
}

#[inline(always)]
pub fn nullable_arg<'a, 'h, T: FromArg<'a, 'h>>(
    vm: &mut Vm<'h>,
    arg: Option<&'a Obj<'h>>,
    site: &Site,
) -> Res<'h, Nullable<T>> {
    optional_arg(vm, arg.filter(|arg| !arg.is_none()), site).map(Nullable)
}

impl<'a, 'h, T: Shape<'h>> FromArg<'a, 'h> for &'a Obj<'h, T> {
    #[inline(always)]
    fn from_arg(vm: &mut Vm<'h>, arg: &'a Obj<'h>, site: &Site) -> Res<'h, Self> {
        layout_arg(vm, arg, site)
    }
}

/// Any object, by its truth.
impl<'h> FromArg<'_, 'h> for bool {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        vm.is_true(arg)
    }
}

/// Anything with `__float__` or `__index__`.
impl<'h> FromArg<'_, 'h> for f64 {
    #[inline]
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _: &Site) -> Res<'h, Self> {
        vm.to_f64(arg)
    }
}

/// A copy of a `str`, with U+FFFD for any surrogate.
impl<'h> FromArg<'_, 'h> for String {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        Ok(layout_arg::<Str>(vm, arg, site)?.get(vm).to_string())
    }
}

/// A `str` of length one.
impl<'h> FromArg<'_, 'h> for CodePoint {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
        let text = arg.view::<Str>(vm);
        text.filter(|text| text.len() == 1).and_then(|text| text.char_at(0)).ok_or_else(|| {
            let actual = text.map_or_else(|| vm.type_name(arg), |text| format!("a string of length {}", text.len()));
            vm.type_error(format!("{}() argument must be a unicode character, not {actual}", site.function))
        })
    }
}

macro_rules! integer_args {
    ($($type:ty),*) => {$(
        /// Anything with `__index__` that fits.
        impl<'h> FromArg<'_, 'h> for $type {
            #[inline]
            fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, site: &Site) -> Res<'h, Self> {
                let n = vm.to_i64(arg)?;
                n.try_into().map_err(|_| {
                    vm.error(Builtin::OverflowError, format!("{}() argument '{}' is out of range", site.function, site.parameter))
                })
            }
        }
    )*};
}
integer_args!(i64, i32, isize, u32, usize);
