//! Exception groups, and what `except*` does with them.

use super::exceptions::plain;
use crate::object::Exception;
use crate::prelude::*;

pub const BASE_EXCEPTION_GROUP: TypeSpec =
    plain("BaseExceptionGroup", Builtin::BaseException).members(&["message", "exceptions"]).defs(&[&METHODS]);
pub const EXCEPTION_GROUP: TypeSpec = plain("ExceptionGroup", Builtin::BaseExceptionGroup).also(Builtin::Exception);

/// The exceptions directly inside `value`, if it is a group.
pub fn members<'h>(vm: &Vm<'h>, value: &Obj<'h>) -> Option<Vec<Handle<'h>>> {
    let group = value.view::<Exception>(vm).filter(|_| vm.is_a(value, Builtin::BaseExceptionGroup))?;
    Some(group.member(vm, "exceptions").view::<Tuple>()?.items().iter().map(|member| member.root(vm)).collect())
}

type Predicate<'p, 'h> = &'p mut dyn FnMut(&mut Vm<'h>, &Obj<'h>) -> Res<'h, bool>;

/// The part of `exception` that `matches` accepts and, if `with_rest`, the other part.
fn partition<'h>(
    vm: &mut Vm<'h>,
    exception: &Obj<'h>,
    matches: Predicate<'_, 'h>,
    with_rest: bool,
) -> Res<'h, [Option<Handle<'h>>; 2]> {
    vm.check_stack(" in exceptiongroup_split_recursive")?;
    if matches(vm, exception)? {
        return Ok([Some(exception.own(vm)), None]);
    }
    let Some(members) = members(vm, exception) else { return Ok([None, with_rest.then(|| exception.own(vm))]) };
    let mut parts = [Vec::new(), Vec::new()];
    for member in members {
        parts.iter_mut().zip(partition(vm, &member, matches, with_rest)?).for_each(|(part, piece)| part.extend(piece));
    }
    let [matched, rest] = parts;
    Ok([derive_part(vm, exception, matched)?, derive_part(vm, exception, rest)?])
}

/// A group like `original`, with its traceback, causes and notes, around `exceptions`.
fn derive_part<'h>(vm: &mut Vm<'h>, original: &Obj<'h>, exceptions: Vec<Handle<'h>>) -> Res<'h, Option<Handle<'h>>> {
    if exceptions.is_empty() {
        return Ok(None);
    }
    let part = vm.call_method(original, "derive", &[&*vm.new_list(exceptions)?])?;
    if !vm.is_a(&part, Builtin::BaseExceptionGroup) {
        return Err(vm.type_error("derive must return an instance of BaseExceptionGroup"));
    }
    let [from, to] = [original, &part].map(|group| group.peek(vm).expect::<Exception>());
    history(to).into_iter().zip(history(from)).for_each(|(to, from)| to.set(vm, from.get()));
    to.suppress_context.set(from.suppress_context.get());
    if let Some(notes) = vm
        .get_optional_attr(original, vm.name("__notes__"))?
        .filter(|notes| vm.slot(notes, TypeSlot::GetItem).is_some())
    {
        let notes = vm.to_list(&notes)?;
        vm.set_attr(&part, vm.name("__notes__"), &notes)?;
    }
    Ok(Some(part))
}

fn history<'a, 'h>(exception: &'a Exception<'h>) -> [Field<'a, 'h>; 3] {
    [exception.traceback(), exception.context(), exception.cause()]
}

fn partition_by<'h>(
    vm: &mut Vm<'h>,
    group: &Obj<'h>,
    condition: &Obj<'h>,
    with_rest: bool,
) -> Res<'h, [Option<Handle<'h>>; 2]> {
    if vm.is_callable(condition) && !condition.is::<Type>() {
        return partition(
            vm,
            group,
            &mut |vm, exception| vm.call(condition, &[exception]).and_then(|answer| vm.is_true(&answer)),
            with_rest,
        );
    }
    let complaint = "expected an exception type, a tuple of exception types, or a callable (other than a class)";
    partition(
        vm,
        group,
        &mut |vm, exception| vm.exception_matches(exception.peek(vm), condition).map_err(|_| vm.type_error(complaint)),
        with_rest,
    )
}

