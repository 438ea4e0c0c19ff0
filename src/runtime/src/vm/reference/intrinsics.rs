//! The operations that have no instruction of their own.

use tenure_compile::{Intrinsic, Reg};

use super::{patterns, variables};
use crate::builtins::async_generator::AsyncStep;
use crate::builtins::range::Range;
use crate::builtins::{dict, exception_group, set};
use crate::object::{CellObject, Exception, Function, SHORT};
use crate::prelude::*;

/// A display such as `(*path, name)` goes on after its starred part.
const LIKELY_AFTER_STAR: usize = 1;

pub(in crate::vm) fn execute<'h>(vm: &mut Vm<'h>, which: Intrinsic, [a, b, c]: [&Obj<'h>; 3]) -> Res<'h> {
    match which {
        Intrinsic::ListExtend if !vm.is_iterable(b) => {
            Err(vm.type_error(format!("Value after * must be an iterable, not {}", vm.type_name(b))))
        }
        Intrinsic::ListExtend => {
            if let Some(count) = vm.exact_items(b).map(Fields::len).filter(|&count| count <= SHORT) {
                typed::<List>(a).get(vm).reserve(vm, count + LIKELY_AFTER_STAR)?;
            }
            vm.list_extend(typed(a), b).into_obj(vm)
        }
        Intrinsic::ListToTuple => vm.to_tuple(a).into_obj(vm),
        Intrinsic::SetUpdate => set::update(vm, a, b).into_obj(vm),
        Intrinsic::DictUpdate => match dict::merge(vm, typed(a), b)? {
            true => Ok(Handle::none()),
            false => Err(vm.type_error(format!("'{}' object is not a mapping", vm.type_name(b)))),
        },
        Intrinsic::MergeKeywords => merge_keywords(vm, typed(a), b, c).into_obj(vm),

        Intrinsic::Import => crate::import::statement(vm, typed(a), b, c),
        Intrinsic::ImportFrom => crate::import::attribute(vm, a, typed(b)),
        Intrinsic::ImportStar => crate::import::star(vm, a, &namespace(vm)).into_obj(vm),
        Intrinsic::BuildClass => {
            let found = variables::find(vm, &vm.current_builtins(), vm.names.build_class)?;
            found.ok_or_else(|| vm.error(Builtin::NameError, "__build_class__ not found"))
        }
        Intrinsic::SetDefaults => {
            typed::<Function>(a).get(vm).defaults().set(vm, b);
            Ok(Handle::none())
        }
        Intrinsic::SetKeywordDefaults => {
            typed::<Function>(a).get(vm).keyword_defaults().set(vm, b);
            Ok(Handle::none())
        }
        Intrinsic::SetAnnotate => typed::<Function>(a).get(vm).set_detail(vm, "__annotate__", b).into_obj(vm),
        Intrinsic::SetTypeParams => typed::<Function>(a).get(vm).set_detail(vm, "__type_params__", b).into_obj(vm),
        Intrinsic::LookUpInClass => match (variables::find(vm, a, typed(b))?, c.view::<CellObject>(vm)) {
            (Some(value), _) => Ok(value),
            (None, Some(cell)) => cell
                .contents()
                .load(vm)
                .ok_or_else(|| variables::unbound_free_named(vm, &typed::<Str>(b).get(vm).to_string())),
            (None, None) => variables::load_global(vm, typed(b)),
        },
        Intrinsic::SetUpAnnotations => {
            let (namespace, name) = (namespace(vm), vm.name("__annotations__"));
            let annotations = variables::find(vm, &namespace, name)?.map_or_else(|| vm.new_dict().into_obj(vm), Ok)?;
            vm.set_item(&namespace, name, &annotations).map(|()| annotations)
        }
        Intrinsic::NoteAnnotation if vm.is_exact(a, Builtin::Set) => set::add(vm, a, b).into_obj(vm),
        Intrinsic::NoteAnnotation => {
            Err(vm.type_error(format!("__conditional_annotations__ must be a set, not {}", vm.type_name(a))))
        }
        Intrinsic::Display => {
            let hook = vm
                .sys_attribute("displayhook")
                .ok_or_else(|| vm.error(Builtin::RuntimeError, "lost sys.displayhook"))?;
            vm.call(&hook, &[a])
        }

        Intrinsic::AssertionError => vm.class(Builtin::AssertionError).into_obj(vm),
        Intrinsic::NotImplementedError => vm.class(Builtin::NotImplementedError).into_obj(vm),
        Intrinsic::TypeOf => vm.class_of(a).into_obj(vm),
        Intrinsic::TracebackOf => typed::<Exception>(a).get(vm).traceback().into_obj(vm),
        Intrinsic::IsStopAsyncIteration => vm.is_a(a, Builtin::StopAsyncIteration).into_obj(vm),
        Intrinsic::SplitGroup => exception_group::split_for_clause(vm, a, b),
        Intrinsic::SetHandled => {
            vm.thread.handled = Some(a.own(vm));
            Ok(Handle::none())
        }
        Intrinsic::MergeGroups => exception_group::merge_after_clauses(vm, a, typed(b)),

        Intrinsic::Iterable if vm.exact_items(a).is_some() || a.is::<Range>() => Ok(a.own(vm)),
        Intrinsic::Iterable => vm.iter(a),
        Intrinsic::YieldFromIter => yield_from_iterator(vm, a),
        Intrinsic::Awaitable => vm.awaitable(a),
        Intrinsic::AsyncIter => async_iterator(vm, a),
        Intrinsic::AsyncNext if vm.is_exact(a, Builtin::AsyncGenerator) => {
            AsyncStep::awaited_at_once(vm, Builtin::AsyncStep, a, &Handle::none()).into_obj(vm)
        }
        Intrinsic::AsyncNext => {
            let complaint = |vm: &Vm<'h>| {
                format!("'async for' requires an iterator with __anext__ method, got {}", vm.type_name(a))
            };
            let next = vm.try_unary(TypeSlot::ANext, a)?.ok_or_else(|| vm.type_error(complaint(vm)))?;
            vm.awaitable(&next).map_err(|cause| {
                let message = format!("'async for' received an invalid object from __anext__: {}", vm.type_name(&next));
                vm.type_error(message).caused_by(vm, cause)
            })
        }

        Intrinsic::SequenceLength => patterns::sequence_length(vm, a, !b.is_none()),
        Intrinsic::MatchMapping => patterns::match_mapping(vm, a, b),
        Intrinsic::MappingRest => patterns::mapping_rest(vm, a, b),
        Intrinsic::MatchClass => patterns::match_class(vm, a, b, c),

        Intrinsic::TypeVar => vm.call_library("_typing", "_make_type_var", &[a, b, c]),
        Intrinsic::ParamSpec => vm.call_library("_typing", "_make_param_spec", &[a]),
        Intrinsic::TypeVarTuple => vm.call_library("_typing", "_make_type_var_tuple", &[a]),
        Intrinsic::SetTypeParamDefault => vm.call_library("_typing", "_set_lazy_default", &[a, b]),
        Intrinsic::GenericBase => vm.call_library("_typing", "_generic_base", &[a]),
        Intrinsic::TypeAlias => vm.call_library("_typing", "_make_type_alias", &[a, b, c]),
        Intrinsic::Interpolation => vm.call_library("_tenure_templates", "make_interpolation", &[a]),
        Intrinsic::Template => vm.call_library("_tenure_templates", "make_template", &[a, b]),
    }
}

