//! Calls whose first arguments are stored in a tuple.

use smallvec::SmallVec;
use tenure_runtime::prelude::*;

/// `callee(*leading, *rest)`.
#[inline]
pub fn call_spread<'h>(vm: &mut Vm<'h>, callee: &Obj<'h>, leading: &Obj<'h, Tuple<'h>>, rest: &[Obj<'h>]) -> Res<'h> {
    let items = leading.get(vm).items();
    let item = |index| items.at(index).root(vm);
    match (items.len(), rest) {
        (0, _) => vm.call_args(callee, Args::positional_only(rest)),
        (1, _) => vm.call_args_on(callee, &item(0), Args::positional_only(rest)),
        (2, []) => vm.call(callee, &[&item(0), &item(1)]),
        (2, [last]) => vm.call(callee, &[&item(0), &item(1), last]),
        (_, []) => vm.call_unpacked(callee, leading, None),
        _ => {
            let all: SmallVec<[_; 8]> = items.iter().chain(rest.iter().map(|value| value.peek(vm))).collect();
            vm.call_unpacked(callee, &*vm.new_tuple(all)?, None)
        }
    }
}
