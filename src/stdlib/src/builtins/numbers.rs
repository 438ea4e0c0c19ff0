//! The built-in functions of numbers.

use tenure_runtime::builtins::bytes::Bytes;
use tenure_runtime::builtins::int;
use tenure_runtime::prelude::*;

fn in_radix<'h>(vm: &mut Vm<'h>, number: &Obj<'h>, letter: u8, radix: u32) -> Res<'h> {
    vm.index(number).and_then(|index| int::text::literal(vm, &index, letter, radix)).map(Handle::erase)
}

struct Numbers;

#[natives(FUNCTIONS)]
impl<'h> Numbers {
    /// The magnitude of a number.
    fn abs(vm: &mut Vm<'h>, x: &Obj<'h>) -> Res<'h> {
        if let Some(n) = x.as_int() {
            return vm.new_int(n.abs());
        }
        vm.try_unary(TypeSlot::Abs, x)?
            .ok_or_else(|| vm.type_error(format!("bad operand type for abs(): '{}'", vm.type_name(x))))
    }

    /// The pair (x // y, x % y).
    fn divmod(vm: &mut Vm<'h>, x: &Obj<'h>, y: &Obj<'h>) -> Res<'h> {
        vm.ask_both(TypeSlot::DivMod, TypeSlot::RDivMod, x, y, None)?
            .ok_or_else(|| vm.unsupported_operands("divmod()", x, y))
    }

    /// base ** exp, reduced by the modulus if there is one.
    fn pow(vm: &mut Vm<'h>, #[kw] base: &Obj<'h>, exp: &Obj<'h>, r#mod: Nullable<&Obj<'h>>) -> Res<'h> {
        let Some(modulus) = r#mod.0 else { return vm.binary(BinaryOp::Pow, base, exp) };
        vm.ask_both(TypeSlot::Pow, TypeSlot::RPow, base, exp, Some(modulus))?.ok_or_else(|| {
            let types = [base, exp, modulus].map(|operand| vm.type_name(operand)).join("', '");
            vm.type_error(format!("unsupported operand type(s) for ** or pow(): '{types}'"))
        })
    }

    /// The nearest integer, or the nearest number with so many decimals.
    fn round(vm: &mut Vm<'h>, #[kw] number: &Obj<'h>, ndigits: Nullable<&Obj<'h>>) -> Res<'h> {
        vm.call_special(number, vm.name("__round__"), ndigits.0.as_slice())?
            .ok_or_else(|| vm.type_error(format!("type {} doesn't define __round__ method", vm.type_name(number))))
    }

    /// An integer as a binary literal.
    fn bin(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h> {
        in_radix(vm, number, b'b', 2)
    }

    /// An integer as an octal literal.
    fn oct(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h> {
        in_radix(vm, number, b'o', 8)
    }

    /// An integer as a hexadecimal literal.
    fn hex(vm: &mut Vm<'h>, number: &Obj<'h>) -> Res<'h> {
        in_radix(vm, number, b'x', 16)
    }

    /// The string of one code point.
    fn chr(vm: &mut Vm<'h>, i: &Obj<'h>) -> Res<'h, Handle<'h, Str<'h>>> {
        let point = u32::try_from(vm.to_i64_clamped(i)?).ok().and_then(CodePoint::from_u32);
        vm.new_char(point.ok_or_else(|| vm.value_error("chr() arg not in range(0x110000)"))?)
    }

    /// The number of the one code point, or byte, of a string.
    fn ord(vm: &mut Vm<'h>, character: &Obj<'h>) -> Res<'h, u32> {
        let (first, length) = match character.view::<Str>(vm) {
            Some(text) => (text.char_at(0).map(CodePoint::to_u32), text.len()),
            None if character.is::<Bytes>() || vm.is_a(character, Builtin::ByteArray) => {
                vm.with_buffer(character, |_, bytes| (bytes.first().copied().map(u32::from), bytes.len()))?
            }
            None => {
                let actual = vm.type_name(character);
                return Err(vm.type_error(format!("ord() expected string of length 1, but {actual} found")));
            }
        };
        first
            .filter(|_| length == 1)
            .ok_or_else(|| vm.type_error(format!("ord() expected a character, but string of length {length} found")))
    }
}
