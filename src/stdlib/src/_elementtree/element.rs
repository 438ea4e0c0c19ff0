//! `Element`: its parts, its attributes and its children.

use tenure_runtime::builtins::dict;
use tenure_runtime::builtins::slice::{Subscript, position};
use tenure_runtime::builtins::tuple::sequence::search_limit;
use tenure_runtime::prelude::*;

use super::{copying, search};

pub static ELEMENT: TypeSpec = TypeSpec::new::<Element>("xml.etree.ElementTree.Element")
    .doc("An element of an XML document: a sequence of its children, with a tag, attributes and text.")
    .subclassable()
    .flags(TypeFlags::WEAKREFABLE)
    .defs(&[&PARTS, &CHILDREN, &search::METHODS, &copying::METHODS]);

layout! {
    pub struct Element<'h> {
        refs: {
            tag, text, tail,
            /// A dict, which is absent until it is needed.
            attributes,
            /// A list, likewise. `gc` can reach it, so its items may turn out not to be elements.
            children,
        },
    }
}

type Attributes<'h> = Handle<'h, Dict<'h>>;

/// A new dict of `given`, or else the keyword `attrib`, and the other keywords; none if it would be empty.
#[inline]
pub fn gather_attributes<'h>(
    vm: &mut Vm<'h>,
    function: &str,
    given: Option<&Obj<'h, Dict<'h>>>,
    extra: Args<'_, 'h>,
) -> Res<'h, Option<Attributes<'h>>> {
    if extra.is_empty() {
        return given.filter(|given| !given.get(vm).is_empty()).map(|given| copy_of(vm, given)).transpose();
    }
    if !extra.positional().is_empty() {
        return Err(vm.type_error(format!("{function}() was given too many arguments")));
    }
    let keywords = extra.keyword_dict(vm)?;
    let by_keyword = || keywords.get(vm).remove_name(vm, vm.name("attrib").get(vm));
    let Some(first) = given.map(|given| vm.root(given)).or_else(by_keyword) else { return Ok(Some(keywords)) };
    let attributes = copy_of(vm, as_attributes(vm, &first)?)?;
    dict::update(vm, &attributes, &keywords).map(|()| Some(attributes))
}

pub fn as_attributes<'a, 'h>(vm: &Vm<'h>, value: &'a Obj<'h>) -> Res<'h, &'a Obj<'h, Dict<'h>>> {
    value.cast().ok_or_else(|| vm.type_error(format!("attrib must be dict, not {}", vm.type_name(value))))
}

fn copy_of<'h>(vm: &mut Vm<'h>, source: &Obj<'h, Dict<'h>>) -> Res<'h, Attributes<'h>> {
    let copy = vm.new_dict()?;
    dict::update(vm, &copy, source).map(|()| copy)
}

#[cold]
fn no_element<'h>(vm: &Vm<'h>, value: Ref<'_, 'h>) -> Raised<'h> {
    vm.type_error(format!("expected an Element, not {}", vm.type_name(value)))
}

