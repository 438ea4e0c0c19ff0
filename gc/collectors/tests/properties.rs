//! Every built-in collector against the model heap.

use tenure_collectors::deferred::Deferred;
use tenure_collectors::generational::Generational;
use tenure_collectors::incremental::Incremental;
use tenure_collectors::marksweep::MarkSweep;
use tenure_collectors::nogc::NoGc;
use tenure_collectors::rc::RefCount;
use tenure_gc::properties::check;
use tenure_gc::{Collector, Uniform};

fn holds<C: Collector>(cases: u32) {
    if let Err(failure) = check::<C>(cases, 1) {
        panic!("{failure}");
    }
}

#[test]
fn rc() {
    holds::<RefCount<Uniform>>(3000);
}

#[test]
fn generational() {
    holds::<Generational<Uniform>>(1500);
}

#[test]
fn incgen() {
    holds::<Incremental<Uniform>>(1500);
}

#[test]
fn drc() {
    holds::<Deferred<Uniform>>(1500);
}

#[test]
fn marksweep() {
    holds::<MarkSweep<Uniform>>(700);
}

#[test]
fn nogc() {
    holds::<NoGc<Uniform>>(100);
}
