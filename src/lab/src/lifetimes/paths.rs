//! Chains of references, in the program's own words.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;
use tenure_gc::Value;

use tenure_runtime::object::{CellObject, Exception, Function, Member, Method, Module, sequence_items};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{FrameObject, Traceback};

/// A longer chain is shown by its two ends.
const MAX_LINKS: usize = 8;

/// A breadth-first search over the objects that programs can see.
pub struct Search<'a, 'h> {
    vm: &'a Vm<'h>,
    /// What each object was first reached from.
    parents: FxHashMap<Value, Ref<'a, 'h>>,
    waiting: VecDeque<Ref<'a, 'h>>,
}

impl<'a, 'h> Search<'a, 'h> {
    pub fn from(vm: &'a Vm<'h>, start: Ref<'a, 'h>) -> Self {
        Self { vm, parents: FxHashMap::default(), waiting: VecDeque::from([start]) }
    }

    /// Goes on, through the objects that `admits` lets in, until `is_goal` accepts one.
    pub fn find(
        &mut self,
        admits: impl Fn(Ref<'a, 'h>) -> bool,
        mut is_goal: impl FnMut(Ref<'a, 'h>) -> bool,
        budget: usize,
    ) -> Option<Ref<'a, 'h>> {
        while self.parents.len() < budget
            && let Some(holder) = self.waiting.pop_front()
        {
            let mut goal = None;
            for child in
                self.vm.referents(holder).into_iter().filter(|&child| child.value().is_object() && admits(child))
            {
                if let std::collections::hash_map::Entry::Vacant(entry) = self.parents.entry(child.value()) {
                    entry.insert(holder);
                    self.waiting.push_back(child);
                    goal = Some(child).filter(|&child| is_goal(child)).or(goal);
                }
            }
            if goal.is_some() {
                return goal;
            }
        }
        None
    }

    /// The links from `start` to `goal`, which may be `start` again.
    pub fn describe(&self, start: Ref<'a, 'h>, goal: Ref<'a, 'h>) -> String {
        let mut chain = vec![goal];
        while let Some(&parent) = chain.last().and_then(|last| self.parents.get(&last.value())) {
            chain.push(parent);
            if parent.same(start) {
                break;
            }
        }
        chain.retain(|object| object.class_word().filled().is_some());
        chain.reverse();
        let mut links = Vec::new();
        let mut rest = &chain[..];
        while let [holder, child, later @ ..] = rest {
            // An instance's `__dict__` is only where its attributes are.
            let is_own_dict =
                self.vm.dict_field(*holder).is_some_and(|field| field.get().same(child)) && !later.is_empty();
            let attribute = is_own_dict.then(|| key_of(child.view()?, later[0])?.view::<Str>()).flatten();
            links.push(
                attribute.map_or_else(
                    || link(self.vm, *holder, *child),
                    |name| format!("{}.{name}", title(self.vm, *holder)),
                ),
            );
            rest = &rest[1 + usize::from(attribute.is_some())..];
        }
        if links.len() > MAX_LINKS {
            let omitted = links.len() - MAX_LINKS;
            links.splice(MAX_LINKS / 2..MAX_LINKS / 2 + omitted, [format!("({omitted} more)")]);
        }
        links.join(" -> ")
    }
}

fn key_of<'a, 'h>(dict: &'a Dict<'h>, value: Ref<'_, 'h>) -> Option<Ref<'a, 'h>> {
    dict.iter().find(|entry| entry.value.same(value)).map(|entry| entry.key)
}

fn title<'h>(vm: &Vm<'h>, object: Ref<'_, 'h>) -> String {
    let named = object
        .view::<Module>()
        .and_then(|module| module.name(vm))
        .map(Str::to_string)
        .or(object.view::<Type>().map(|class| format!("class {}", class.display_name())));
    named.or(object.view::<Function>().map(|function| function.qualname(vm))).unwrap_or_else(|| vm.type_name(object))
}

/// How `holder` refers to `child`, as in `Request.response` or `list[3]`.
fn link<'h>(vm: &Vm<'h>, holder: Ref<'_, 'h>, child: Ref<'_, 'h>) -> String {
    let class = vm.type_of(holder);
    let inline = vm.inline_attributes(holder).find(|(_, _, field)| field.get().same(child)).map(|(_, name, _)| name);
    let mut members =
        class.ancestors().flat_map(|class| class.namespace().iter()).filter_map(|entry| entry.value.view::<Member>());
    let member = members
        .find(|member| member.field_of(vm, holder).is_ok_and(|field| field.get().same(child)))
        .map(|member| member.name().expect());
    let known = [
        (holder.view::<Method>().map(|holder| holder.receiver().get()), "__self__"),
        (holder.view::<Method>().map(|holder| holder.function().get()), "__func__"),
        (holder.view::<CellObject>().map(|holder| holder.contents().get()), "cell_contents"),
        (holder.view::<Function>().map(|holder| holder.namespace().as_any()), "__globals__"),
        (holder.view::<Function>().map(|holder| holder.defaults().get()), "__defaults__"),
        (holder.view::<Type>().map(|holder| holder.mro_tuple()), "__mro__"),
        (holder.view::<Exception>().map(|holder| holder.traceback().get()), "__traceback__"),
        (holder.view::<Exception>().map(|holder| holder.args().get()), "args"),
        (holder.view::<Traceback>().map(|holder| holder.frame().get()), "tb_frame"),
        (holder.view::<Traceback>().map(|holder| holder.next().get()), "tb_next"),
        (holder.view::<FrameObject>().map(|holder| holder.back().get()), "f_back"),
    ];
    let known = known.into_iter().find(|(value, _)| value.is_some_and(|value| value.same(child))).map(|(_, name)| name);
    let step = match (inline.or(member), known, holder.view::<Dict>().and_then(|dict| key_of(dict, child))) {
        (Some(name), ..) => format!(".{name}"),
        (_, Some(name), _) => format!(".{name}"),
        (.., Some(key)) => key
            .view::<Str>()
            .map(|key| format!("['{key}']"))
            .or(key.as_int().map(|key| format!("[{key}]")))
            .unwrap_or("[...]".into()),
        _ if child.same(class) => ".__class__".into(),
        _ if holder.is::<Function>() => ".__closure__".into(),
        _ if holder.is::<FrameObject>() => ".f_locals".into(),
        _ => sequence_items(holder)
            .and_then(|items| items.iter().position(|item| item.same(child)))
            .map(|index| format!("[{index}]"))
            .unwrap_or_default(),
    };
    title(vm, holder) + &step
}
