//! Where instances keep their attributes.
//!
//! They sit inline, at the end of the instance, under names that its class keeps. Meanwhile the
//! word for `__dict__` holds a number: that of the first word past those filled. As long as
//! attributes are set in the order of the class's names, that order is theirs too; otherwise the
//! number stands for one of the [`Orders`](super::Orders). An attribute that does not fit the room, or a request for `__dict__`,
//! moves them all to a real dict.

use smallvec::SmallVec;
use tenure_gc::{Descriptor, Items};

use super::orders::Order;
use super::{Array, Function, Lookup};
use crate::prelude::*;

/// The most inline attributes that a class keeps names for.
pub(super) const MAX_INLINE: usize = 40;
/// The room for attributes that the first instance of a class has besides those that are expected. A logger, a parser or
/// an application is often the only one, and the busiest object of all.
pub(super) const SPARE_INLINE: usize = 8;

layout! {
    /// An instance of `object`, before its class adds anything.
    pub struct Instance<'h> { kind: Builtin::Object as u8 }
}

/// The field that is `word` of `object` when its items are not counted, if it has one.
#[inline(always)]
pub(crate) fn field_at<'a, 'h>(object: Ref<'a, 'h>, word: u16) -> Option<Field<'a, 'h>> {
    let (fields, descriptor) = (object.fields()?, object.descriptor()?);
    if descriptor.items() == Items::None {
        return usize::from(word)
            .checked_sub(descriptor.raw_end())
            .filter(|&at| at < fields.len())
            .map(|at| fields.at(at));
    }
    let from_end = descriptor.fixed_words().checked_sub(word.into()).filter(|&from_end| from_end > 0)?;
    // Only functions have both items and declared fields, and those come before the items.
    let items = object.view::<Function>().map_or(0, |function| function.items().len());
    fields.len().checked_sub(from_end + items).map(|index| fields.at(index))
}

