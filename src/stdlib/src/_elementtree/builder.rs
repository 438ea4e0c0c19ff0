//! `TreeBuilder`.

use std::cell::Cell;

use tenure_runtime::prelude::*;

use super::Factories;
use super::element::{ELEMENT, Element, as_attributes};
use crate::support::stack::Stack;

pub static TREE_BUILDER: TypeSpec = TypeSpec::new::<Builder>("xml.etree.ElementTree.TreeBuilder")
    .doc("Makes a tree of elements from the calls of `start`, `data` and `end`.")
    .subclassable()
    .defs(&[&METHODS]);

layout! {
    pub struct Builder<'h> {
        plain: {
            /// Whether text goes to the tail of `last`, and not into it.
            is_after: Cell<bool>,
            inserts_comments: Cell<bool>,
            inserts_instructions: Cell<bool>,
        },
        refs: {
            element_factory, comment_factory, instruction_factory,
            /// The root.
            first,
            /// The node that was last started, ended or inserted.
            last,
            /// A stack of the elements that have been started and not ended.
            open,
            /// A stack of the pieces of text since the last node.
            pieces,
            /// What is called with the pair of an event and its node.
            listener,
            /// The name of each event, if it is reported.
            start_event, end_event, comment_event, instruction_event,
        },
    }
}

type Part<'h> = for<'a> fn(&'a Builder<'h>) -> Field<'a, 'h>;

fn plain_element<'a, 'h>(vm: &Vm<'h>, node: Ref<'a, 'h>) -> Option<&'a Element<'h>> {
    node.view().filter(|_| vm.is_exact(node, &ELEMENT))
}

impl<'h> Builder<'h> {
    fn open_elements(&self) -> &Stack<'h> {
        self.open().expect()
    }

    /// Gives the text that has come to the last node.
    #[inline]
    fn flush(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, ()> {
        let builder = this.get(vm);
        let Some(text) = builder.pieces().expect::<Stack>().take_joined(vm)? else { return Ok(()) };
        let is_after = builder.is_after.get();
        let place =
            plain_element(vm, builder.last().get()).map(|last| if is_after { last.tail() } else { last.text() });
        if let Some(place) = place.filter(|place| place.filled().is_none()) {
            place.set(vm, text);
            return Ok(());
        }
        Self::extend_text(vm, &builder.last().root(vm), vm.name(if is_after { "tail" } else { "text" }), text)
    }

    fn extend_text(vm: &mut Vm<'h>, node: &Obj<'h>, name: Name<'h>, text: Handle<'h>) -> Res<'h, ()> {
        let before = vm.get_attr(node, name)?;
        let text = if before.is_none() { text } else { vm.binary(BinaryOp::Add, &before, &text)? };
        vm.set_attr(node, name, &text)
    }

    /// Makes `node` a child of the innermost open element. Returns whether there is one.
    #[inline]
    fn attach(vm: &mut Vm<'h>, this: &Obj<'h, Self>, node: &Obj<'h>) -> Res<'h, bool> {
        let Some(parent) = this.get(vm).open_elements().top(1).map(|top| top.at(0).get()) else { return Ok(false) };
        match plain_element(vm, parent) {
            Some(parent) => parent.adopt(vm, node).map(|()| true),
            None => vm.call_method(&parent.root(vm), "append", &[node]).map(|_| true),
        }
    }

    #[inline]
    fn note_last(&self, vm: &Vm<'h>, node: &Obj<'h>, is_after: bool) {
        self.last().set(vm, node);
        self.is_after.set(is_after);
    }

    /// Tells the listener of `node` if it wants the `event`, and returns it.
    #[inline]
    fn report(vm: &mut Vm<'h>, this: &Obj<'h, Self>, event: Part<'h>, node: Handle<'h>) -> Res<'h> {
        if let Some(event) = event(this.get(vm)).filled() {
            let pair = vm.new_tuple([event, node.peek(vm)])?;
            vm.call(&this.get(vm).listener().root(vm), &[&pair])?;
        }
        Ok(node)
    }

    /// A comment or an instruction, if there is a `factory` to make it of `parts`.
    fn leaf(
        vm: &mut Vm<'h>,
        this: &Obj<'h, Self>,
        factory: Part<'h>,
        is_inserted: bool,
        parts: &[&Obj<'h>],
    ) -> Res<'h, Option<Handle<'h>>> {
        // Text runs on past a node that is left out, so it is joined once however many there are.
        if is_inserted {
            Self::flush(vm, this)?;
        }
        let Some(factory) = factory(this.get(vm)).load(vm) else { return Ok(None) };
        let node = vm.call(&factory, parts)?;
        if is_inserted && Self::attach(vm, this, &node)? {
            this.get(vm).note_last(vm, &node, true);
        }
        Ok(Some(node))
    }
}

