//! The charts of a report.

use std::collections::BTreeSet;

use serde_json::json;

use crate::Bench;
use crate::report::cell;

/// That of a row for each of `names`, which are collectors with settings, or commands.
fn page(names: &[String]) -> String {
    let row = |(index, name): (usize, &String)| {
        let mut words = name.split(':');
        let mut cell = cell(words.next().unwrap(), &[1.0 + index as f64, 1.1 + index as f64], 0.1);
        cell["configuration"]["settings"] = json!(words.collect::<Vec<_>>());
        cell
    };
    let bench = Bench::with("");
    bench.store("results.json", &Vec::from_iter(names.iter().enumerate().map(row)));
    bench.run("report results.json --html page.html").printed();
    bench.read("page.html")
}

/// The colours of the markers before `name`, in the legends that have it. A marker is a polygon and then its outline.
fn colours_of<'p>(page: &'p str, name: &str) -> BTreeSet<&'p str> {
    let (lines, mut colours): (Vec<_>, _) = (page.lines().collect(), BTreeSet::new());
    for [shape, outline, _, text] in lines.array_windows() {
        if shape.starts_with("<polygon") && *text == name {
            colours.insert(&outline.split_once("stroke=\"").unwrap().1[..7]);
        }
    }
    colours
}

#[test]
fn a_collector_has_one_colour_in_every_chart_and_no_other_has_it() {
    let families = ["marksweep", "gen", "rc", "mine", "python3", "pypy3", "a", "b", "c", "d"];
    let names: Vec<_> =
        families.iter().flat_map(|family| (0..4).map(move |size| format!("{family}:size={size}"))).collect();
    let (forty, two) = (page(&names), page(&["gen".into(), "rc".into()]));
    let colours = families.map(|family| {
        BTreeSet::from_iter((0..4).flat_map(|size| colours_of(&forty, &format!("{family} size={size}"))))
    });
    assert!(colours.iter().all(|colours| colours.len() == 1), "{colours:?}");
    assert_eq!(BTreeSet::from_iter(&colours).len(), families.len());
    assert_eq!([colours_of(&two, "gen"), colours_of(&two, "rc")], colours[1..3]);
}

#[test]
fn a_page_opens_with_the_means_and_each_chart_can_be_saved() {
    let page = page(&["rc".into(), "<script>".into()]);
    let at = |text: &str| page.find(text).expect(text);
    assert!(at("Geometric means") < at("Time against memory") && at("Time against memory") < at("<h2>program.py"));
    assert_eq!(page.matches("href=\"data:image/svg+xml;base64,").count(), page.matches("<svg").count());
    assert!(!page.contains("<script>"));
}