impl<'h> Vm<'h> {
    /// The field that holds, or will hold, the `__dict__` of `object`.
    #[inline(always)]
    pub fn dict_field<'a>(&self, object: Ref<'a, 'h>) -> Option<Field<'a, 'h>> {
        Some(self.type_of(object).dict_word.get()).filter(|&word| word != 0).and_then(|word| field_at(object, word))
    }

    /// A member that a built-in ancestor of the type of `object` declares in its spec.
    pub fn builtin_member<'a>(&self, object: Ref<'a, 'h>, name: &str) -> Field<'a, 'h> {
        let is_named = |member: &&str| super::str::are_equal(member.as_bytes(), name.as_bytes());
        let word = self.type_of(object).base_chain().filter(|class| !class.is_heap_type()).find_map(|class| {
            let from_end = class.nearest_native().members.iter().rev().position(is_named)?;
            Some(class.basic_words.get() - 1 - from_end as u16)
        });
        word.and_then(|word| field_at(object, word)).expect("the type declares that member")
    }

    /// The attribute that `object` itself has for `name`, which its class resolves to `lookup`.
    #[inline]
    pub(crate) fn own_attribute<'a>(&self, object: Ref<'a, 'h>, name: &Str<'h>, lookup: Lookup) -> Option<Ref<'a, 'h>> {
        match self.dict_field(object)?.view::<Dict>() {
            Some(dict) => dict.get_name(name),
            None if lookup.word() >= self.type_of(object).basic_words.get() => {
                field_at(object, lookup.word())?.filled()
            }
            None => None,
        }
    }

    /// Sets an attribute of `object` itself. Returns false if it has nowhere to keep any.
    pub(super) fn set_own_attribute(
        &self,
        object: Ref<'_, 'h>,
        name: &Str<'h>,
        lookup: Lookup,
        value: Ref<'_, 'h>,
    ) -> Res<'h, bool> {
        let Some(dict_field) = self.dict_field(object) else { return Ok(false) };
        let name = self.interned(name).map_or(name, |name| name.get(self));
        // The class learns the name even if this instance has moved out, so that the next need not.
        let class = self.type_of(object);
        let word = if lookup.word() >= class.basic_words.get() {
            Some(lookup.word())
        } else {
            self.add_inline_name(class, name)?
        };
        if !dict_field.get().is::<Dict>()
            && let Some((word, field)) = word.and_then(|word| Some((word, field_at(object, word)?)))
            && (field.filled().is_some() || self.note_inline_attribute(object, word))
        {
            field.set(self, value);
            return Ok(true);
        }
        self.instance_dict(object)?.map_or(Ok(false), |dict| dict.set_name(self, name, value).map(|()| true))
    }

    /// Notes that the empty `word` of `object` is about to be its newest attribute. Returns false if its attributes
    /// are in a real dict, or must move to one.
    #[inline(never)]
    pub(crate) fn note_inline_attribute(&self, object: Ref<'_, 'h>, word: u16) -> bool {
        let Some(field) = self.dict_field(object).filter(|field| !field.get().is::<Dict>()) else { return false };
        let order = match Order::of(field.get()) {
            Order::Ascending { end } if end <= word => Some(Order::Ascending { end: word + 1 }),
            Order::Ascending { end } => {
                let is_filled = |&word: &u16| field_at(object, word).is_some_and(|field| field.filled().is_some());
                self.orders.of_words((self.type_of(object).basic_words.get()..end).filter(is_filled).chain([word]))
            }
            Order::Listed(index) => self.orders.extended(index, word),
        };
        order.map(|order| field.set(self, order.number())).is_some()
    }

    /// Deletes an attribute of `object` itself. Returns false if it has none of that name.
    pub(super) fn delete_own_attribute(&self, object: Ref<'_, 'h>, name: &Str<'h>, lookup: Lookup) -> Res<'h, bool> {
        let (Some(dict_field), Some(_)) = (self.dict_field(object), self.own_attribute(object, name, lookup)) else {
            return Ok(false);
        };
        if let Some(dict) = dict_field.view::<Dict>() {
            dict.remove_name(self, name);
            return Ok(true);
        }
        let order = match Order::of(dict_field.get()) {
            Order::Ascending { end } => Some(Order::Ascending { end: end - u16::from(end == lookup.word() + 1) }),
            listed => self.orders.without(listed, lookup.word()),
        };
        match order {
            Some(order) => {
                field_at(object, lookup.word()).into_iter().for_each(|field| field.clear(self));
                dict_field.set(self, order.number());
            }
            None => drop(self.instance_dict(object)?.and_then(|dict| dict.remove_name(self, name))),
        }
        Ok(true)
    }

    /// Gives `name` a word in the instances of `class`. Those made from now on have room for it.
    fn add_inline_name(&self, class: &Type<'h>, name: &Str<'h>) -> Res<'h, Option<u16>> {
        if !class.has(TypeFlags::INLINE_ATTRIBUTES) || self.immortal(name).is_none() {
            return Ok(None);
        }
        let count = class.inline_names().count();
        let word = class.basic_words.get() + count as u16;
        if count == MAX_INLINE || usize::from(word) >= Descriptor::MAX_FIXED_WORDS {
            return Ok(None);
        }
        let old = class.keys().view::<Array>().map_or(Fields::NONE, Array::items);
        if count == old.len() {
            let keys = self.new_array(count + 4)?;
            keys.get(self).items().slice(..count).copy_from(self, old);
            class.keys().set(self, keys);
        }
        class.keys().expect::<Array>().items().at(count).set(self, name);
        class.inline_capacity.update(|capacity| capacity.max(count as u16 + 1));
        class.is_learning_names.set(true);
        self.type_modified(class);
        Ok(Some(word))
    }

    /// The word, name and field of each inline attribute that `object` has, in the order of their setting.
    pub fn inline_attributes<'a>(
        &'a self,
        object: Ref<'a, 'h>,
    ) -> impl Iterator<Item = (u16, &'a Str<'h>, Field<'a, 'h>)> {
        let class = self.type_of(object);
        let (first, names) = (class.basic_words.get(), class.keys().view::<Array>().map_or(Fields::NONE, Array::items));
        let order = self.dict_field(object).map_or(Order::Ascending { end: 0 }, |field| Order::of(field.get()));
        self.orders.words(order, first).into_iter().filter_map(move |word| {
            let name = names.get(word.checked_sub(first)?.into())?.view()?;
            Some((word, name, field_at(object, word).filter(|field| field.filled().is_some())?))
        })
    }

    /// The `__dict__` of `object`, made now if need be; `None` if it can have none.
    pub fn instance_dict<'a>(&'a self, object: Ref<'a, 'h>) -> Res<'h, Option<&'a Dict<'h>>> {
        let Some(field) = self.dict_field(object) else { return Ok(None) };
        if !field.get().is::<Dict>() {
            let attributes: SmallVec<[_; MAX_INLINE]> = self.inline_attributes(object).collect();
            let dict = self.new_dict_for(attributes.len())?;
            for (_, name, value) in attributes {
                // There is room for it, so this cannot fail half way.
                dict.get(self).add(self, name.hash().into(), name.as_any(), value.get())?;
                value.clear(self);
            }
            field.set(self, dict);
        }
        Ok(field.view())
    }

    /// Makes `dict`, or nothing, all the attributes that `object` has.
    pub fn replace_instance_dict(&self, object: Ref<'_, 'h>, dict: Ref<'_, 'h>) {
        self.inline_attributes(object).for_each(|(_, _, field)| field.clear(self));
        self.dict_field(object).into_iter().for_each(|field| field.set(self, dict));
    }
}
