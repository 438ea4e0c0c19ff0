//! `_asyncio`: futures and tasks, and which loop and task each thread is running.

mod future;
mod task;

use future::{FUTURE, FUTURE_ITERATOR, Future};
use task::TASK;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{Module, WeakRef};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::thread::ThreadId;

pub static MODULE: NativeModule = NativeModule::new("_asyncio", initialize).state::<State>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    vm.import("_contextvars")?;
    vm.make_types(&[&FUTURE, &TASK, &FUTURE_ITERATOR])?;
    module.get(vm).add_types(vm, &[&FUTURE, &TASK])?;
    module.get(vm).add_functions(vm, FUNCTIONS)
}

struct State;

impl ModuleState for State {
    type Data<'h> = Tasks<'h>;
}

struct Running<'h> {
    thread: ThreadId,
    event_loop: Handle<'h>,
    task: Option<Handle<'h>>,
}

#[derive(Default)]
struct Tasks<'h> {
    /// One for each thread that is inside a loop.
    running: Vec<Running<'h>>,
    /// The native tasks that are not done. Each knows its place.
    pending: Vec<Option<Handle<'h, WeakRef<'h>>>>,
    free_places: Vec<usize>,
    /// A `WeakSet` of the tasks of other classes, once there is one.
    foreign: Option<Handle<'h>>,
    last_number: i64,
}

fn running<'a, 'h>(vm: &'a Vm<'h>) -> Option<&'a Running<'h>> {
    vm.state::<State>().running.iter().find(|running| running.thread == vm.thread.id())
}

/// This thread's, which must be running `event_loop`.
fn running_in<'a, 'h>(vm: &'a mut Vm<'h>, event_loop: &Obj<'h>) -> Res<'h, &'a mut Running<'h>> {
    let thread = vm.thread.id();
    let is_it = |running: &Running<'h>| running.thread == thread && running.event_loop.same(event_loop);
    match vm.state::<State>().running.iter().position(is_it) {
        Some(index) => Ok(&mut vm.state_mut::<State>().running[index]),
        None => Err(complaint(vm, Builtin::RuntimeError, "{} is not the running loop", &[event_loop])),
    }
}

/// An error whose message has the `repr` of one of the `objects` for each `{}`.
#[cold]
fn complaint<'h>(vm: &mut Vm<'h>, class: Builtin, template: &str, objects: &[&Obj<'h>]) -> Raised<'h> {
    let shown = objects.iter().map(|object| vm.repr_string(object)).collect::<Res<'h, Vec<_>>>();
    shown.map_or_else(
        |error| error,
        |shown| vm.error(class, shown.iter().fold(template.to_owned(), |text, shown| text.replacen("{}", shown, 1))),
    )
}

fn exception_class<'h>(vm: &mut Vm<'h>, name: &str) -> Res<'h> {
    vm.import("asyncio.exceptions").and_then(|module| vm.get_attr(&module, vm.name(name)))
}

fn register<'h>(vm: &mut Vm<'h>, task: &Obj<'h, Future<'h>>) -> Res<'h, ()> {
    unregister(vm, task);
    let (reference, tasks) = (vm.new_weak_reference(task.peek(vm))?, vm.state_mut::<State>());
    let place = tasks.free_places.pop().unwrap_or(tasks.pending.len());
    tasks.pending.resize(tasks.pending.len().max(place + 1), None);
    tasks.pending[place] = Some(reference);
    task.get(vm).place.set(place + 1);
    Ok(())
}

fn unregister<'h>(vm: &mut Vm<'h>, task: &Obj<'h, Future<'h>>) {
    if let Some(place) = task.get(vm).place.take().checked_sub(1) {
        let tasks = vm.state_mut::<State>();
        tasks.pending[place] = None;
        tasks.free_places.push(place);
        if tasks.free_places.len() == tasks.pending.len() && tasks.pending.len() > 1024 {
            (tasks.pending, tasks.free_places) = Default::default();
        }
    }
}

fn foreign_tasks<'h>(vm: &mut Vm<'h>) -> Res<'h> {
    if let Some(tasks) = &vm.state::<State>().foreign {
        return Ok(tasks.clone());
    }
    let tasks = vm.call_library("weakref", "WeakSet", &[])?;
    Ok(vm.state_mut::<State>().foreign.get_or_insert(tasks).clone())
}

