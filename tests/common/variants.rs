//! The configurations that differ from a collector's default in kind, and that the tests sample.

pub const DETECTORS: [&str; 3] = ["rc:cycles=3.14.0", "rc:cycles=3.14.4", "rc:cycles=pep848"];

pub fn plans() -> impl Iterator<Item = &'static str> + Clone {
    tenure_mmtk::PLANS.names.iter().map(|plan| &*format!("mmtk:plan={plan}").leak())
}
