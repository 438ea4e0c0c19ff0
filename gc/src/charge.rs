//! Memory that lies outside the heap, and counts against its limit all the same.

use std::marker::PhantomData;
use std::ptr::NonNull;

use crate::handle::Brand;
use crate::{Context, Heap};

/// The headroom kept for each byte of the heap's tables: a table may double, and a collection may queue
/// and sort a notice for each of its entries.
const TABLE_RESERVE_FACTOR: usize = 4;

/// Bytes that the runtime holds for itself, such as its stack. They count until this is dropped.
/// What an object owns goes in an [`External`](crate::External) instead.
pub struct Charge<'h> {
    cx: NonNull<Context>,
    bytes: usize,
    brand: Brand<'h>,
}

impl Charge<'_> {
    /// Changes the amount. If that passes the limit, the next safe point deals with it.
    pub fn set(&mut self, bytes: usize) {
        // SAFETY: the brand keeps a charge from outliving its heap. No collector can hold one, so
        // nothing else borrows the context now.
        let cx = unsafe { self.cx.as_mut() };
        cx.charged = cx.charged - self.bytes + bytes;
        cx.arena.recharge(std::mem::replace(&mut self.bytes, bytes), bytes);
    }
}

impl Drop for Charge<'_> {
    fn drop(&mut self) {
        self.set(0);
    }
}

impl<'h> Heap<'h> {
    /// Counts `bytes` against the limit for as long as the result is kept.
    pub fn charge(&self, bytes: usize) -> Charge<'h> {
        let mut charge = Charge { cx: self.cx, bytes: 0, brand: PhantomData };
        charge.set(bytes);
        charge
    }

    /// Brings the charge for the heap's own tables up to date. They grow only as objects are made, so
    /// doing this every so many allocations keeps up with them.
    pub(crate) fn charge_tables(&self) {
        let cx = self.parts().1;
        let bytes = cx.lifetimes.table_bytes() + self.shared.root_bytes();
        cx.arena.table_reserve = TABLE_RESERVE_FACTOR * bytes;
        cx.arena.recharge(std::mem::replace(&mut cx.table_bytes, bytes), bytes);
    }
}