#[natives(METHODS)]
impl<'h> Builder<'h> {
    #[slot]
    fn __new__(vm: &Vm<'h>, cls: &Obj<'h, Type<'h>>, _args: Args<'_, 'h>) -> Res<'h, Handle<'h, Self>> {
        let (open, pieces) = (vm.alloc_part::<Stack>()?, vm.alloc_part::<Stack>()?);
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).open().set(vm, open);
        this.get(vm).pieces().set(vm, pieces);
        Ok(this)
    }

    #[slot]
    fn __init__(
        &self,
        vm: &Vm<'h>,
        #[kw] element_factory: Nullable<&Obj<'h>>,
        #[kw_only] comment_factory: Nullable<&Obj<'h>>,
        pi_factory: Nullable<&Obj<'h>>,
        #[default = "False"] insert_comments: Option<bool>,
        #[default = "False"] insert_pis: Option<bool>,
    ) {
        let [comment, instruction] = vm.state::<Factories>();
        for (field, factory) in [
            (self.element_factory(), element_factory.0),
            (self.comment_factory(), comment_factory.0.or(comment.as_deref())),
            (self.instruction_factory(), pi_factory.0.or(instruction.as_deref())),
        ] {
            field.set(vm, factory.map_or(Ref::EMPTY, |factory| factory.peek(vm)));
        }
        self.inserts_comments.set(insert_comments == Some(true));
        self.inserts_instructions.set(insert_pis == Some(true));
    }

    /// Opens an element, and returns it.
    fn start(vm: &mut Vm<'h>, this: &Obj<'h, Self>, tag: &Obj<'h>, attrs: &Obj<'h, Dict<'h>>) -> Res<'h> {
        Self::_start(vm, this, tag, attrs)
    }

    /// As `start`, where None stands for no attributes.
    fn _start(vm: &mut Vm<'h>, this: &Obj<'h, Self>, tag: &Obj<'h>, attrs: &Obj<'h>) -> Res<'h> {
        let attributes = (!attrs.is_none()).then(|| as_attributes(vm, attrs)).transpose()?;
        Self::flush(vm, this)?;
        let node = match this.get(vm).element_factory().load(vm) {
            None => Element::new(vm, tag, attributes)?.erase(),
            Some(factory) if attributes.is_some() => vm.call(&factory, &[tag, attrs])?,
            Some(factory) => vm.call(&factory, &[tag, &*vm.new_dict()?])?,
        };
        if !Self::attach(vm, this, &node)? {
            if this.get(vm).first().filled().is_some() {
                let module = vm.import("_tenure_elementtree")?;
                let class = vm.get_attr(&module, vm.name("ParseError"))?;
                return Err(vm.construct_error(&class, &[vm.name("multiple elements on top level")]));
            }
            this.get(vm).first().set(vm, &node);
        }
        this.get(vm).open_elements().push(vm, [node.peek(vm)])?;
        this.get(vm).note_last(vm, &node, false);
        Self::report(vm, this, Self::start_event, node)
    }

    /// Adds text, unless no element has been started.
    fn data(&self, vm: &Vm<'h>, data: &Obj<'h>) -> Res<'h, ()> {
        self.last().filled().map_or(Ok(()), |_| self.pieces().expect::<Stack>().push(vm, [data.peek(vm)]))
    }

    /// Closes the innermost open element, and returns it.
    fn end(vm: &mut Vm<'h>, this: &Obj<'h, Self>, _tag: &Obj<'h>) -> Res<'h> {
        Self::flush(vm, this)?;
        let node = this.get(vm).open_elements().pop(vm);
        let node = node.ok_or_else(|| vm.error(Builtin::IndexError, "pop from empty stack"))?;
        this.get(vm).note_last(vm, &node, true);
        Self::report(vm, this, Self::end_event, node)
    }

    /// Makes a comment, and returns it.
    fn comment(vm: &mut Vm<'h>, this: &Obj<'h, Self>, comment: &Obj<'h>) -> Res<'h> {
        let node = Self::leaf(vm, this, Self::comment_factory, this.get(vm).inserts_comments.get(), &[comment])?;
        Self::report(vm, this, Self::comment_event, node.unwrap_or_else(|| comment.own(vm)))
    }

    /// Makes a processing instruction, and returns it.
    fn pi(vm: &mut Vm<'h>, this: &Obj<'h, Self>, target: &Obj<'h>, text: Nullable<&Obj<'h>>) -> Res<'h> {
        let (text, is_inserted) = (text.0.into_obj(vm)?, this.get(vm).inserts_instructions.get());
        let node = Self::leaf(vm, this, Self::instruction_factory, is_inserted, &[target, &text])?;
        Self::report(vm, this, Self::instruction_event, node.map_or_else(|| (target, text).into_obj(vm), Ok)?)
    }

    /// Returns the root.
    fn close(&self, vm: &Vm<'h>) -> Handle<'h> {
        self.first().root(vm)
    }

    /// Has `listener` told of each event whose name is not None.
    fn _listen(
        &self,
        vm: &Vm<'h>,
        listener: &Obj<'h>,
        start: &Obj<'h>,
        end: &Obj<'h>,
        comment: &Obj<'h>,
        pi: &Obj<'h>,
    ) {
        self.listener().set(vm, listener);
        let events = [self.start_event(), self.end_event(), self.comment_event(), self.instruction_event()];
        for (event, name) in events.into_iter().zip([start, end, comment, pi]) {
            event.set(vm, if name.is_none() { Ref::EMPTY } else { name.peek(vm) });
        }
    }
}