#[inline(always)]
pub fn as_element<'a, 'h>(vm: &Vm<'h>, value: Ref<'a, 'h>) -> Res<'h, &'a Element<'h>> {
    value.view().ok_or_else(|| no_element(vm, value))
}

/// A new list of the items of `iterable`, which must be elements.
pub fn elements_of<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h, Handle<'h, List<'h>>> {
    let list = match iterable.view::<Element>(vm).filter(|_| vm.is_exact(iterable, &ELEMENT)) {
        Some(element) => vm.new_list(element.items().iter())?,
        None => vm.to_list(iterable)?,
    };
    list.get(vm).items().iter().try_for_each(|item| as_element(vm, item).map(drop))?;
    Ok(list)
}

impl<'h> Element<'h> {
    /// It shares `attributes`.
    #[inline]
    pub fn new(vm: &Vm<'h>, tag: &Obj<'h>, attributes: Option<&Obj<'h, Dict<'h>>>) -> Res<'h, Handle<'h, Self>> {
        let element = vm.allocate::<Self>(vm.class(&ELEMENT), 0, 0)?;
        element.get(vm).tag().set(vm, tag);
        attributes.into_iter().for_each(|attributes| element.get(vm).attributes().set(vm, attributes));
        Ok(element)
    }

    /// The children as they are now.
    #[inline(always)]
    pub fn items(&self) -> Fields<'_, 'h> {
        self.children().view::<List>().map_or(Fields::NONE, List::items)
    }

    #[inline]
    fn child_list(&self, vm: &Vm<'h>) -> Res<'h, &List<'h>> {
        if self.children().filled().is_none() {
            self.children().set(vm, vm.alloc::<List>(0)?);
        }
        Ok(self.children().expect())
    }

    /// Adds `child` as the last.
    #[inline]
    pub fn adopt(&self, vm: &Vm<'h>, child: &Obj<'h>) -> Res<'h, ()> {
        as_element(vm, child.peek(vm))?;
        self.child_list(vm)?.push(vm, child)
    }

    fn entries(&self) -> impl Iterator<Item = (Ref<'_, 'h>, Ref<'_, 'h>)> {
        self.attributes().view::<Dict>().into_iter().flat_map(Dict::iter).map(|entry| (entry.key, entry.value))
    }

    fn place_to_assign(&self, vm: &Vm<'h>, index: i64) -> Res<'h, usize> {
        position(index, self.items().len())
            .ok_or_else(|| vm.error(Builtin::IndexError, "child assignment index out of range"))
    }
}

fn assigned<'a, 'h>(vm: &Vm<'h>, value: Option<&'a Obj<'h>>) -> Res<'h, &'a Obj<'h>> {
    value.ok_or_else(|| vm.error(Builtin::AttributeError, "can't delete element attribute"))
}

#[natives(PARTS)]
impl<'h> Element<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        vm.instantiate(cls, 0)
    }

    #[slot]
    fn __init__(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        tag: &Obj<'h>,
        attrib: Option<&Obj<'h, Dict<'h>>>,
        extra: Args<'_, 'h>,
    ) -> Res<'h, ()> {
        let (attributes, element) = (gather_attributes(vm, "Element", attrib, extra)?, this.get(vm));
        attributes.into_iter().for_each(|attributes| element.attributes().set(vm, attributes));
        element.tag().set(vm, tag);
        element.text().clear(vm);
        element.tail().clear(vm);
        Ok(())
    }

    #[slot]
    fn __repr__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let Some(tag) = vm.guard_repr(this, |vm| vm.repr_string(&this.get(vm).tag().root(vm)))? else {
            let name = vm.type_name(this);
            return Err(vm.error(Builtin::RuntimeError, format!("reentrant call inside {name}.__repr__")));
        };
        Ok(format!("<Element {tag} at {:#x}>", vm.identity(this)))
    }

    /// Its name, or what else tells its kind.
    #[getter]
    #[name = "tag"]
    fn get_tag(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.tag().root(vm)
    }

    #[setter]
    fn set_tag(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        assigned(vm, value).map(|value| self.tag().set(vm, value))
    }

    /// The text before its first child, or None.
    #[getter]
    #[name = "text"]
    fn get_text(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.text().root(vm)
    }

    #[setter]
    fn set_text(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        assigned(vm, value).map(|value| self.text().set(vm, value))
    }

    /// The text between its end and the next tag, or None.
    #[getter]
    #[name = "tail"]
    fn get_tail(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.tail().root(vm)
    }

    #[setter]
    fn set_tail(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        assigned(vm, value).map(|value| self.tail().set(vm, value))
    }

    /// The dict of its attributes.
    #[getter]
    fn attrib(&self, vm: &Vm<'h>) -> Res<'h, Attributes<'h>> {
        if self.attributes().filled().is_none() {
            self.attributes().set(vm, vm.new_dict()?);
        }
        Ok(self.attributes().expect::<Dict>().root(vm))
    }

    #[setter]
    fn set_attrib(&self, vm: &Vm<'h>, value: Option<&Obj<'h>>) -> Res<'h, ()> {
        as_attributes(vm, assigned(vm, value)?).map(|value| self.attributes().set(vm, value))
    }

    /// The value of an attribute, or else the default.
    #[name = "get"]
    fn attribute(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] key: &Obj<'h>,
        #[default = "None"] default: Option<&Obj<'h>>,
    ) -> Res<'h> {
        let attributes = this.get(vm).attributes().view::<Dict>().map(|attributes| attributes.root(vm));
        let found = attributes.map_or(Ok(None), |attributes| vm.dict_get(&attributes, key))?;
        found.map_or_else(|| default.into_obj(vm), Ok)
    }

    /// Gives an attribute a value.
    fn set(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        vm.dict_set(&*this.get(vm).attrib(vm)?, key, value)
    }

    /// A list of the names of its attributes.
    fn keys(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, List<'h>>> {
        let list = vm.alloc::<List>(0)?;
        self.entries().try_for_each(|(key, _)| list.get(vm).push(vm, key)).map(|()| list)
    }

    /// A list of its attributes, each as its name and its value.
    #[name = "items"]
    fn pairs(&self, vm: &Vm<'h>) -> Res<'h, Handle<'h, List<'h>>> {
        let list = vm.alloc::<List>(0)?;
        self.entries().try_for_each(|pair| list.get(vm).push(vm, pair.into_obj(vm)?)).map(|()| list)
    }

    /// Takes away its attributes, children, text and tail.
    fn clear(&self, vm: &Vm<'h>) {
        [self.attributes(), self.children(), self.text(), self.tail()].into_iter().for_each(|part| part.clear(vm));
    }

    /// A new element, which is no child of this one.
    fn makeelement(
        vm: &mut Vm<'h>,
        _this: &Obj<'h, Self>,
        tag: &Obj<'h>,
        attrib: &Obj<'h, Dict<'h>>,
    ) -> Res<'h, Handle<'h, Self>> {
        let attributes = gather_attributes(vm, "makeelement", Some(attrib), Args::positional_only(&[]))?;
        Self::new(vm, tag, attributes.as_deref())
    }
}