fn native_task<'a, 'h>(vm: &Vm<'h>, task: &'a Obj<'h>) -> Option<&'a Obj<'h, Future<'h>>> {
    task.cast().filter(|_| vm.is_a(task, &TASK))
}

struct Loops;

#[natives(FUNCTIONS)]
impl<'h> Loops {
    /// The loop that this thread is running, or None.
    fn _get_running_loop(vm: &Vm<'h>) -> Option<Handle<'h>> {
        running(vm).map(|running| running.event_loop.clone())
    }

    /// Notes which loop this thread is running.
    fn _set_running_loop(vm: &mut Vm<'h>, event_loop: &Obj<'h>) {
        let (thread, mut all) = (vm.thread.id(), std::mem::take(&mut vm.state_mut::<State>().running));
        let task = all.iter().find(|running| running.thread == thread).and_then(|running| running.task.clone());
        all.retain(|running| running.thread != thread && vm.is_alive(running.thread));
        all.extend((!event_loop.is_none()).then(|| Running { thread, event_loop: event_loop.own(vm), task }));
        vm.state_mut::<State>().running = all;
    }

    /// The loop that this thread is running. It is an error if there is none.
    fn get_running_loop(vm: &Vm<'h>) -> Res<'h> {
        Self::_get_running_loop(vm).ok_or_else(|| vm.error(Builtin::RuntimeError, "no running event loop"))
    }

    /// The running loop, or else the one that has been set for this thread.
    fn get_event_loop(vm: &mut Vm<'h>) -> Res<'h> {
        if let Some(event_loop) = Self::_get_running_loop(vm) {
            return Ok(event_loop);
        }
        let policy = vm.call_library("asyncio.events", "_get_event_loop_policy", &[])?;
        vm.call_method(&policy, "get_event_loop", &[])
    }

    /// The task that the loop, by default the running one, is in; or None.
    fn current_task(vm: &Vm<'h>, #[kw] r#loop: Nullable<&Obj<'h>>) -> Res<'h, Option<Handle<'h>>> {
        let event_loop = r#loop.0.map_or_else(|| Self::get_running_loop(vm), |given| Ok(given.own(vm)))?;
        let mut all = running(vm).into_iter().chain(&vm.state::<State>().running);
        Ok(all
            .find(|running| running.event_loop.same(&event_loop) && vm.is_alive(running.thread))
            .and_then(|running| running.task.clone()))
    }

    /// The set of the tasks of the loop, by default the running one, that are not done.
    fn all_tasks(vm: &mut Vm<'h>, #[kw] r#loop: Nullable<&Obj<'h>>) -> Res<'h> {
        let event_loop = r#loop.0.map_or_else(|| Self::get_running_loop(vm), |given| Ok(given.own(vm)))?;
        let native = vm.state::<State>().pending.iter().flatten().filter_map(|task| task.get(vm).target(vm));
        let is_wanted = |task: &Ref<'_, 'h>| {
            task.expect::<Future>().event_loop().get().same(&event_loop) && !task.expect::<Future>().done(vm)
        };
        let mut tasks: Vec<_> = native.filter(is_wanted).map(|task| task.root(vm)).collect();
        let foreign = foreign_tasks(vm)?;
        // Another thread may be adding to it, and a set is copied in one step.
        let references = vm.get_attr(&foreign, vm.name("data")).and_then(|data| vm.to_list(&data))?;
        for reference in vm.collect(&references)? {
            let task = vm.call(&reference, &[])?;
            if !task.is_none()
                && future::loop_of(vm, &task)?.same(&event_loop)
                && !vm.call_method(&task, "done", &[]).and_then(|done| vm.is_true(&done))?
            {
                tasks.push(task);
            }
        }
        vm.call(vm.class(Builtin::Set), &[&*tasks.into_obj(vm)?])
    }

    fn _register_task(vm: &mut Vm<'h>, #[kw] task: &Obj<'h>) -> Res<'h, ()> {
        match native_task(vm, task) {
            Some(task) => register(vm, task),
            None => foreign_tasks(vm).and_then(|tasks| vm.call_method(&tasks, "add", &[task])).map(drop),
        }
    }

    fn _unregister_task(vm: &mut Vm<'h>, #[kw] task: &Obj<'h>) -> Res<'h, ()> {
        native_task(vm, task).into_iter().for_each(|task| unregister(vm, task));
        foreign_tasks(vm).and_then(|tasks| vm.call_method(&tasks, "discard", &[task])).map(drop)
    }

    fn _register_eager_task(vm: &mut Vm<'h>, #[kw] task: &Obj<'h>) -> Res<'h, ()> {
        Self::_register_task(vm, task)
    }

    /// One that is still pending has been registered as an ordinary task by now.
    fn _unregister_eager_task(vm: &mut Vm<'h>, #[kw] task: &Obj<'h>) -> Res<'h, ()> {
        let is_done = vm.call_method(task, "done", &[]).and_then(|done| vm.is_true(&done))?;
        if is_done { Self::_unregister_task(vm, task) } else { Ok(()) }
    }

    fn _enter_task(vm: &mut Vm<'h>, #[kw] r#loop: &Obj<'h>, task: &Obj<'h>) -> Res<'h, ()> {
        let entered = task.own(vm);
        let current = &mut running_in(vm, r#loop)?.task;
        let Some(other) = current.clone() else {
            *current = Some(entered);
            return Ok(());
        };
        Err(complaint(
            vm,
            Builtin::RuntimeError,
            "Cannot enter into task {} while another task {} is being executed.",
            &[task, &other],
        ))
    }

    fn _leave_task(vm: &mut Vm<'h>, #[kw] r#loop: &Obj<'h>, task: &Obj<'h>) -> Res<'h, ()> {
        let current = &mut running_in(vm, r#loop)?.task;
        if current.take_if(|current| current.same(task)).is_some() {
            return Ok(());
        }
        let other = current.clone().unwrap_or(Handle::none());
        Err(complaint(
            vm,
            Builtin::RuntimeError,
            "Invalid attempt to leave task {} while task {} is entered.",
            &[task, &other],
        ))
    }

    fn _swap_current_task(vm: &mut Vm<'h>, #[kw] r#loop: &Obj<'h>, task: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        let task = (!task.is_none()).then(|| task.own(vm));
        Ok(std::mem::replace(&mut running_in(vm, r#loop)?.task, task))
    }

    /// Notes, for call graphs, that `waiter` is waiting for `fut`.
    fn future_add_to_awaited_by(vm: &mut Vm<'h>, fut: &Obj<'h>, waiter: &Obj<'h>) -> Res<'h, ()> {
        fut.cast().filter(|_| waiter.is::<Future>()).map_or(Ok(()), |future| Future::add_waiter(vm, future, waiter))
    }

    /// Undoes future_add_to_awaited_by().
    fn future_discard_from_awaited_by(vm: &mut Vm<'h>, fut: &Obj<'h>, waiter: &Obj<'h>) -> Res<'h, ()> {
        fut.cast().map_or(Ok(()), |future| Future::remove_waiter(vm, future, waiter))
    }
}
