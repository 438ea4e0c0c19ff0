//! Sorting the garbage that a collection finds into its cycles.

use std::collections::VecDeque;

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::FxHashMap;
use tenure_runtime::object::CellObject;
use tenure_runtime::prelude::*;

use super::findings::Cycle;
use super::paths::{Step, children, is_namespace, is_part, step, title};
use super::profiler::Births;

/// A longer way round is shown by its two ends.
const MAX_LINKS: usize = 8;

/// By the site of their oldest instances or classes, or else objects. The origins are filled in at the end.
pub type Cycles = FxHashMap<u32, Cycle>;

/// Adds to `cycles` each strongly connected part of the garbage, with what only dead cycles held.
pub fn add_garbage<'h>(vm: &Vm<'h>, births: &Births, cycles: &mut Cycles) {
    let mut graph = DiGraph::<Ref<'_, 'h>, ()>::default();
    let nodes: FxHashMap<_, _> =
        vm.garbage().into_iter().map(|object| (object.value(), graph.add_node(object))).collect();
    for holder in graph.node_indices() {
        for child in children(graph[holder]).filter_map(|child| nodes.get(&child.value())) {
            graph.add_edge(holder, *child, ());
        }
    }
    let birth = |node: NodeIndex| births.get(&graph[node].value().bits());
    let mut owners = vec![None; graph.node_count()];
    // Each part comes before those that it leads to.
    for part in kosaraju_scc(&graph).into_iter().rev() {
        let is_cycle = part.len() > 1 || graph.contains_edge(part[0], part[0]);
        let members = part.iter().filter(|&&node| is_cycle && is_named(graph[node]));
        let born = members.filter_map(|&node| Some((node, birth(node)?)));
        let oldest = born.min_by_key(|&(node, birth)| (is_built_in(vm, graph[node]), birth.clock));
        let Some(site) = oldest.map(|(_, birth)| birth.site).or(owners[part[0].index()]) else { continue };
        let cycle = cycles.entry(site).or_default();
        if let Some((start, _)) = oldest {
            cycle.count += 1;
            cycle.sample.get_or_insert_with(|| describe(vm, &way_round(&graph, start)));
        }
        for node in part {
            cycle.objects += 1;
            cycle.bytes += graph[node].size() as u64;
            graph.neighbors(node).for_each(|child| _ = owners[child.index()].get_or_insert(site));
            // Objects that hold no references are no collection's garbage, and die with their last holder.
            let atoms = children(graph[node])
                .filter(|&child| vm.count_of(child) == Some(1) && !nodes.contains_key(&child.value()));
            atoms.for_each(|atom| (cycle.objects, cycle.bytes) = (cycle.objects + 1, cycle.bytes + atom.size() as u64));
        }
    }
}

/// Such an object says less of a cycle than a class or an instance does.
fn is_built_in<'h>(vm: &Vm<'h>, object: Ref<'_, 'h>) -> bool {
    !object.is::<Type>() && vm.immortal(object.class_word()).is_some()
}

/// Whether a path has a step for `object`.
fn is_named(object: Ref<'_, '_>) -> bool {
    !is_part(object) && !object.is::<CellObject>()
}

/// The shortest chain from `start`, which is in a cycle, back to itself.
fn way_round<'a, 'h>(graph: &DiGraph<Ref<'a, 'h>, ()>, start: NodeIndex) -> Vec<Ref<'a, 'h>> {
    let (mut parents, mut waiting) = (FxHashMap::default(), VecDeque::from([start]));
    while let Some(holder) = waiting.pop_front().filter(|_| !parents.contains_key(&start)) {
        for child in graph.neighbors(holder) {
            parents.entry(child).or_insert_with(|| {
                waiting.push_back(child);
                holder
            });
        }
    }
    let backwards = std::iter::successors(parents.get(&start), |&node| parents.get(node).filter(|_| *node != start));
    let mut chain: Vec<_> = std::iter::once(&start).chain(backwards).map(|&node| graph[node]).collect();
    chain.retain(|&object| is_named(object));
    chain.reverse();
    chain
}

/// As in `Request.response -> Response.request`.
fn describe<'h>(vm: &Vm<'h>, chain: &[Ref<'_, 'h>]) -> String {
    let (mut links, mut rest) = (Vec::new(), chain);
    while let [holder, next, later @ ..] = rest {
        let namespace = next.view::<Dict>().filter(|_| is_namespace(vm, *holder, *next) && !later.is_empty());
        rest = &rest[1 + usize::from(namespace.is_some())..];
        links.push(match step(vm, *holder, namespace, rest[0]) {
            Step::Suffix(suffix) => title(vm, *holder) + &suffix,
            Step::Variable(variable) => variable,
        });
    }
    if links.len() > MAX_LINKS {
        let omitted = links.len() - MAX_LINKS;
        links.splice(MAX_LINKS / 2..MAX_LINKS / 2 + omitted, [format!("({omitted} more)")]);
    }
    links.join(" -> ")
}
