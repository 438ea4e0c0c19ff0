//! `_locale`, over the C library. Its text is taken to be UTF-8.
#![expect(unsafe_code, reason = "the locale belongs to the C library")]

use std::ffi::{CStr, CString, c_char, c_int};

use libc::wchar_t;

use crate::support::Failure;
use crate::support::c_constants;
use crate::support::descriptor::decode_name;
use tenure_runtime::builtins::format::locale::{convention, convention_text};
use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

const ERROR: Failure = Failure { module: "_locale", name: "Error" };

unsafe extern "C" {
    fn wcscoll(a: *const wchar_t, b: *const wchar_t) -> c_int;
    fn wcsxfrm(out: *mut wchar_t, text: *const wchar_t, room: usize) -> usize;
}

pub static MODULE: NativeModule = NativeModule::new("_locale", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    // As CPython does when it starts.
    set_locale(libc::LC_CTYPE, Some(c""));
    let categories = c_constants!(LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_MONETARY LC_NUMERIC LC_TIME);
    let mut constants = categories.into_iter().chain([("CHAR_MAX", c_char::MAX.into())]);
    constants.try_for_each(|(name, value)| module.get(vm).add(vm, name, value))?;
    module.get(vm).add_functions(vm, FUNCTIONS)?;
    ERROR.define(vm, module, Builtin::Exception, "locale")
}

/// Changes a category if there is a `name`, and returns its name unless that failed.
fn set_locale(category: c_int, name: Option<&CStr>) -> Option<Vec<u8>> {
    // SAFETY: only the interpreter's thread uses the locale, and the result is null or a C string.
    unsafe {
        let name = libc::setlocale(category, name.map_or(std::ptr::null(), CStr::as_ptr));
        (!name.is_null()).then(|| CStr::from_ptr(name).to_bytes().into())
    }
}

/// `text` as a wide C string.
fn widen<'h>(vm: &Vm<'h>, text: &Str<'h>) -> Res<'h, Vec<wchar_t>> {
    if text.as_bytes().contains(&0) {
        return Err(vm.value_error("embedded null character"));
    }
    Ok(text.text().code_points().map(|point| point.to_u32() as wchar_t).chain([0]).collect())
}

struct Locale;

#[natives(FUNCTIONS)]
impl<'h> Locale {
    /// The locale of a category, after changing it if one is given.
    fn setlocale(vm: &mut Vm<'h>, category: i32, locale: Nullable<String>) -> Res<'h> {
        let name = locale.0.map(CString::new).transpose().map_err(|_| vm.value_error("embedded null character"))?;
        let complaint = if name.is_some() { "unsupported locale setting" } else { "locale query failed" };
        let name = set_locale(category, name.as_deref()).ok_or_else(|| ERROR.raise(vm, complaint))?;
        decode_name(vm, &name)
    }

    /// How the locale writes numbers and money.
    fn localeconv(vm: &mut Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let grouping = |sizes: Vec<u8>| {
            let mut sizes = Vec::from_iter(sizes.into_iter().map(|size| i32::from(size as c_char)));
            sizes.extend(sizes.last().is_some_and(|&last| last != i32::from(c_char::MAX)).then_some(0));
            sizes
        };
        let dict = vm.new_dict()?;
        macro_rules! add {
            ($($name:ident)*, |$select:ident| $value:expr) => {$({
                let $select: fn(&libc::lconv) -> _ = |all| all.$name;
                let value = $value.into_obj(vm)?;
                vm.dict_set(&dict, vm.name(stringify!($name)), &value)?;
            })*};
        }
        add!(
            int_curr_symbol currency_symbol mon_decimal_point mon_thousands_sep positive_sign negative_sign
            decimal_point thousands_sep,
            |select| decode_name(vm, &convention_text(select))
        );
        add!(mon_grouping grouping, |select| grouping(convention_text(select)));
        add!(
            int_frac_digits frac_digits p_cs_precedes p_sep_by_space n_cs_precedes n_sep_by_space p_sign_posn
            n_sign_posn,
            |select| i32::from(convention(select))
        );
        Ok(dict)
    }

    /// A number whose sign tells how the locale orders the two strings.
    fn strcoll(vm: &Vm<'h>, os1: &Str<'h>, os2: &Str<'h>) -> Res<'h, i32> {
        let (a, b) = (widen(vm, os1)?, widen(vm, os2)?);
        // SAFETY: both end in a null.
        Ok(unsafe { wcscoll(a.as_ptr(), b.as_ptr()) })
    }

    /// A key by which strings sort in the locale's order.
    fn strxfrm(vm: &mut Vm<'h>, string: &Obj<'h, Str<'h>>) -> Res<'h, Wtf8Buf> {
        let text = widen(vm, string.get(vm))?;
        // SAFETY: the text ends in a null, and no more is written than there is room for.
        let transform = |out: &mut [wchar_t]| unsafe { wcsxfrm(out.as_mut_ptr(), text.as_ptr(), out.len()) };
        let length = transform(&mut [0]);
        vm.reserve(length.saturating_mul(size_of::<wchar_t>()))?;
        let mut key = vec![0; length + 1];
        transform(&mut key);
        let points: Option<_> = key[..length].iter().map(|&unit| CodePoint::from_u32(unit as u32)).collect();
        points.ok_or_else(|| vm.value_error("the locale's key is not in range(0x110000)"))
    }
}
