//! The built-in functions that consume an iterable.

use tenure_runtime::builtins::bytes::is_byte_string;
use tenure_runtime::builtins::complex::Complex;
use tenure_runtime::builtins::iterators::Callback;
use tenure_runtime::builtins::list::{extend, sort};
use tenure_runtime::object::as_f64;
use tenure_runtime::prelude::*;

/// A sum of floats that also tracks what rounding has lost, as Neumaier does.
struct CompensatedSum {
    total: f64,
    lost: f64,
}

impl CompensatedSum {
    fn add(&mut self, x: f64) {
        let (large, small) = if self.total.abs() >= x.abs() { (self.total, x) } else { (x, self.total) };
        self.total += x;
        self.lost += (large - self.total) + small;
    }

    fn value(&self) -> f64 {
        if self.lost != 0.0 && self.lost.is_finite() { self.total + self.lost } else { self.total }
    }
}

fn plain_float<'h>(vm: &Vm<'h>, value: Ref<'_, 'h>) -> Option<f64> {
    as_f64(value).filter(|_| vm.is_exact(value, Builtin::Float))
}

fn plain_int(value: Ref<'_, '_>) -> Option<i64> {
    value.as_int().or(value.as_bool().map(i64::from))
}

/// Whether some item of `iterable` has this truth.
fn any_is<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>, truth: bool) -> Res<'h, bool> {
    let mut items = vm.iterate(iterable)?;
    while let Some(item) = items.next_unabsorbed(vm, |vm, item| vm.quick_truth(item) == Some(!truth))? {
        if vm.is_true(&item)? == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

/// As [`extreme`], with no key.
fn extreme_item<'h>(vm: &mut Vm<'h>, op: Comparison, iterable: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
    let mut items = vm.iterate(iterable)?;
    let Some(mut best) = items.next(vm)? else { return Ok(None) };
    while let Some(item) = items.next_unabsorbed(
        vm,
        #[inline(always)]
        |vm, item| {
            let verdict = vm.quick_order(item, best.peek(vm)).map(|order| op.holds(order));
            if verdict == Some(true) {
                best = item.root(vm);
            }
            verdict.is_some()
        },
    )? {
        if vm.compare_bool(op, &item, &best)? {
            best = item;
        }
    }
    Ok(Some(best))
}

/// `min` or `max`: the first item that no other beats by `op`.
fn extreme<'h>(
    vm: &mut Vm<'h>,
    op: Comparison,
    args: &[Obj<'h>],
    key: Option<&Obj<'h>>,
    default: Option<&Obj<'h>>,
) -> Res<'h> {
    if let ([a, b], None, None) = (args, key, default) {
        return Ok(if vm.compare_bool(op, b, a)? { b } else { a }.own(vm));
    }
    let name = if op == Comparison::Lt { "min" } else { "max" };
    let mut best: Option<(Handle<'h>, Handle<'h>)> = None;
    let key = key.map(|key| Callback::new(vm, key));
    let mut consider = |vm: &mut Vm<'h>, item: Handle<'h>| {
        let rank = key.as_ref().map_or_else(|| Ok(item.clone()), |key| key.call(vm, &item))?;
        if best.as_ref().map_or(Ok(true), |(_, record)| vm.compare_bool(op, &rank, record))? {
            best = Some((item, rank));
        }
        Ok(())
    };
    match args {
        [] => return Err(vm.type_error(format!("{name} expected at least 1 argument, got 0"))),
        [iterable] if key.is_none() => best = extreme_item(vm, op, iterable)?.map(|item| (item, Handle::none())),
        [iterable] => vm.for_each(iterable, consider)?,
        _ if default.is_some() => {
            return Err(
                vm.type_error(format!("Cannot specify a default for {name}() with multiple positional arguments"))
            );
        }
        _ => args.iter().try_for_each(|item| consider(vm, item.own(vm)))?,
    }
    let found = best.map(|(item, _)| item).or_else(|| default.map(|default| default.own(vm)));
    found.ok_or_else(|| vm.value_error(format!("{name}() iterable argument is empty")))
}