/// The index, or `None` for a slice.
#[inline]
fn read_index<'h>(vm: &mut Vm<'h>, key: &Obj<'h>) -> Res<'h, Option<i64>> {
    if key.is::<tenure_runtime::builtins::slice::Slice>() {
        return Ok(None);
    }
    match Subscript::read(vm, key)? {
        Some(Subscript::Index(index)) => Ok(Some(index)),
        _ => Err(vm.type_error("element indices must be integers")),
    }
}

#[natives(CHILDREN)]
impl<'h> Element<'h> {
    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.items().len()
    }

    #[slot]
    fn __bool__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, bool> {
        vm.warn(
            Builtin::DeprecationWarning,
            "Testing an element's truth value will always return True in future versions.  \
             Use specific 'len(elem)' or 'elem is not None' test instead.",
        )?;
        Ok(!this.get(vm).items().is_empty())
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        let Some(index) = read_index(vm, key)? else {
            return vm.get_item(&this.get(vm).child_list(vm)?.root(vm), key);
        };
        let children = this.get(vm).items();
        let at = position(index, children.len());
        at.map(|at| children.at(at).root(vm)).ok_or_else(|| vm.error(Builtin::IndexError, "child index out of range"))
    }

    #[slot]
    fn __setitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>, value: &Obj<'h>) -> Res<'h, ()> {
        let Some(index) = read_index(vm, key)? else {
            if !vm.is_iterable(value) {
                return Err(vm.type_error("assignment expects an iterable"));
            }
            let elements = elements_of(vm, value)?;
            return vm.set_item(&this.get(vm).child_list(vm)?.root(vm), key, &elements);
        };
        let at = this.get(vm).place_to_assign(vm, index)?;
        as_element(vm, value.peek(vm)).map(|child| this.get(vm).items().at(at).set(vm, child))
    }

    #[slot]
    fn __delitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h, ()> {
        let (index, children) = (read_index(vm, key)?, this.get(vm).child_list(vm)?);
        match index {
            Some(index) => children.remove_at(vm, this.get(vm).place_to_assign(vm, index)?).map(drop),
            None => vm.delete_item(&children.root(vm), key),
        }
    }

    /// Adds a child at the end.
    fn append(&self, vm: &Vm<'h>, subelement: &Obj<'h, Self>) -> Res<'h, ()> {
        self.adopt(vm, subelement)
    }

    /// Adds the elements of an iterable at the end.
    fn extend(vm: &mut Vm<'h>, this: &Obj<'h, Self>, elements: &Obj<'h>) -> Res<'h, ()> {
        let elements = elements_of(vm, elements)?;
        this.get(vm).child_list(vm)?.extend_from(vm, elements.get(vm).items())
    }

    /// Puts a child before the one at the index.
    fn insert(&self, vm: &Vm<'h>, index: i64, subelement: &Obj<'h, Self>) -> Res<'h, ()> {
        let children = self.child_list(vm)?;
        let at = search_limit(index, children.len()).min(children.len());
        children.splice(vm, at..at, 1).map(|place| place.at(0).set(vm, subelement))
    }

    /// Takes out the first child that equals the element.
    fn remove(vm: &mut Vm<'h>, this: &Obj<'h, Self>, subelement: &Obj<'h, Self>) -> Res<'h, ()> {
        for at in 0.. {
            let Some(child) = this.get(vm).items().get(at) else { break };
            let is_by_identity = vm.is_exact(child, &ELEMENT) && vm.is_exact(subelement, &ELEMENT);
            if child.same(subelement) || !is_by_identity && vm.equals(&child.root(vm), subelement)? {
                // The comparison may have changed the children.
                let children = this.get(vm).child_list(vm)?;
                return if at < children.len() { children.remove_at(vm, at).map(drop) } else { Ok(()) };
            }
        }
        Err(vm.value_error("Element.remove(x): element not found"))
    }
}
