//! Finding and walking over the descendants of an element.

use std::cell::Cell;

use tenure_runtime::builtins::buffer;
use tenure_runtime::builtins::iterators::{ITERATOR, Next};
use tenure_runtime::prelude::*;

use super::element::{Element, as_element};
use crate::support::stack::Stack;

pub static ELEMENT_ITERATOR: TypeSpec =
    TypeSpec::new::<Walk>("_elementtree._element_iterator").defs(&[&ITERATOR, &WALK]);

fn spelling<'a>(value: Ref<'a, '_>) -> Option<&'a [u8]> {
    value.view::<Str>().map(Str::as_bytes).or_else(|| buffer::contents(value))
}

/// Whether `path` is just a tag, which picks among the children. Any other is for `ElementPath`.
fn is_tag<'h>(vm: &Vm<'h>, path: &Obj<'h>, namespaces: &Nullable<&Obj<'h>>) -> bool {
    let Some(path) = spelling(path.peek(vm)).filter(|_| namespaces.0.is_none()) else { return false };
    let mut is_in_uri = false;
    let mut is_special = |&byte: &u8| {
        is_in_uri = byte == b'{' || is_in_uri && byte != b'}';
        !is_in_uri && matches!(byte, b'/' | b'*' | b'[' | b'@' | b'.')
    };
    !(path.starts_with(b"{}") || path.starts_with(b"{*}") || path.iter().any(&mut is_special))
}

fn by_path<'h>(vm: &mut Vm<'h>, function: &str, args: &[&Obj<'h>]) -> Res<'h> {
    vm.call_library("xml.etree.ElementPath", function, args)
}

#[inline]
fn has_tag<'h>(vm: &mut Vm<'h>, element: &Obj<'h, Element<'h>>, tag: &Obj<'h>) -> Res<'h, bool> {
    match vm.exact::<Str>(element.get(vm).tag().get()).zip(vm.exact::<Str>(tag)) {
        Some((own, tag)) => Ok(own.has_text_of(tag)),
        None => vm.equals(&element.get(vm).tag().root(vm), tag),
    }
}

/// The next child that has `tag`, from the index `at` on. That moves past it.
fn next_child<'h>(
    vm: &mut Vm<'h>,
    parent: &Obj<'h, Element<'h>>,
    tag: &Obj<'h>,
    at: &mut usize,
) -> Res<'h, Option<Handle<'h, Element<'h>>>> {
    while let Some(child) = parent.get(vm).items().get(*at) {
        let child = as_element(vm, child)?.root(vm);
        *at += 1;
        if has_tag(vm, &child, tag)? {
            return Ok(Some(child));
        }
    }
    Ok(None)
}

#[natives(METHODS)]
impl<'h> Element<'h> {
    /// The first element that the path leads to, or None.
    fn find(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] path: &Obj<'h>, namespaces: Nullable<&Obj<'h>>) -> Res<'h> {
        if !is_tag(vm, path, &namespaces) {
            return by_path(vm, "find", &[this, path, &*namespaces.0.into_obj(vm)?]);
        }
        next_child(vm, this, path, &mut 0)?.into_obj(vm)
    }

    /// The text of the first element that the path leads to, or the default if there is no such element.
    fn findtext(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] path: &Obj<'h>,
        default: Nullable<&Obj<'h>>,
        namespaces: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        let default = default.0.into_obj(vm)?;
        if !is_tag(vm, path, &namespaces) {
            return by_path(vm, "findtext", &[this, path, &default, &*namespaces.0.into_obj(vm)?]);
        }
        let Some(child) = next_child(vm, this, path, &mut 0)? else { return Ok(default) };
        Some(child.get(vm).text().root(vm)).filter(|text| !text.is_none()).map_or_else(|| "".into_obj(vm), Ok)
    }

    /// A list of the elements that the path leads to.
    fn findall(vm: &mut Vm<'h>, this: &Obj<'h, Self>, #[kw] path: &Obj<'h>, namespaces: Nullable<&Obj<'h>>) -> Res<'h> {
        if !is_tag(vm, path, &namespaces) {
            return by_path(vm, "findall", &[this, path, &*namespaces.0.into_obj(vm)?]);
        }
        let (found, mut at) = (vm.alloc::<List>(0)?, 0);
        while let Some(child) = next_child(vm, this, path, &mut at)? {
            vm.list_append(&found, &child)?;
        }
        Ok(found.erase())
    }

    /// An iterator over the elements that the path leads to.
    fn iterfind(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        #[kw] path: &Obj<'h>,
        namespaces: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        by_path(vm, "iterfind", &[this, path, &*namespaces.0.into_obj(vm)?])
    }

    /// An iterator over itself and its descendants in the document's order, or over those that have the tag.
    fn iter(vm: &Vm<'h>, this: &Obj<'h, Self>, #[kw] tag: Nullable<&Obj<'h>>) -> Res<'h, Handle<'h, Walk<'h>>> {
        let tag = tag.0.filter(|tag| spelling(tag.peek(vm)) != Some(b"*"));
        Walk::new(vm, this).inspect(|walk| tag.into_iter().for_each(|tag| walk.get(vm).tag().set(vm, tag)))
    }

    /// An iterator over the pieces of text inside it, in the document's order.
    fn itertext(vm: &Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, Handle<'h, Walk<'h>>> {
        Walk::new(vm, this).inspect(|walk| walk.get(vm).is_for_text.set(true))
    }
}

