//! References, in the program's own words.

use tenure_compile::Code;
use tenure_runtime::object::{CellObject, Exception, Function, Member, Method, Module, sequence_items};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{CodeObject, FrameObject, Generator, Traceback};

use crate::elide;

/// The most characters of a key that are shown.
const MAX_KEY: usize = 32;

/// Whether `object` is only the storage of another, such as a list's array.
pub fn is_part(object: Ref<'_, '_>) -> bool {
    object.class_word().filled().is_none()
}

/// Whether `child` is the dict that holds the attributes of `holder`.
pub fn is_namespace<'h>(vm: &Vm<'h>, holder: Ref<'_, 'h>, child: Ref<'_, 'h>) -> bool {
    child.is::<Dict>()
        && !is_part(holder)
        && (holder.is::<Module>()
            || holder.view::<Type>().is_some_and(|class| child.same(class.namespace()))
            || vm.dict_field(holder).is_some_and(|field| field.get().same(child)))
}

/// The objects that `object` refers to.
pub fn children<'a, 'h>(object: Ref<'a, 'h>) -> impl Iterator<Item = Ref<'a, 'h>> {
    let fields = object.fields().unwrap_or(Fields::NONE).iter();
    fields.chain([object.class_word()]).filter(|child| child.value().is_object())
}

pub fn title<'h>(vm: &Vm<'h>, object: Ref<'_, 'h>) -> String {
    let named = object
        .view::<Module>()
        .and_then(|module| module.name(vm))
        .map(Str::to_string)
        .or(object.view::<Type>().map(|class| format!("class {}", class.display_name())));
    named.or(object.view::<Function>().map(|function| function.qualname(vm))).unwrap_or_else(|| vm.type_name(object))
}

/// The variable in `register` of a frame of `code`, as in `main(): server`; `None` for a temporary.
pub fn variable(code: &Code, register: usize) -> Option<String> {
    code.locals.get(register).map(|local| format!("{}(): {}", code.qualname, local.name))
}

/// The code of a frame that has ended, and its variables.
pub fn variables_of<'a, 'h>(frame: &'a FrameObject<'h>) -> (&'a Code, Fields<'a, 'h>) {
    (frame.code().expect::<CodeObject>().source(), frame.variables().get().fields().unwrap_or(Fields::NONE))
}

/// How an object leads to another.
pub enum Step {
    /// What follows its name, as in `.response` or `[3]`. It is empty if there is no way to write it.
    Suffix(String),
    /// A [`variable`] of the frame or closure that it is.
    Variable(String),
}

impl Step {
    /// The path that goes on from `path`.
    pub fn after(&self, path: &str) -> String {
        match self {
            Self::Suffix(suffix) => format!("{path}{suffix}"),
            Self::Variable(variable) => format!("{path} -> {variable}"),
        }
    }
}

/// How `holder` refers to `child`: directly or through its parts, or else through `namespace`.
pub fn step<'h>(vm: &Vm<'h>, holder: Ref<'_, 'h>, namespace: Option<&Dict<'h>>, child: Ref<'_, 'h>) -> Step {
    let leads = |value: Ref<'_, 'h>| {
        value.same(child) || value.view::<CellObject>().is_some_and(|cell| cell.contents().get().same(child))
    };
    let position = |fields: Fields<'_, 'h>| fields.iter().position(leads);
    let in_frame = holder.view::<FrameObject>().map(variables_of);
    let in_generator = holder
        .view::<Generator>()
        .and_then(|generator| Some((&**generator.code().view::<CodeObject>()?.source(), generator.items())));
    let local = in_frame.or(in_generator).and_then(|(code, registers)| variable(code, position(registers)?));
    let captured = holder.view::<Function>().and_then(|function| {
        let code = function.code_object().source();
        Some(format!("{}(): {}", code.qualname, code.free.get(position(function.items())?)?.0))
    });
    if let Some(variable) = local.or(captured) {
        return Step::Variable(variable);
    }
    let key_in = |dict: &Dict<'h>| dict.iter().find(|entry| entry.value.same(child)).map(|entry| vm.peek(entry.key));
    let in_namespace = namespace.and_then(key_in).and_then(Ref::view::<Str>).map(Str::to_string);
    let key = holder.view::<Dict>().and_then(key_in).map(|key| {
        let text = key.view::<Str>().map(|key| format!("'{}'", elide(&key.to_string(), MAX_KEY)));
        text.or(key.as_int().map(|key| key.to_string())).unwrap_or("...".into())
    });
    let index = || sequence_items(holder)?.iter().position(|item| item.same(child)).map(|index| index.to_string());
    let name = in_namespace.or_else(|| attribute(vm, holder, child)).map(|name| format!(".{name}"));
    Step::Suffix(name.or_else(|| key.or_else(index).map(|key| format!("[{key}]"))).unwrap_or_default())
}

/// The name of the field of `holder` that has `child`.
fn attribute<'h>(vm: &Vm<'h>, holder: Ref<'_, 'h>, child: Ref<'_, 'h>) -> Option<String> {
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
        (holder.view::<Function>().map(|holder| holder.keyword_defaults().get()), "__kwdefaults__"),
        (Some(class.as_any()), "__class__"),
    ];
    let known = known.into_iter().find(|(value, _)| value.is_some_and(|value| value.same(child))).map(|(_, name)| name);
    inline.or(member).map(Str::to_string).or(known.map(String::from))
}
