//! The collectors agree on generated programs, and differ only as the docs show.

mod common;

use common::{COLLECTORS, tenure};

#[test]
fn generated_programs_get_the_same_answers() {
    let report = tenure(&["stress", "--seed", "1", "--cases", "1000"]).printed();
    assert!(report.starts_with("1000 cases of seed 1 are clean under rc, gen, marksweep."), "{report}");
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
