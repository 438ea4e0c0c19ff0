//! Copying and pickling elements.

use tenure_runtime::prelude::*;

use super::element::{ELEMENT, Element, as_attributes, elements_of};

/// The keys of a pickled element, which are those of ElementTree's class in Python.
const STATE: [&str; 5] = ["tag", "_children", "attrib", "text", "tail"];

/// `copy.deepcopy(value, memo)`, which is not called for what a parser makes.
fn deep_copy<'h>(vm: &mut Vm<'h>, value: &Obj<'h>, memo: &Obj<'h, Dict<'h>>) -> Res<'h> {
    let is_atom = |value: Ref<'_, 'h>| value.is_none() || vm.is_exact(value, Builtin::Str);
    if is_atom(value.peek(vm)) {
        return Ok(value.own(vm));
    }
    let flat =
        vm.exact::<Dict>(value).filter(|dict| dict.iter().all(|entry| is_atom(entry.key) && is_atom(entry.value)));
    let (flat, element) =
        (flat.map(|flat| flat.copy(vm)).transpose()?, value.cast().filter(|_| vm.is_exact(value, &ELEMENT)));
    let key = vm.identity(value).into_obj(vm)?;
    match (vm.dict_get(memo, &key)?, flat, element) {
        (Some(known), ..) => Ok(known),
        (_, Some(copy), _) => vm.dict_set(memo, &key, &copy).map(|()| copy.erase()),
        (.., Some(element)) => Element::__deepcopy__(vm, element, memo).map(Handle::erase),
        _ => vm.call_library("copy", "deepcopy", &[value, memo]),
    }
}

#[natives(METHODS)]
impl<'h> Element<'h> {
    /// It shares the dict of attributes, and has the same children.
    fn __copy__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Self>> {
        let copy = Self::new(vm, &self.tag().root(vm), None)?;
        for part in [Self::attributes, Self::text, Self::tail] {
            part(copy.get(vm)).set(vm, part(self).get());
        }
        if !self.items().is_empty() {
            copy.get(vm).children().set(vm, vm.new_list(self.items().iter())?);
        }
        Ok(copy)
    }

    fn __deepcopy__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, memo: &Obj<'h, Dict<'h>>) -> Res<'h, Handle<'h, Self>> {
        vm.check_stack(" in Element.__deepcopy__")?;
        vm.poll()?;
        let copy = Self::new(vm, &Handle::none(), None)?;
        for part in [Self::tag, Self::text, Self::tail] {
            if part(this.get(vm)).filled().is_none() {
                continue;
            }
            let value = deep_copy(vm, &part(this.get(vm)).root(vm), memo)?;
            part(copy.get(vm)).set(vm, value);
        }
        if let Some(attributes) = this.get(vm).attributes().load(vm) {
            let attributes = deep_copy(vm, &attributes, memo)?;
            copy.get(vm).attributes().set(vm, as_attributes(vm, &attributes)?);
        }
        for at in 0.. {
            let Some(child) = this.get(vm).items().get(at).map(|child| child.root(vm)) else { break };
            let child = deep_copy(vm, &child, memo)?;
            copy.get(vm).adopt(vm, &child)?;
        }
        vm.dict_set(memo, &*vm.identity(this).into_obj(vm)?, &copy).map(|()| copy)
    }

    fn __getstate__(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        let attributes = self.attributes().load(vm).map_or_else(|| vm.new_dict().into_obj(vm), Ok)?;
        let (state, children) = (vm.new_dict_for(STATE.len())?, vm.new_list(self.items().iter())?.erase());
        let parts = [self.tag().root(vm), children, attributes, self.text().root(vm), self.tail().root(vm)];
        STATE.iter().zip(parts).try_for_each(|(key, part)| state.get(vm).set_name(vm, vm.name(key).get(vm), part))?;
        Ok(state)
    }

    fn __setstate__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, state: &Obj<'h>) -> Res<'h, ()> {
        let Some(parts) = vm.exact::<Dict>(state) else {
            let state = vm.repr_string(state)?;
            return Err(vm.type_error(format!("Don't know how to unpickle \"{state}\" as an Element")));
        };
        let [tag, children, attributes, text, tail] =
            STATE.map(|key| parts.get_name(vm.name(key).get(vm)).map(|part| part.root(vm)));
        let tag = tag.ok_or_else(|| vm.type_error("tag may not be NULL"))?;
        if let Some(children) = children {
            if !children.is::<List>() {
                return Err(vm.type_error("'_children' is not a list"));
            }
            let children = elements_of(vm, &children)?;
            this.get(vm).children().set(vm, children);
        }
        let element = this.get(vm);
        if let Some(attributes) = attributes {
            element.attributes().set(vm, as_attributes(vm, &attributes)?);
        }
        element.tag().set(vm, tag);
        element.text().set(vm, text.into_obj(vm)?);
        element.tail().set(vm, tail.into_obj(vm)?);
        Ok(())
    }
}
