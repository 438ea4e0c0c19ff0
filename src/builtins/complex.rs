//! `complex`.

use crate::prelude::*;

use std::cell::Cell;
pub static COMPLEX: TypeSpec = TypeSpec::new::<Complex>("complex").subclassable();
layout! {
    /// A `complex`.
    pub struct Complex<'h> { kind: Builtin::Complex as u8, plain: { pub real: Cell<f64>, pub imag: Cell<f64> } }
}
impl<'h> Vm<'h> {
    pub fn new_complex(&self, real: f64, imag: f64) -> Res<'h, Handle<'h, Complex<'h>>> {
        let complex = self.alloc::<Complex>(0)?;
        complex.get(self).real.set(real);
        complex.get(self).imag.set(imag);
        Ok(complex)
    }
}
