//! `_bisect`: binary search.

use tenure_runtime::object::Module;
use tenure_runtime::prelude::*;

pub static MODULE: NativeModule = NativeModule::new("_bisect", initialize);

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    module.get(vm).add_functions(vm, BISECTIONS)
}

/// A search in a sorted sequence.
struct Search<'a, 'h> {
    sequence: &'a Obj<'h>,
    low: Option<i64>,
    high: Option<i64>,
    key: Option<&'a Obj<'h>>,
    /// It ends after the items that equal the value, and not before them.
    passes_equals: bool,
}

impl<'h> Search<'_, 'h> {
    fn rank(&self, vm: &mut Vm<'h>, item: Handle<'h>) -> Res<'h> {
        if let Some(key) = self.key { vm.call(key, &[&item]) } else { Ok(item) }
    }

    fn locate(&self, vm: &mut Vm<'h>, value: &Obj<'h>) -> Res<'h, i64> {
        let mut low = self.low.unwrap_or(0);
        if low < 0 {
            return Err(vm.value_error("lo must be non-negative"));
        }
        let mut high =
            self.high.filter(|&high| high != -1).map_or_else(|| vm.len(self.sequence).map(|n| n as i64), Ok)?;
        if let Some(items) = vm.exact_items(self.sequence).filter(|_| self.key.is_none()) {
            while low < high
                && let middle = low.midpoint(high)
                && let Some(order) = items.get(middle as usize).and_then(|item| vm.quick_order(item, value.peek(vm)))
            {
                if order.is_lt() || order.is_eq() && self.passes_equals { low = middle + 1 } else { high = middle }
            }
        }
        while low < high {
            let middle = low.midpoint(high);
            let known =
                vm.exact_items(self.sequence).and_then(|items| items.get(middle as usize)).map(|item| item.root(vm));
            let item = known.map_or_else(|| vm.get_item(self.sequence, &*vm.new_int(middle)?), Ok)?;
            let rank = self.rank(vm, item)?;
            let (a, b) = if self.passes_equals { (value, &*rank) } else { (&*rank, value) };
            if vm.compare_bool(Comparison::Lt, a, b)? == self.passes_equals { high = middle } else { low = middle + 1 }
        }
        Ok(low)
    }

    fn insert(&self, vm: &mut Vm<'h>, item: &Obj<'h>) -> Res<'h, ()> {
        let rank = self.rank(vm, item.own(vm))?;
        let place = self.locate(vm, &rank)?;
        if let Some(list) = vm.exact::<List>(self.sequence).filter(|list| list.grows_freely()) {
            let place = list.len().min(place as usize);
            return list.splice(vm, place..place, 1).map(|places| places.at(0).set(vm, item));
        }
        vm.call_method(self.sequence, "insert", &[&*vm.new_int(place)?, item]).map(drop)
    }
}

macro_rules! bisections {
    ($(#[doc = $doc:literal] $name:ident $action:ident $passes_equals:literal;)*) => {
        struct Bisections;

        #[natives(BISECTIONS)]
        impl<'h> Bisections {$(
            #[doc = $doc]
            fn $name(
                vm: &mut Vm<'h>,
                #[kw] a: &Obj<'h>,
                x: &Obj<'h>,
                lo: Option<i64>,
                hi: Nullable<i64>,
                #[kw_only] key: Nullable<&Obj<'h>>,
            ) -> Res<'h> {
                let search = Search { sequence: a, low: lo, high: hi.0, key: key.0, passes_equals: $passes_equals };
                search.$action(vm, x).into_obj(vm)
            }
        )*}
    };
}

bisections! {
    /// The first place where x could go and keep the order.
    bisect_left locate false;
    /// The last place where x could go and keep the order.
    bisect_right locate true;
    /// Puts x in the first place that keeps the order.
    insort_left insert false;
    /// Puts x in the last place that keeps the order.
    insort_right insert true;
}
