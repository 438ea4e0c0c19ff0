//! What a program may see of the heap. It is the same under every collector, and holds nothing that is
//! dying, half built, or a part of another object.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use tenure_gc::{Depth, Language, OutOfMemory, Reachability, Value};

use crate::Python;
use crate::builtins::set::Set;
use crate::object::{DictEntries, Function, Module};
use crate::prelude::*;

/// How many references are followed in a search for objects close to the running code.
const NEARBY_STEPS: usize = 2048;

fn is_part(value: Ref<'_, '_>) -> bool {
    value.value().is_object() && value.class_word().filled().is_none()
}

fn is_container(value: Ref<'_, '_>) -> bool {
    !is_part(value) && value.descriptor().is_some_and(Python::is_container)
}

fn fields_of<'a, 'h>(object: Ref<'a, 'h>) -> Fields<'a, 'h> {
    object.fields().unwrap_or(Fields::NONE)
}

impl<'h> Vm<'h> {
    /// Those that `select` picks of the objects that the program can reach, or that wait in cycles of garbage.
    pub fn visible_objects<'a>(
        &'a self,
        mut select: impl FnMut(Ref<'a, 'h>) -> bool,
    ) -> Result<Vec<Ref<'a, 'h>>, OutOfMemory> {
        let mut objects =
            self.heap.survey(&self.threads.roots(&self.thread), Depth::Full, |object, reachability| {
                matches!(reachability, Reachability::Stored | Reachability::Cyclic)
                    && !is_part(object)
                    && select(object)
            })?;
        objects.extend(Some(self.builtins.peek(self)).filter(|&builtins| select(builtins)));
        objects.shrink_to_fit();
        // Most callers copy them to a list.
        if self.system_has(size_of_val(&*objects)) { Ok(objects) } else { Err(OutOfMemory) }
    }

    /// The objects and parts that counting would not have freed by now.
    pub fn unfreed_objects(&self) -> Result<Vec<Ref<'_, 'h>>, OutOfMemory> {
        self.heap.survey(&self.threads.roots(&self.thread), Depth::Full, |_, found| found != Reachability::Dead)
    }

    /// The mortal objects and parts that can be reached: those that only handles hold, and the rest.
    pub fn reachable_objects(&self) -> Result<[Vec<Ref<'_, 'h>>; 2], OutOfMemory> {
        let mut handled = Vec::new();
        let stored = self.heap.survey(&self.threads.roots(&self.thread), Depth::Full, |object, found| {
            handled.extend((found == Reachability::Handled).then_some(object));
            found == Reachability::Stored
        })?;
        Ok([handled, stored])
    }

    /// The running frames of every thread, the innermost first: the function, and its registers, which start with
    /// the local variables.
    pub fn running_frames(&self) -> impl Iterator<Item = (&Function<'h>, impl Iterator<Item = Ref<'_, 'h>>)> {
        self.all_activations().map(|activation| (activation.function(self), activation.registers(self).iter(self)))
    }

    /// Takes out of `objects` those that a short search finds from the variables of the running frames.
    pub fn remove_evidently_live(&self, objects: &mut FxHashSet<Value>) {
        let mut waiting = VecDeque::new();
        for activation in self.all_activations() {
            waiting.extend(activation.registers(self).iter(self));
            waiting.push_back(activation.function(self).globals().get());
            if waiting.len() > NEARBY_STEPS / 2 {
                break;
            }
        }
        let (mut seen, mut steps) = (FxHashSet::default(), NEARBY_STEPS);
        while let Some(object) = waiting.pop_front().filter(|_| !objects.is_empty()) {
            // These lead to most of the program, and seldom to its data.
            let is_code = || {
                object.view::<Module>().is_some()
                    || object.view::<Function>().is_some()
                    || object.view::<Type>().is_some()
            };
            if object.value().is_object() && !is_code() && seen.insert(object.value()) {
                objects.remove(&object.value());
                if let Some(left) = steps.checked_sub(fields_of(object).len()) {
                    waiting.extend(fields_of(object).iter());
                    steps = left;
                }
            }
        }
    }

    /// Shows that no unreachable object with a finalizer, but for those that are `harmless`, leads to any of the
    /// `targets`. Returns the steps taken, or `None` if one may, or if `most_steps` are too few to tell.
    pub fn rule_out_finalizers(
        &self,
        targets: &FxHashSet<Value>,
        harmless: impl Fn(Ref<'_, 'h>) -> bool,
        most_steps: usize,
    ) -> Option<usize> {
        let mut waiting = self.finalizable();
        let mut steps = waiting.len() + targets.len();
        waiting.retain(|&object| !harmless(object));
        // The modules are live, so what they lead to is no garbage.
        let modules = self.modules.get(self).iter().filter_map(|entry| entry.value.view::<Module>());
        let mut seen: FxHashSet<_> = modules.map(|module| module.dict().get().value()).collect();
        while let Some(object) = waiting.pop() {
            if targets.contains(&object.value()) {
                return None;
            }
            if object.value().is_object() && self.immortal(object).is_none() && seen.insert(object.value()) {
                steps += 1 + fields_of(object).len();
                if steps > most_steps {
                    return None;
                }
                waiting.extend(fields_of(object).iter().chain([object.class_word()]));
            }
        }
        (steps <= most_steps).then_some(steps)
    }

    /// `gc.is_tracked`. A tracing collector tracks nothing, so there the answer is the one that the cycle
    /// detector would come to.
    pub fn is_tracked(&self, value: Ref<'_, 'h>) -> bool {
        let is_tuple_of_atoms = || {
            let is_atom = |item| !is_container(item) || self.immortal(item).is_some();
            self.exact::<Tuple>(value).is_some_and(|tuple| tuple.items().iter().all(is_atom))
        };
        is_container(value) && self.generation(value).is_some() && (self.counts() || !is_tuple_of_atoms())
            || value.same(self.builtins)
    }

    /// Visits what `object` refers to, with its parts, such as a list's array, seen through.
    pub fn for_each_referent<'a>(&'a self, object: Ref<'a, 'h>, mut visit: impl FnMut(Ref<'a, 'h>)) {
        let mut waiting = smallvec::SmallVec::<[_; 4]>::from_iter(is_container(object).then_some(object));
        while let Some(holder) = waiting.pop() {
            // Numbers that a layout keeps for itself, such as hashes, are no referents.
            let dict = holder.view::<Dict>();
            dict.into_iter().flat_map(Dict::iter).flat_map(|entry| [entry.key, entry.value]).for_each(&mut visit);
            let set = holder.view::<Set>();
            set.into_iter().flat_map(Set::entries).for_each(|(_, key)| visit(key));
            let inline_end = self.dict_field(holder).map(Field::address);
            let fields = fields_of(holder);
            let fields = (0..fields.len()).map(|index| fields.at(index));
            let fields = fields.filter(|field| Some(field.address()) != inline_end || field.get().as_int().is_none());
            let class = holder.class_word().filled().filter(|class| self.immortal(class).is_none());
            for referent in class.into_iter().chain(fields.filter_map(Field::filled)) {
                match is_part(referent) {
                    true if set.is_some() && referent.view::<DictEntries>().is_some() => {}
                    true => waiting.extend(dict.is_none().then_some(referent)),
                    false => visit(referent),
                }
            }
        }
    }
}
