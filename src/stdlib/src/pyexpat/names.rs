//! The names of elements and attributes, as written and as reported.
//!
//! A document has few names and repeats them, so a small cache spares most of them a string and a lookup.

use std::hash::Hasher;

use rustc_hash::FxHasher;
use tenure_runtime::object::Array;
use tenure_runtime::prelude::*;
use xmlparser::XmlCharExt;

use super::reader::{Reader, malformed};
use super::tokens::as_text;

const ENTRIES: usize = 128;
/// An entry has a name as written and as reported, and the stamp under which the latter holds.
const ENTRY_WORDS: usize = 3;
pub const CACHE_WORDS: usize = ENTRIES * ENTRY_WORDS;

/// Only an element is in the default namespace.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Element,
    Attribute,
}

/// A name as written, and its place in the cache.
pub struct Written<'h> {
    pub text: Handle<'h, Str<'h>>,
    place: usize,
}

impl<'h> Reader<'h> {
    #[inline]
    fn entry(&self, place: usize) -> Fields<'_, 'h> {
        self.recent().expect::<Array>().items().slice(place..place + ENTRY_WORDS)
    }

    #[inline]
    fn stamp(&self, role: Role) -> i64 {
        i64::from(self.epoch.get()) * 2 + role as i64
    }

    #[inline]
    pub fn written(&self, vm: &Vm<'h>, name: &[u8], role: Role) -> Res<'h, Written<'h>> {
        let mut hasher = FxHasher::default();
        hasher.write(name);
        let place = (hasher.finish() as usize ^ role as usize) % ENTRIES * ENTRY_WORDS;
        let entry = self.entry(place);
        if let Some(text) = entry.at(0).view::<Str>().filter(|text| text.as_bytes() == name) {
            return Ok(Written { text: text.root(vm), place });
        }
        let text = vm.new_str(as_text(name))?;
        entry.at(0).set(vm, &text);
        entry.at(2).clear(vm);
        Ok(Written { text, place })
    }

    /// What `name` is reported as.
    #[inline]
    pub fn reported(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Written<'h>, role: Role) -> Res<'h> {
        let entry = this.get(vm).entry(name.place);
        if entry.at(2).get().as_int() == Some(this.get(vm).stamp(role)) && entry.at(0).get().same(&name.text) {
            return Ok(entry.at(1).root(vm));
        }
        let reported = Self::resolve(vm, this, &name.text, role)?;
        let entry = this.get(vm).entry(name.place);
        entry.at(0).set(vm, &name.text);
        entry.at(1).set(vm, &reported);
        entry.at(2).set(vm, Ref::int(this.get(vm).stamp(role)));
        Ok(reported)
    }

    /// As [`reported`](Self::reported), without the cache.
    pub fn resolve(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h, Str<'h>>, role: Role) -> Res<'h> {
        let name = Self::qualified(vm, this, name, role)?;
        let Ok(table) = this.get(vm).intern().root(vm).downcast::<Dict>() else { return Ok(name) };
        match vm.dict_get(&table, &name)? {
            Some(known) => Ok(known),
            None => vm.dict_set(&table, &name, &name).map(|()| name),
        }
    }

    /// `name` with its prefix resolved, if the parser does that.
    fn qualified(vm: &mut Vm<'h>, this: &Obj<'h, Self>, name: &Obj<'h, Str<'h>>, role: Role) -> Res<'h> {
        let reader = this.get(vm);
        let (Some(separator), Ok(namespaces)) =
            (reader.separator().view::<Str>(), reader.namespaces().root(vm).downcast::<Dict>())
        else {
            return name.into_obj(vm);
        };
        let (separator, text) = (separator.to_string(), name.get(vm).to_string());
        let starts_name = |first: char| first.is_xml_name_start();
        let (prefix, local) = match text.split_once(':') {
            Some((prefix, local)) if prefix.is_empty() || !local.starts_with(starts_name) || local.contains(':') => {
                return Err(malformed(vm, "INVALID_TOKEN", 1));
            }
            Some((prefix, local)) => (Some(prefix), local),
            None if role == Role::Attribute => return name.into_obj(vm),
            None => (None, &*text),
        };
        let uri = vm.dict_get(&namespaces, &*prefix.into_obj(vm)?)?;
        let Some(uri) = uri.as_ref().and_then(|uri| uri.view::<Str>(vm)) else {
            return if prefix.is_some() { Err(malformed(vm, "UNBOUND_PREFIX", 0)) } else { name.into_obj(vm) };
        };
        let brace = if this.get(vm).opens_brace.get() { "{" } else { "" };
        match prefix.filter(|_| this.get(vm).keeps_prefixes.get()) {
            Some(prefix) => format!("{brace}{uri}{separator}{local}{separator}{prefix}"),
            None => format!("{brace}{uri}{separator}{local}"),
        }
        .into_obj(vm)
    }
}
