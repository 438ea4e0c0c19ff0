//! Plain whole-heap tracing.
//!
//! Every collection marks from the roots, and allocation sweeps lazily. There is no barrier and
//! nothing moves. It is the generational collector's old space on its own, so the difference
//! between the two is what generations buy, and the difference from counting is what tracing buys.

use std::marker::PhantomData;

use tenure_gc::space::{Growth, MarkSpace};
use tenure_gc::{
    Collector, Context, Depth, Descriptor, FastPaths, Language, Object, Outcome, Request, Setting, Settings,
};

/// The `marksweep` collector.
pub struct MarkSweep<L> {
    space: MarkSpace,
    growth: Growth,
    language: PhantomData<L>,
}

impl<L> MarkSweep<L> {
    #[cold]
    fn allocate_slow(&mut self, cx: &mut Context, size: usize) -> Option<Object> {
        let cell = self.space.cell(&mut cx.arena, size)?;
        self.request_if_due(cx);
        Some(cell)
    }

    fn bytes_in_use(&self, cx: &Context) -> usize {
        cx.arena.used() - self.space.free_bytes()
    }

    fn request_if_due(&self, cx: &mut Context) {
        if self.growth.is_due(self.bytes_in_use(cx)) {
            cx.request(Depth::Full);
        }
    }
}

// SAFETY: the space frees only what marking from the roots did not reach, and nothing moves.
unsafe impl<L: Language> Collector for MarkSweep<L> {
    type Language = L;
    const NAME: &'static str = "marksweep";
    const SUMMARY: &'static str = "whole-heap marking with lazy sweeping";
    const SETTINGS: &'static [Setting] =
        &[Growth::PERCENT, Growth::FLOOR, MarkSpace::THREADS, MarkSpace::PARALLEL_FROM];

    fn new(settings: &Settings, _cx: &mut Context) -> Self {
        Self { space: MarkSpace::new(settings), growth: Growth::new(settings), language: PhantomData }
    }

    #[inline(always)]
    fn allocate(&mut self, cx: &mut Context, descriptor: Descriptor, size: usize) -> Option<Object> {
        let cell = self.space.ready_cell(size).or_else(|| self.allocate_slow(cx, size))?;
        Some(self.space.occupy(cell, descriptor))
    }

    fn fast_paths(&mut self) -> FastPaths {
        FastPaths::swept(&mut self.space)
    }

    fn note_external(&mut self, cx: &mut Context, _bytes: usize) {
        self.request_if_due(cx);
    }

    fn collect(&mut self, cx: &mut Context, request: Request) -> Option<Outcome> {
        let outcome = self.space.collect::<L>(cx, request);
        self.growth.restart_in(cx, self.bytes_in_use(cx));
        Some(outcome)
    }

    fn walk(&self, visit: &mut dyn FnMut(Object)) {
        self.space.objects().for_each(visit);
    }
}
