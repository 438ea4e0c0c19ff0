//! The arithmetic on constants that is done at compile time.

use ruff_python_ast::Operator;

use crate::Constant;

fn complex(real: f64, imag: f64) -> Constant {
    Constant::Complex(real.to_bits(), imag.to_bits())
}

impl Constant {
    pub(crate) fn negated(&self) -> Option<Self> {
        Some(match *self {
            Self::Int(n) => Self::Int(n.checked_neg()?),
            Self::Float(bits) => Self::Float((-f64::from_bits(bits)).to_bits()),
            Self::Complex(real, imag) => complex(-f64::from_bits(real), -f64::from_bits(imag)),
            _ => return None,
        })
    }

    /// The result of an operation on small integers, or a complex number that is written as a sum.
    pub(crate) fn combined(&self, op: Operator, right: &Self) -> Option<Self> {
        let (real, imag) = match (self, right) {
            (&Self::Int(a), &Self::Int(b)) => {
                return Some(Self::Int(match op {
                    Operator::Add => a.checked_add(b)?,
                    Operator::Sub => a.checked_sub(b)?,
                    Operator::Mult => a.checked_mul(b)?,
                    Operator::Pow => a.checked_pow(b.try_into().ok()?)?,
                    Operator::LShift => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?)?,
                    _ => return None,
                }));
            }
            (&Self::Int(real), &Self::Complex(0, imag)) => (real as f64, f64::from_bits(imag)),
            (&Self::Float(real), &Self::Complex(0, imag)) => (f64::from_bits(real), f64::from_bits(imag)),
            _ => return None,
        };
        match op {
            Operator::Add => Some(complex(real + 0.0, imag)),
            Operator::Sub => Some(complex(real, -imag)),
            _ => None,
        }
    }
}
