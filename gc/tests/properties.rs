//! Every built-in collector against the model heap.

use tenure_gc::generational::Generational;
use tenure_gc::marksweep::MarkSweep;
use tenure_gc::nogc::NoGc;
use tenure_gc::properties::check;
use tenure_gc::rc::RefCount;
use tenure_gc::{Collector, Uniform};

fn holds<C: Collector>(cases: u32) {
    if let Err(failure) = check::<C>(cases, 1) {
        panic!("{failure}");
    }
}

#[test]
fn rc() {
    holds::<RefCount<Uniform>>(1500);
}

#[test]
fn generational() {
    holds::<Generational<Uniform>>(1500);
}

#[test]
fn marksweep() {
    holds::<MarkSweep<Uniform>>(700);
}

#[test]
fn nogc() {
    holds::<NoGc<Uniform>>(100);
}
