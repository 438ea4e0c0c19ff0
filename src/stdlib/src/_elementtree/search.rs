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
    let is_operator = |byte: &u8| matches!(byte, b'/' | b'*' | b'[' | b'@' | b'.');
    let Some(path) = spelling(path.peek(vm)).filter(|_| namespaces.0.is_none()) else { return false };
    let (uri, mut rest) = match (path, memchr::memchr(b'}', path)) {
        ([b'{', ..], Some(end)) => (Some(&path[1..end]), path[end..].iter()),
        _ => (None, path.iter()),
    };
    !matches!(uri, Some(b"" | b"*")) && !rest.any(is_operator)
}

fn by_path<'h>(vm: &mut Vm<'h>, function: &str, args: &[&Obj<'h>]) -> Res<'h> {
    vm.call_library("xml.etree.ElementPath", function, args)
}

/// The answer, if both tags are strings.
#[inline(always)]
fn quick_has_tag<'h>(vm: &Vm<'h>, element: &Element<'h>, tag: Ref<'_, 'h>) -> Option<bool> {
    Some(vm.exact::<Str>(element.tag().get())?.has_text_of(vm.exact::<Str>(tag)?))
}

#[inline(always)]
fn has_tag<'h>(vm: &mut Vm<'h>, element: &Obj<'h, Element<'h>>, tag: &Obj<'h>) -> Res<'h, bool> {
    match quick_has_tag(vm, element.get(vm), tag.peek(vm)) {
        Some(answer) => Ok(answer),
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
        let child = as_element(vm, child)?;
        *at += 1;
        let known = quick_has_tag(vm, child, tag.peek(vm));
        if known != Some(false)
            && let child = child.root(vm)
            && (known.is_some() || has_tag(vm, &child, tag)?)
        {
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
        plain: {
            /// The index of the next child of `current`.
            next: Cell<usize>,
            is_for_text: Cell<bool>,
        },
        refs: {
            /// The root, until it has been entered.
            first,
            /// The leaf that was given last. It is entered only if it has got children since.
            leaf,
            /// The innermost element that has been entered and not left.
            current,
            /// The others, each with what `next` was.
            path,
            /// What is sought, unless every element is.
            tag,
        },
    }
}

#[derive(PartialEq)]
enum Step {
    Enter,
    /// Not given for the root.
    Leave,
}

/// What a comment or an instruction holds is no text of the document.
fn holds_text(element: &Element<'_>) -> bool {
    element.tag().filled().is_none_or(|tag| tag.is_none() || tag.is::<Str>())
}

impl<'h> Walk<'h> {
    fn new(vm: &Vm<'h>, root: &Obj<'h>) -> Res<'h, Handle<'h, Self>> {
        let walk = vm.allocate::<Self>(vm.class(&ELEMENT_ITERATOR), 0, 0)?;
        walk.get(vm).path().set(vm, vm.alloc_part::<Stack>()?);
        walk.get(vm).first().set(vm, root);
        Ok(walk)
    }

    #[inline(always)]
    fn enter<'a>(&self, vm: &Vm<'h>, element: &'a Element<'h>) -> Res<'h, Option<(Step, &'a Element<'h>)>> {
        if let Some(parent) = self.current().filled() {
            self.path().expect::<Stack>().push(vm, [parent, Ref::int(self.next.get() as i64)])?;
        }
        self.current().set(vm, element);
        self.next.set(0);
        Ok(Some((Step::Enter, element)))
    }

    /// Goes back to the parent. Returns whether there is one.
    #[inline(always)]
    fn leave(&self, vm: &Vm<'h>) -> bool {
        let path = self.path().expect::<Stack>();
        let Some(top) = path.top(2) else {
            self.current().clear(vm);
            return false;
        };
        self.current().set(vm, top.at(0).get());
        self.next.set(top.at(1).get().as_int().unwrap_or_default() as usize);
        path.discard(vm, 2);
        true
    }

    /// The next step that may give an item. It passes by the leaves that plainly give none.
    #[inline(always)]
    fn step<'a>(&'a self, vm: &'a Vm<'h>) -> Res<'h, Option<(Step, &'a Element<'h>)>> {
        if let Some(leaf) = self.leaf().view::<Element>().filter(|leaf| !leaf.items().is_empty()) {
            self.enter(vm, leaf)?;
            self.leaf().clear(vm);
        }
        let Some(parent) = self.current().view::<Element>() else {
            let Some(root) = self.first().view::<Element>() else { return Ok(None) };
            self.first().clear(vm);
            return self.enter(vm, root);
        };
        let children = if self.is_for_text.get() && !holds_text(parent) { Fields::NONE } else { parent.items() };
        while let Some(child) = children.get(self.next.get()) {
            let child = as_element(vm, child)?;
            self.next.update(|next| next + 1);
            if !child.items().is_empty() || self.is_for_text.get() {
                self.leaf().clear(vm);
                return self.enter(vm, child);
            }
            if self.tag().filled().is_none_or(|tag| quick_has_tag(vm, child, tag) != Some(false)) {
                self.leaf().set(vm, child);
                return Ok(Some((Step::Enter, child)));
            }
        }
        self.leaf().clear(vm);
        Ok(self.leave(vm).then_some((Step::Leave, parent)))
    }
}

#[natives(WALK)]
impl<'h> Walk<'h> {
    #[slot]
    fn __next__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Next<'h> {
        loop {
            let walk = this.get(vm);
            let Some((step, element)) = walk.step(vm)? else { return Ok(None) };
            if walk.is_for_text.get() {
                let text = match step {
                    Step::Enter => element.text().filled().filter(|_| holds_text(element)),
                    Step::Leave => element.tail().filled(),
                };
                if let Some(text) = text.map(|text| text.root(vm))
                    && vm.is_true(&text)?
                {
                    return Ok(Some(text));
                }
            } else if step == Step::Enter {
                let known = walk.tag().filled().map_or(Some(true), |tag| quick_has_tag(vm, element, tag));
                let element = element.root(vm);
                if known == Some(true) || known.is_none() && has_tag(vm, &element, &walk.tag().root(vm))? {
                    return Ok(Some(element.erase()));
                }
            }
            // A program can make a tree that has no end.
            vm.poll()?;
        }
    }
}
