//! Exception groups.

use crate::prelude::*;

pub fn split_for_clause<'h>(_: &mut Vm<'h>, _: &Obj<'h>, _: &Obj<'h>) -> Res<'h> {
    todo!()
}
pub fn merge_after_clauses<'h>(_: &mut Vm<'h>, _: &Obj<'h>, _: &Obj<'h, List<'h>>) -> Res<'h> {
    todo!()
}