layout! {
    /// An iterator over a tree. It has a stack of its own, so the tree may be of any depth.
    pub struct Walk<'h> {
        plain: { is_for_text: Cell<bool> },
        refs: {
            /// The root, until it has been entered.
            first,
            /// Each element that has been entered and not left, and the index of its next child, or -1 to skip them.
            path,
            /// What is sought, unless every element is.
            tag,
        },
    }
}

fn is_special_tag(tag: Ref<'_, '_>) -> bool {
    !tag.is_none() && !tag.is::<Str>()
}

enum Step<'h> {
    Enter(Handle<'h, Element<'h>>),
    Skip,
    /// Not given for the root.
    Leave(Handle<'h, Element<'h>>),
}

impl<'h> Walk<'h> {
    fn new(vm: &Vm<'h>, root: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let walk = vm.allocate::<Self>(vm.class(&ELEMENT_ITERATOR), 0, 0)?;
        walk.get(vm).path().set(vm, vm.alloc_part::<Stack>()?);
        walk.get(vm).first().set(vm, root);
        Ok(walk)
    }

    #[inline]
    fn step(&self, vm: &Vm<'h>) -> Res<'h, Option<Step<'h>>> {
        let path = self.path().expect::<Stack>();
        let next = loop {
            let Some(top) = path.top(2) else {
                let Some(root) = self.first().view::<Element>().map(|root| root.root(vm)) else { return Ok(None) };
                self.first().clear(vm);
                break root;
            };
            let (parent, index) = (top.at(0).expect::<Element>(), top.at(1).get().as_int().unwrap_or_default());
            if let Some(child) = usize::try_from(index).ok().and_then(|index| parent.items().get(index)) {
                top.at(1).set(vm, Ref::int(index + 1));
                break as_element(vm, child)?.root(vm);
            }
            let left = (self.is_for_text.get() && path.len() > 2).then(|| Step::Leave(parent.root(vm)));
            path.discard(vm, 2);
            if left.is_some() {
                return Ok(left);
            }
        };
        // What a comment or an instruction holds is no text of the document.
        let is_closed = self.is_for_text.get() && next.get(vm).tag().filled().is_some_and(is_special_tag);
        path.push(vm, [next.peek(vm), Ref::int(if is_closed { -1 } else { 0 })])?;
        Ok(Some(if is_closed { Step::Skip } else { Step::Enter(next) }))
    }
}

#[natives(WALK)]
impl<'h> Walk<'h> {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        while let Some(step) = this.get(vm).step(vm)? {
            let text = match step {
                Step::Enter(element) if this.get(vm).is_for_text.get() => element.get(vm).text().root(vm),
                Step::Skip => Handle::none(),
                Step::Leave(element) => element.get(vm).tail().root(vm),
                Step::Enter(element) => match this.get(vm).tag().load(vm) {
                    Some(tag) if !has_tag(vm, &element, &tag)? => Handle::none(),
                    _ => return Ok(Some(element.erase())),
                },
            };
            if !text.is_none() && vm.is_true(&text)? {
                return Ok(Some(text));
            }
            // A program can make a tree that has no end.
            vm.poll()?;
        }
        Ok(None)
    }
}