#[natives(METHODS)]
impl<'h> Exception<'h> {
    #[slot(New)]
    #[name = "__new__"]
    fn new_group(vm: &mut Vm<'h>, cls: &Obj<'h, Type<'h>>, args: Args<'_, 'h>) -> Res<'h> {
        let [message, exceptions] = args.positional() else {
            return Err(vm.type_error(format!(
                "BaseExceptionGroup.__new__() takes exactly 2 arguments ({} given)",
                args.positional().len()
            )));
        };
        if !message.is::<Str>() {
            return Err(vm.type_error(format!(
                "BaseExceptionGroup.__new__() argument 1 must be str, not {}",
                vm.type_name(message)
            )));
        }
        if vm.slot(exceptions, TypeSlot::GetItem).is_none() || exceptions.is::<Dict>() {
            return Err(vm.type_error("second argument (exceptions) must be a sequence"));
        }
        let exceptions = vm.to_tuple(exceptions)?;
        let class = group_class(vm, cls, exceptions.get(vm).items())?;
        let group = vm.instantiate::<Self>(class, 0)?;
        let view = group.get(vm);
        view.args().set(vm, vm.new_tuple(args.positional())?);
        view.member(vm, "message").set(vm, message);
        view.member(vm, "exceptions").set(vm, exceptions);
        Ok(group.erase())
    }

    #[slot(Str)]
    fn show_group(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let (count, message) =
            (members(vm, this).map_or(0, |members| members.len()), this.get(vm).member(vm, "message").root(vm));
        Ok(format!("{} ({count} sub-exception{})", vm.to_string(&message)?, if count == 1 { "" } else { "s" }))
    }

    #[slot(Repr)]
    fn write_group(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, String> {
        let view = this.get(vm);
        // The list that it was made from may have changed since.
        let (message, mut exceptions) = (view.member(vm, "message").root(vm), view.member(vm, "exceptions").root(vm));
        if view.arguments().len() == 2 && view.arguments().at(1).get().is::<List>() {
            exceptions = vm.to_list(&exceptions)?.erase();
        }
        let name = vm.type_of(this).name().expect::<Str>().to_string();
        Ok(format!("{name}({}, {})", vm.repr_string(&message)?, vm.repr_string(&exceptions)?))
    }

    /// A group with the same message around `exceptions`.
    fn derive(vm: &mut Vm<'h>, this: &Obj<'h, Self>, exceptions: &Obj<'h>) -> Res<'h> {
        vm.call(vm.class(Builtin::BaseExceptionGroup), &[&this.get(vm).member(vm, "message").root(vm), exceptions])
    }

    /// The part that meets `condition`, and the rest.
    fn split(vm: &mut Vm<'h>, this: &Obj<'h>, condition: &Obj<'h>) -> Res<'h> {
        partition_by(vm, this, condition, true).and_then(|[matched, rest]| (matched, rest).into_obj(vm))
    }

    /// The part that meets `condition`.
    fn subgroup(vm: &mut Vm<'h>, this: &Obj<'h>, condition: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        partition_by(vm, this, condition, false).map(|[matched, _]| matched)
    }

    #[classmethod]
    fn __class_getitem__(vm: &mut Vm<'h>, cls: &Obj<'h>, arguments: &Obj<'h>) -> Res<'h> {
        vm.generic_alias(cls, arguments)
    }
}

/// A group of nothing but `Exception`s is an `ExceptionGroup`, and only such a group may be one.
fn group_class<'a, 'h>(
    vm: &Vm<'h>,
    asked: &'a Obj<'h, Type<'h>>,
    exceptions: Fields<'_, 'h>,
) -> Res<'h, &'a Obj<'h, Type<'h>>> {
    if exceptions.is_empty() {
        return Err(vm.value_error("second argument (exceptions) must be a non-empty sequence"));
    }
    if let Some(index) = exceptions.iter().position(|item| !item.is::<Exception>()) {
        return Err(vm.value_error(format!("Item {index} of second argument (exceptions) is not an exception")));
    }
    match exceptions.iter().all(|item| vm.is_a(item, Builtin::Exception)) {
        true if asked.same(vm.class(Builtin::BaseExceptionGroup)) => Ok(vm.class(Builtin::ExceptionGroup)),
        false if asked.same(vm.class(Builtin::ExceptionGroup)) => {
            Err(vm.type_error("Cannot nest BaseExceptions in an ExceptionGroup"))
        }
        false if asked.get(vm).is_subtype(vm.class(Builtin::Exception).get(vm)) => {
            Err(vm.type_error(format!("Cannot nest BaseExceptions in '{}'", asked.get(vm).display_name())))
        }
        _ => Ok(asked),
    }
}

fn new_unnamed_group<'h>(vm: &mut Vm<'h>, exceptions: &Obj<'h>) -> Res<'h> {
    vm.call(vm.class(Builtin::BaseExceptionGroup), &[vm.names.empty, exceptions])
}

/// The pair of what `except* classes` catches of `exception`, which may be `None`, and the rest.
pub fn split_for_clause<'h>(vm: &mut Vm<'h>, exception: &Obj<'h>, classes: &Obj<'h>) -> Res<'h> {
    let caught_whole = vm.exception_matches(exception.peek(vm), classes)?;
    let listed = classes.view::<Tuple>(vm).map_or(Fields::NONE, Tuple::items).iter().chain([classes.peek(vm)]);
    if listed.filter_map(Ref::view::<Type>).any(|class| class.is_subtype(vm.class(Builtin::BaseExceptionGroup).get(vm)))
    {
        return Err(vm.type_error("catching ExceptionGroups with except* is not allowed. Use except instead."));
    }
    match (caught_whole, vm.is_a(exception, Builtin::BaseExceptionGroup)) {
        (true, true) => (exception, ()).into_obj(vm),
        (true, false) => (new_unnamed_group(vm, &*vm.new_tuple([exception])?)?, ()).into_obj(vm),
        (false, true) => {
            let (parts, class) = (vm.call_method(exception, "split", &[classes])?, vm.type_name(exception));
            match parts.view::<Tuple>(vm).map(Tuple::items) {
                Some(parts) if parts.len() >= 2 => (parts.at(0), parts.at(1)).into_obj(vm),
                Some(parts) => {
                    Err(vm
                        .type_error(format!("{class}.split must return a 2-tuple, got tuple of size {}", parts.len())))
                }
                None => Err(vm.type_error(format!("{class}.split must return a tuple, not {}", vm.type_name(&parts)))),
            }
        }
        (false, false) => ((), exception).into_obj(vm),
    }
}

/// What is left to raise once the clauses have run: the parts of `original` that were raised again
/// or never caught, in their first shape, beside any new exceptions. `raised` holds all of those.
pub fn merge_after_clauses<'h>(vm: &mut Vm<'h>, original: &Obj<'h>, raised: &Obj<'h, List<'h>>) -> Res<'h> {
    let raised = vm.collect(raised)?.into_iter().filter(|exception| exception.is::<Exception>());
    if !vm.is_a(original, Builtin::BaseExceptionGroup) {
        return raised.into_iter().next().into_obj(vm);
    }
    // A part that is raised again gains no traceback entry, so it still has the original's history.
    let trail = |exception: &Obj<'h>| {
        history(exception.peek(vm).expect())
            .map(|field| field.filled().filter(|link| !link.is_none()).map(|link| link.value()))
    };
    let (mut again, mut new): (Vec<_>, Vec<_>) = raised.partition(|exception| trail(exception) == trail(original));
    let mut leaves = rustc_hash::FxHashSet::default();
    while let Some(exception) = again.pop() {
        match members(vm, &exception) {
            Some(members) => again.extend(members),
            None => _ = leaves.insert(vm.identity(&exception)),
        }
    }
    let [remainder, _] =
        partition(vm, original, &mut |vm, exception| Ok(leaves.contains(&vm.identity(exception))), false)?;
    new.extend(remainder);
    if new.len() > 1 { new_unnamed_group(vm, &*vm.new_list(new)?) } else { new.pop().into_obj(vm) }
}