struct Reductions;

#[natives(FUNCTIONS)]
impl<'h> Reductions {
    /// Whether every item is true.
    fn all(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h, bool> {
        Ok(!any_is(vm, iterable, false)?)
    }

    /// Whether some item is true.
    fn any(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h, bool> {
        any_is(vm, iterable, true)
    }

    /// The least item of an iterable, or the least of several arguments.
    fn min(
        vm: &mut Vm<'h>,
        args: &[Obj<'h>],
        #[kw_only] key: Nullable<&Obj<'h>>,
        default: Option<&Obj<'h>>,
    ) -> Res<'h> {
        extreme(vm, Comparison::Lt, args, key.0, default)
    }

    /// The greatest item of an iterable, or the greatest of several arguments.
    fn max(
        vm: &mut Vm<'h>,
        args: &[Obj<'h>],
        #[kw_only] key: Nullable<&Obj<'h>>,
        default: Option<&Obj<'h>>,
    ) -> Res<'h> {
        extreme(vm, Comparison::Gt, args, key.0, default)
    }

    /// A new list of the items, in order.
    fn sorted(
        vm: &mut Vm<'h>,
        iterable: &Obj<'h>,
        #[kw_only] key: Nullable<&Obj<'h>>,
        #[default = "False"] reverse: Option<bool>,
    ) -> Res<'h, Handle<'h, List<'h>>> {
        let list = vm.alloc::<List>(0)?;
        extend(vm, &list, iterable)?;
        sort(vm, &list, key.0, reverse == Some(true)).map(|()| list)
    }

    /// The start, by default 0, plus every item.
    fn sum(
        vm: &mut Vm<'h>,
        iterable: &Obj<'h>,
        #[kw]
        #[default = "0"]
        start: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let mut items = vm.iterate(iterable)?;
        let mut total = start.map_or(Handle::small(0), |start| start.own(vm));
        if total.is::<Str>() {
            return Err(vm.type_error("sum() can't sum strings [use ''.join(seq) instead]"));
        }
        if is_byte_string(vm, &total) {
            return Err(vm.type_error(format!("sum() can't sum {} [use b''.join(seq) instead]", vm.type_name(&total))));
        }
        loop {
            let unusual = if let Some(mut sum) = total.as_int() {
                let rest = items.next_unabsorbed(vm, |_, item| {
                    plain_int(item).and_then(|n| sum.checked_add(n)).map(|new| sum = new).is_some()
                })?;
                total = vm.new_int(sum)?;
                rest
            } else if let Some(start) = plain_float(vm, total.peek(vm)) {
                let mut sum = CompensatedSum { total: start, lost: 0.0 };
                let rest = items.next_unabsorbed(vm, |vm, item| {
                    plain_float(vm, item).or(plain_int(item).map(|n| n as f64)).map(|x| sum.add(x)).is_some()
                })?;
                total = vm.new_float(sum.value())?;
                rest
            } else if let Some(start) = vm.exact::<Complex>(&total).map(Complex::pair) {
                let [mut real, mut imaginary] = [start.0, start.1].map(|total| CompensatedSum { total, lost: 0.0 });
                let rest = items.next_unabsorbed(vm, |vm, item| {
                    let complex = vm.exact::<Complex>(item).map(Complex::pair).inspect(|pair| imaginary.add(pair.1));
                    complex
                        .map(|pair| pair.0)
                        .or(plain_float(vm, item))
                        .or(plain_int(item).map(|n| n as f64))
                        .map(|x| real.add(x))
                        .is_some()
                })?;
                total = vm.new_complex(real.value(), imaginary.value())?.erase();
                rest
            } else {
                items.next(vm)?
            };
            let Some(item) = unusual else { return Ok(total) };
            total = vm.binary(BinaryOp::Add, &total, &item)?;
        }
    }
}