/// Casts an operand whose type the compiler guarantees.
fn typed<'a, 'h, T: Layout<'h>>(operand: &'a Obj<'h>) -> &'a Obj<'h, T> {
    operand.cast().expect("the compiler built this operand")
}

fn namespace<'h>(vm: &Vm<'h>) -> Handle<'h> {
    vm.activation().registers(vm).operand(vm, Reg(0).read())
}

/// How a message about its arguments names `callee`.
pub(super) fn callee_name<'h>(vm: &mut Vm<'h>, callee: &Obj<'h>) -> Res<'h, String> {
    let Some(qualname) = vm.get_optional_attr(callee, vm.names.qualname)? else { return vm.to_string(callee) };
    let module =
        vm.get_optional_attr(callee, vm.names.module)?.and_then(|module| module.view::<Str>(vm).map(Str::to_string));
    let prefix = module.filter(|module| module != "builtins").map(|module| module + ".").unwrap_or_default();
    Ok(format!("{prefix}{}()", vm.to_string(&qualname)?))
}

pub(super) fn merge_keywords<'h>(
    vm: &mut Vm<'h>,
    keywords: &Obj<'h, Dict<'h>>,
    mapping: &Obj<'h>,
    callee: &Obj<'h>,
) -> Res<'h, ()> {
    if let Some(other) = vm.exact::<Dict>(mapping).filter(|_| keywords.get(vm).end() == 0) {
        return keywords.get(vm).fill_from(vm, other);
    }
    let is_mapping = vm.for_each_item(mapping, |vm, key, value| {
        let count = keywords.get(vm).len();
        vm.dict_set(keywords, &key, &value)?;
        if keywords.get(vm).len() == count {
            let message = format!(
                "{} got multiple values for keyword argument '{}'",
                callee_name(vm, callee)?,
                vm.to_string(&key)?
            );
            return Err(vm.type_error(message));
        }
        Ok(())
    })?;
    if !is_mapping {
        let message =
            format!("{} argument after ** must be a mapping, not {}", callee_name(vm, callee)?, vm.type_name(mapping));
        return Err(vm.type_error(message));
    }
    Ok(())
}

fn yield_from_iterator<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h> {
    match vm.is_exact(iterable, Builtin::Coroutine) {
        true if vm.activation().linked(vm).source.has(tenure_compile::CodeFlags::ITERABLE_COROUTINE) => {
            Ok(iterable.own(vm))
        }
        true => Err(vm.type_error("cannot 'yield from' a coroutine object in a non-coroutine generator")),
        false => vm.iter(iterable),
    }
}

fn async_iterator<'h>(vm: &mut Vm<'h>, iterable: &Obj<'h>) -> Res<'h> {
    match vm.try_unary(TypeSlot::AIter, iterable)? {
        Some(iterator) if vm.slot(&iterator, TypeSlot::ANext).is_some() => Ok(iterator),
        Some(other) => Err(vm.type_error(format!(
            "'async for' received an object from __aiter__ that does not implement __anext__: {}",
            vm.type_name(&other)
        ))),
        None => Err(vm.type_error(format!(
            "'async for' requires an object with __aiter__ method, got {}",
            vm.type_name(iterable)
        ))),
    }
}
