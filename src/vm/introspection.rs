//! What a program may see of the heap. It is the same under every collector, and holds nothing that is
//! dying, half built, or a part of another object.

use tenure_gc::{Depth, Language, Reachability};

use crate::Python;
use crate::prelude::*;

fn is_part(value: Ref<'_, '_>) -> bool {
    value.value().is_object() && value.class_word().filled().is_none()
}

fn is_container(value: Ref<'_, '_>) -> bool {
    !is_part(value) && value.descriptor().is_some_and(Python::is_container)
}

impl<'h> Vm<'h> {
    /// The objects that the program can reach, and those that wait in cycles of garbage.
    pub fn visible_objects(&self) -> impl Iterator<Item = Ref<'_, 'h>> {
        let is_listed = |reachability| matches!(reachability, Reachability::Stored | Reachability::Cyclic);
        let survey = self.heap.survey(&self.stack.memory, Depth::Full).into_iter();
        let listed = survey.filter(move |&(object, reachability)| is_listed(reachability) && !is_part(object));
        listed.map(|(object, _)| object).chain([self.builtins.peek(self)])
    }

    /// Those of the [`visible_objects`](Self::visible_objects) that can be in a cycle.
    pub fn tracked_objects(&self) -> impl Iterator<Item = Ref<'_, 'h>> {
        self.visible_objects().filter(|&object| self.is_tracked(object))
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
            let inline_end = self.dict_field(holder).map(Field::address);
            let fields = holder.fields().unwrap_or(Fields::NONE);
            let fields = (0..fields.len()).map(|index| fields.at(index));
            let fields = fields.filter(|field| Some(field.address()) != inline_end || field.get().as_int().is_none());
            let class = holder.class_word().filled().filter(|class| self.immortal(class).is_none());
            for referent in class.into_iter().chain(fields.filter_map(Field::filled)) {
                match is_part(referent) {
                    true => waiting.extend(dict.is_none().then_some(referent)),
                    false => visit(referent),
                }
            }
        }
    }
}
