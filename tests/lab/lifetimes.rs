//! `tenure lifetimes`.

use crate::Bench;

#[test]
fn lifetimes_finds_the_cycles_the_leak_and_the_prompt_finalizers() {
    let bench = Bench::with(
        "class Request:
    def __init__(self): self.response = Response(self)
class Response:
    def __init__(self, request): self.request = request
class Lock:
    def __del__(self): pass
class Entry: pass
cache = []
def serve():
    Request()
    Lock()
    cache.append(Entry())
for _ in range(3000): serve()
",
    );
    bench.run("lifetimes program.py --json profile.json").printed();
    let profile = bench.json("profile.json");
    let site = |name: &str| profile["sites"].as_array().unwrap().iter().find(|site| site["type"] == name).unwrap();
    let figures = |name| ["line", "objects", "cyclic_objects", "surviving_objects"].map(|key| site(name)[key].clone());
    assert_eq!(figures("Request"), [10, 3000, 3000, 0]);
    assert_eq!(figures("Lock"), [11, 3000, 0, 0]);
    assert_eq!(figures("Entry"), [12, 3000, 0, 3000]);
    assert_eq!(site("Request")["sample_cycle"], "Request.response -> Response.request");
    assert_eq!(site("Lock")["prompt"]["finalizer"], 3000);
    assert!(site("Entry")["held_by"].as_str().unwrap().starts_with("__main__.cache"));
}
