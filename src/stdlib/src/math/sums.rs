//! The sums, products and norms of `math`, which round once.

use smallvec::SmallVec;

use tenure_runtime::builtins::tuple::sequence::items_of;
use tenure_runtime::object::as_f64;
use tenure_runtime::prelude::*;

/// The rounded sum, and what rounding lost.
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() < b.abs() { (b, a) } else { (a, b) };
    (a + b, small - (a + b - large))
}

/// An exact sum of finite floats, as Shewchuk's expansion: parts that do not overlap, smallest first.
#[derive(Default)]
struct Expansion(Vec<f64>);

impl Expansion {
    /// Returns false on overflow.
    #[inline]
    fn add(&mut self, mut x: f64) -> bool {
        let (parts, mut kept) = (self.0.as_mut_slice(), 0);
        for index in 0..parts.len() {
            let lost;
            (x, lost) = two_sum(x, parts[index]);
            if lost != 0.0 {
                parts[kept] = lost;
                kept += 1;
            }
        }
        self.0.truncate(kept);
        if x != 0.0 {
            self.0.push(x);
        }
        x.is_finite()
    }

    fn round(mut self) -> f64 {
        let (mut total, mut lost) = (0.0, 0.0);
        while lost == 0.0
            && let Some(part) = self.0.pop()
        {
            (total, lost) = two_sum(total, part);
        }
        // What looked like a tie is none if the remaining parts lean the same way.
        let leans = self.0.last().is_some_and(|rest| rest.signum() == lost.signum());
        if leans && total + 2.0 * lost - total == 2.0 * lost { total + 2.0 * lost } else { total }
    }
}

/// The Euclidean length, from squares summed in double precision and one Newton step.
fn norm(coordinates: &[f64]) -> f64 {
    let largest = coordinates.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    if largest.is_finite() && coordinates.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    }
    if largest == 0.0 || largest.is_infinite() {
        return largest;
    }
    let exponent = libm::frexp(largest).1;
    let (sum, lost) = coordinates.iter().map(|&x| libm::scalbn(x, -exponent)).fold((0.0, 0.0), |(sum, lost), x| {
        let (sum, error) = two_sum(sum, x * x);
        (sum, lost + error + x.mul_add(x, -x * x))
    });
    let root = (sum + lost).sqrt();
    libm::scalbn(root + (root.mul_add(-root, sum) + lost) / (2.0 * root), exponent)
}

struct Sums;

#[natives(FUNCTIONS)]
impl<'h> Sums {
    fn fsum(vm: &mut Vm<'h>, seq: &Obj<'h>) -> Res<'h, f64> {
        let (mut sum, mut special, mut infinite) = (Expansion::default(), 0.0, 0.0_f64);
        // A sum that has overflowed refuses the item, and fails again below.
        let mut items = vm.iterate(seq)?;
        while let Some(item) =
            items.next_unabsorbed(vm, |_, item| item.value().as_float().is_some_and(|x| x.is_finite() && sum.add(x)))?
        {
            let x = vm.to_f64(&item)?;
            if !x.is_finite() {
                (special, infinite) = (special + x, if x.is_nan() { infinite } else { infinite + x });
            } else if !sum.add(x) {
                return Err(vm.error(Builtin::OverflowError, "intermediate overflow in fsum"));
            }
        }
        match () {
            () if infinite.is_nan() => Err(vm.value_error("-inf + inf in fsum")),
            () => Ok(if special == 0.0 { sum.round() } else { special }),
        }
    }

    fn hypot(vm: &mut Vm<'h>, coordinates: &[Obj<'h>]) -> Res<'h, f64> {
        Ok(norm(&coordinates.iter().map(|value| vm.to_f64(value)).collect::<Res<'h, SmallVec<[_; 4]>>>()?))
    }

    /// The Euclidean distance between two points.
    fn dist(vm: &mut Vm<'h>, p: &Obj<'h>, q: &Obj<'h>) -> Res<'h, f64> {
        let (p, q) = (vm.to_tuple(p)?, vm.to_tuple(q)?);
        if p.get(vm).len() != q.get(vm).len() {
            return Err(vm.value_error("both points must have the same number of dimensions"));
        }
        let mut differences = SmallVec::<[_; 4]>::new();
        for index in 0..p.get(vm).len() {
            let [a, b] = [&p, &q].map(|point| items_of(vm, point).at(index).root(vm));
            differences.push(vm.to_f64(&a)? - vm.to_f64(&b)?);
        }
        Ok(norm(&differences))
    }

    fn prod(
        vm: &mut Vm<'h>,
        iterable: &Obj<'h>,
        #[kw_only]
        #[default = "1"]
        start: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let mut product = start.map_or(Handle::small(1), |start| start.own(vm));
        vm.for_each(iterable, |vm, item| vm.binary(BinaryOp::Mul, &product, &item).map(|next| product = next))?;
        Ok(product)
    }

    /// The sum of the products of the items of `p` and `q`.
    fn sumprod(vm: &mut Vm<'h>, p: &Obj<'h>, q: &Obj<'h>) -> Res<'h> {
        let (mut p, mut q, mut total) = (vm.iterate(p)?, vm.iterate(q)?, Handle::small(0));
        // Products with a float are summed apart, and exactly.
        let mut exact = None::<Expansion>;
        loop {
            let (a, b) = match (p.next(vm)?, q.next(vm)?) {
                (Some(a), Some(b)) => (a, b),
                (None, None) => break,
                _ => return Err(vm.value_error("Inputs are not the same length")),
            };
            let product = vm.binary(BinaryOp::Mul, &a, &b)?;
            let is_plain = |value: &Obj<'h>| !value.value().is_object() || vm.is_exact(value, Builtin::Float);
            match as_f64(product.peek(vm)).filter(|x| x.abs() < 1e290 && is_plain(&a) && is_plain(&b)) {
                Some(rounded) => {
                    let (lost, sum) = (vm.to_f64(&a)?.mul_add(vm.to_f64(&b)?, -rounded), exact.get_or_insert_default());
                    sum.add(rounded);
                    sum.add(lost);
                }
                None => total = vm.binary(BinaryOp::Add, &total, &product)?,
            }
        }
        exact.map_or(Ok(total.clone()), |exact| vm.binary(BinaryOp::Add, &total, &*vm.new_float(exact.round())?))
    }
}
