//! The collectors agree on generated programs, and differ only as the docs show.

mod common;
#[path = "common/variants.rs"]
mod variants;

use common::{COLLECTORS, tenure};

#[test]
fn generated_programs_get_the_same_answers() {
    let report = tenure(&["stress", "--seed", "1", "--cases", "1000"]).printed();
    assert!(
        report.starts_with(
            "1000 cases of seed 1 are clean under the reference interpreter, rc, drc, gen, incgen, marksweep, mmtk."
        ),
        "{report}"
    );
}

#[test]
fn every_detector_and_plan_agrees_too() {
    let all = Vec::from_iter(["rc"].into_iter().chain(variants::DETECTORS).chain(variants::plans()));
    let report = tenure(&["stress", "--seed", "2", "--cases", "150", "--gc", &all.join(",")]).printed();
    assert!(report.starts_with("150 cases of seed 2 are clean") && report.contains(&all.join(", ")), "{report}");
}

/// Each program in the page ends with a comment for each collector that gives what it prints.
#[test]
fn the_allowed_differences_are_as_documented() {
    let page = include_str!("../docs/lifetimes.md");
    let programs: Vec<_> = page.split("```python\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert_eq!(programs.len(), 6);
    for program in programs {
        for collector in ["rc", "gen"] {
            let expected = program.lines().find_map(|line| line.strip_prefix(&format!("# {collector}:"))).unwrap();
            assert_eq!(tenure(&["--gc", collector, "-c", program]).printed().trim(), expected.trim(), "{program}");
        }
    }
}

#[test]
fn python_2_classes_can_be_rebuilt() {
    let expected = "\
Plugin is made by Registered
Square is made by Registered
registered: ['Plugin', 'Square']
classic order: ['Both', 'Left', 'Top', 'Right', 'object'] saves with Top
new-style order: ['Both', 'Left', 'Right', 'Top', 'object'] saves with Right
";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "examples/python2_classes.py"]).printed(), expected);
    }
}

#[test]
fn callbacks_fall_silent_before_modules_are_torn_down() {
    let source = "
import gc, json
class Last:
    def __del__(self): gc.collect(); print('finalized')
last = Last()
gc.collect()
gc.callbacks.append(lambda phase, info: print(json.dumps(phase), info['generation']))
";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), "\"start\" 2\n\"stop\" 2\nfinalized\n");
    }
}

/// CPython has these figures from 3.15 on.
#[test]
fn callbacks_hear_what_the_statistics_add_up() {
    let source = "
import gc
gc.collect()
before, heard = gc.get_stats()[2], []
gc.callbacks.append(lambda phase, info: heard.append(info))
rings = [[] for _ in range(500)]
for ring in rings: ring.append(ring)
del rings, ring
gc.collect()
gc.callbacks.clear()
after, (start, stop) = gc.get_stats()[2], heard[-2:]
print(start, after['collections'] - before['collections'], stop['candidates'] > stop['collected'] >= 500, stop['duration'] > 0)
print([abs(after[key] - before[key] - stop[key]) < 1e-9 for key in ('collected', 'candidates', 'duration')])
";
    let expected = "{'generation': 2, 'collected': 0, 'uncollectable': 0, 'candidates': 0, 'duration': 0.0} 1 True True\n\
                    [True, True, True]\n";
    for collector in COLLECTORS {
        assert_eq!(tenure(&["--gc", collector, "-c", source]).printed(), expected, "{collector}");
    }
}

/// Some threshold has a collection start in the middle of the last check, and take an action that opens accounts.
#[test]
fn a_late_collection_does_not_upset_the_accounts() {
    let source = "
import gc, sys
prelude = compile(sys.argv[1], '', 'exec')
for threshold in range(1, 40):
    for idle in range(8):
        exec(prelude, program := {})
        gc.collect(); gc.set_threshold(threshold)
        program['waiting']['stop'] += [lambda: program['make_cycles'](3)] + [int] * idle
        program['close_accounts']()
";
    let printed = tenure(&["--gc", "rc", "-c", source, include_str!("../src/lab/src/stress/watching.py")]).printed();
    assert!(printed.lines().all(|line| line == "the accounts balance"), "{printed}");
}
