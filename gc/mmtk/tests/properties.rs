//! Every plan against the model heap. A process can have only one, so each gets a process of its own.

use std::process::{Command, ExitCode};

use libtest_mimic::{Arguments, Trial};
use tenure_gc::Uniform;
use tenure_gc::properties::check_with;
use tenure_mmtk::{Mmtk, PLANS};

fn main() -> ExitCode {
    if let Ok(plan) = std::env::var("TENURE_PLAN") {
        check_with::<Mmtk<Uniform>>(&[("plan", plan.leak()), ("threads", "2"), ("nursery", "0")], 150, 1).unwrap();
        return ExitCode::SUCCESS;
    }
    let trial = |plan: &'static &str| {
        Trial::test(*plan, move || {
            let output = Command::new(std::env::current_exe()?).env("TENURE_PLAN", plan).output()?;
            let complaints = String::from_utf8_lossy(&output.stderr);
            if output.status.success() { Ok(()) } else { Err(format!("{}\n{complaints}", output.status).into()) }
        })
    };
    libtest_mimic::run(&Arguments::from_args(), PLANS.names.iter().map(trial).collect()).exit_code()
}
