//! `sys.monitoring`. While any tool wants any event, every thread runs traced, so `DISABLE` saves only the call.

use rustc_hash::{FxHashMap, FxHashSet};
use tenure_runtime::builtins::frame::offset_of;
use tenure_runtime::builtins::namespace::new_namespace;
use tenure_runtime::import::ModuleState;
use tenure_runtime::object::{FromArg, Module, Site};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::CodeObject;
use tenure_runtime::vm::trace::Step;

macro_rules! events {
    ($($variant:ident $name:literal)*) => {
        /// In the order of their bits.
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        enum Event { $($variant),* }
        const NAMES: &[&str] = &[$($name),*];
    };
}

events! {
    Start "PY_START" Resume "PY_RESUME" Return "PY_RETURN" Yield "PY_YIELD" Call "CALL" Line "LINE"
    Instruction "INSTRUCTION" Jump "JUMP" BranchLeft "BRANCH_LEFT" BranchRight "BRANCH_RIGHT"
    StopIteration "STOP_ITERATION" Raise "RAISE" Handled "EXCEPTION_HANDLED" Unwind "PY_UNWIND" Throw "PY_THROW"
    Reraise "RERAISE" NativeReturn "C_RETURN" NativeRaise "C_RAISE" Branch "BRANCH"
}

const TOOLS: usize = 6;
/// The events that belong to an instruction, and so can be set for one code object or disabled.
const LOCAL: u32 = Event::Raise.bit() - 1;
const BRANCHES: u32 = Event::BranchLeft.bit() | Event::BranchRight.bit();
/// They come with [`Event::Call`].
const NATIVE_ENDS: u32 = Event::NativeReturn.bit() | Event::NativeRaise.bit();

impl Event {
    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

#[derive(Default)]
struct Tool<'h> {
    name: Option<Handle<'h>>,
    callbacks: [Option<Handle<'h>>; NAMES.len()],
    events: u32,
    /// By the identity of a code object.
    codes: FxHashMap<u64, Watched<'h>>,
}

struct Watched<'h> {
    /// Held, so that no other gets its identity.
    _code: Handle<'h>,
    events: u32,
    disabled: FxHashSet<(usize, Event)>,
}

impl<'h> Tool<'h> {
    fn watch(&mut self, identity: u64, code: Handle<'h>) -> &mut Watched<'h> {
        self.codes.entry(identity).or_insert(Watched { _code: code, events: 0, disabled: FxHashSet::default() })
    }
}

#[derive(Default)]
pub struct Tools<'h> {
    tools: [Tool<'h>; TOOLS],
    /// `DISABLE` and `MISSING`.
    sentinels: [Option<Handle<'h>>; 2],
}

pub struct State;

impl ModuleState for State {
    type Data<'h> = Tools<'h>;
}

pub static MODULE: NativeModule = NativeModule::new("_tenure_monitoring", initialize).state::<State>();

fn initialize<'h>(vm: &mut Vm<'h>, module: &Obj<'h, Module<'h>>) -> Res<'h, ()> {
    let bits = NAMES.iter().zip(0..).map(|(&name, bit)| (name, Handle::small(1 << bit)));
    let events = new_namespace(vm, &bits.chain([("NO_EVENTS", Handle::small(0))]).collect::<Vec<_>>())?;
    for (index, name) in ["DISABLE", "MISSING"].into_iter().enumerate() {
        let sentinel = vm.call(vm.class(Builtin::Object), &[])?;
        module.get(vm).add(vm, name, &sentinel)?;
        vm.state_mut::<State>().sentinels[index] = Some(sentinel);
    }
    let (module, tools) =
        (module.get(vm), [("DEBUGGER_ID", 0), ("COVERAGE_ID", 1), ("PROFILER_ID", 2), ("OPTIMIZER_ID", 5)]);
    tools.into_iter().try_for_each(|(name, id)| module.add(vm, name, id))?;
    module.add(vm, "__name__", "sys.monitoring")?;
    module.add(vm, "events", events)?;
    module.add_functions(vm, FUNCTIONS)
}

fn on_step<'h>(vm: &mut Vm<'h>, step: Step<'_, 'h>) -> Res<'h, ()> {
    let (code, mut index, next) = vm.current_place();
    let (identity, code) = (vm.identity(code), vm.root(code));
    let offset = |index: usize| Handle::small(offset_of(index) as i32);
    let [disable, missing] = vm.state::<State>().sentinels.clone().map(|sentinel| sentinel.unwrap_or(Handle::none()));
    let (here, there) = (offset(index), offset(next));
    let (event, details): (_, &[&Obj<'h>]) = match step {
        Step::Start => (Event::Start, &[]),
        Step::Resume => (Event::Resume, &[]),
        Step::Line(_) => (Event::Line, &[]),
        Step::Instruction => (Event::Instruction, &[]),
        Step::SameLine => (Event::Jump, &[&here]),
        // A jump back is reported by the line that it leads to.
        Step::Jump(from) if next <= from => return Ok(()),
        Step::Jump(_) => (Event::Jump, &[&there]),
        Step::Branch(_, is_taken) => (if is_taken { Event::BranchRight } else { Event::BranchLeft }, &[&there]),
        Step::Call(callee, first) => (Event::Call, &[callee, first.unwrap_or(&missing)]),
        Step::NativeEnd(callee, first, false) => (Event::NativeReturn, &[callee, first.unwrap_or(&missing)]),
        Step::NativeEnd(callee, first, true) => (Event::NativeRaise, &[callee, first.unwrap_or(&missing)]),
        Step::Return(value) => (Event::Return, &[value]),
        Step::Yield(value) => (Event::Yield, &[value]),
        Step::Throw(exception) => (Event::Throw, &[exception]),
        Step::Raise(exception) => (Event::Raise, &[exception]),
        Step::Reraise(exception) => (Event::Reraise, &[exception]),
        Step::Exhausted(exception) => (Event::StopIteration, &[exception]),
        Step::Handle(exception) => (Event::Handled, &[exception]),
        Step::Unwind(exception) => (Event::Unwind, &[exception]),
    };
    if let Step::Jump(from) | Step::Branch(from, _) = step {
        index = from;
    }
    let place = match step {
        Step::Line(line) => Handle::small(line as i32),
        Step::Start => Handle::small(0),
        _ => offset(index),
    };
    let switch = if event.bit() & NATIVE_ENDS == 0 { event } else { Event::Call };
    for id in 0..TOOLS {
        let tool = &vm.state::<State>().tools[id];
        let watched = tool.codes.get(&identity);
        let is_wanted = (tool.events | watched.map_or(0, |code| code.events)) & switch.bit() != 0
            && !watched.is_some_and(|code| code.disabled.contains(&(index, switch)));
        let Some(callback) = tool.callbacks[event as usize].clone().filter(|_| is_wanted) else { continue };
        if vm.call(&callback, &[&[&*code, &place], details].concat())?.same(&disable) {
            let tool = &mut vm.state_mut::<State>().tools[id];
            if event.bit() & LOCAL == 0 {
                tool.callbacks[event as usize] = None;
                return Err(
                    vm.value_error(format!("Cannot disable {} events. Callback removed.", NAMES[event as usize]))
                );
            }
            tool.watch(identity, code.clone()).disabled.insert((index, event));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct ToolId(usize);

impl<'h> FromArg<'_, 'h> for ToolId {
    fn from_arg(vm: &mut Vm<'h>, arg: &Obj<'h>, _site: &Site) -> Res<'h, Self> {
        let id = vm.to_i64(arg)?;
        let valid = usize::try_from(id).ok().filter(|&id| id < TOOLS);
        valid.map(Self).ok_or_else(|| vm.value_error(format!("invalid tool {id} (must be between 0 and 5)")))
    }
}

impl ToolId {
    fn get<'a, 'h>(self, vm: &'a Vm<'h>) -> &'a Tool<'h> {
        &vm.state::<State>().tools[self.0]
    }

    fn change<'h, T>(self, vm: &mut Vm<'h>, change: impl FnOnce(&mut Tool<'h>) -> T) -> T {
        let tools = &mut vm.state_mut::<State>().tools;
        let result = change(&mut tools[self.0]);
        let is_active = tools.iter().any(|tool| tool.events != 0 || tool.codes.values().any(|code| code.events != 0));
        vm.set_monitor(is_active.then_some(on_step));
        result
    }

    /// `events` as the tool keeps them, if they are all among the `allowed`.
    fn check<'h>(self, vm: &Vm<'h>, mut events: u32, allowed: u32) -> Res<'h, u32> {
        if events & Event::Branch.bit() != 0 {
            events = events & !Event::Branch.bit() | BRANCHES;
        }
        let problem = match events & NATIVE_ENDS {
            ends if ends != 0 && (ends != NATIVE_ENDS || events & Event::Call.bit() == 0) => {
                "cannot set C_RETURN or C_RAISE events independently".into()
            }
            _ if events & !(allowed | NATIVE_ENDS) != 0 => format!("invalid event set {events:#x}"),
            _ if self.get(vm).name.is_none() => format!("tool {} is not in use", self.0),
            _ => return Ok(events & !NATIVE_ENDS),
        };
        Err(vm.value_error(problem))
    }
}

struct Monitoring;

#[natives(FUNCTIONS)]
impl<'h> Monitoring {
    /// Takes a tool's number, under a name.
    fn use_tool_id(vm: &mut Vm<'h>, tool_id: ToolId, name: &Obj<'h>) -> Res<'h, ()> {
        match tool_id.get(vm).name {
            _ if !name.is::<Str>() => Err(vm.value_error("tool name must be a str")),
            Some(_) => Err(vm.value_error(format!("tool {} is already in use", tool_id.0))),
            None => {
                let name = name.own(vm);
                tool_id.change(vm, |tool| tool.name = Some(name));
                Ok(())
            }
        }
    }

    /// Forgets the tool's events and callbacks.
    fn clear_tool_id(vm: &mut Vm<'h>, tool_id: ToolId) {
        tool_id.change(vm, |tool| *tool = Tool { name: tool.name.take(), ..Tool::default() });
    }

    /// Forgets the tool, and lets another take its number.
    fn free_tool_id(vm: &mut Vm<'h>, tool_id: ToolId) {
        tool_id.change(vm, |tool| *tool = Tool::default());
    }

    /// The name of the tool that has this number, or None.
    fn get_tool(vm: &Vm<'h>, tool_id: ToolId) -> Option<Handle<'h>> {
        tool_id.get(vm).name.clone()
    }

    /// Sets the tool's callback for one event, and returns the one before.
    fn register_callback(vm: &mut Vm<'h>, tool_id: ToolId, event: u32, func: &Obj<'h>) -> Res<'h, Option<Handle<'h>>> {
        if !event.is_power_of_two() || event > Event::Branch.bit() {
            return Err(vm.value_error("The callback can only be set for one event at a time"));
        }
        let (callback, events) =
            ((!func.is_none()).then(|| func.own(vm)), if event == Event::Branch.bit() { BRANCHES } else { event });
        Ok(tool_id.change(vm, |tool| {
            let before = tool.callbacks[events.trailing_zeros() as usize].clone();
            (0..NAMES.len())
                .filter(|bit| events & 1 << bit != 0)
                .for_each(|bit| tool.callbacks[bit].clone_from(&callback));
            before
        }))
    }

    /// The events that the tool hears of everywhere.
    fn get_events(vm: &Vm<'h>, tool_id: ToolId) -> u32 {
        tool_id.get(vm).events
    }

    /// Sets the events that the tool hears of everywhere.
    fn set_events(vm: &mut Vm<'h>, tool_id: ToolId, event_set: u32) -> Res<'h, ()> {
        let events = tool_id.check(vm, event_set, Event::NativeReturn.bit() - 1)?;
        tool_id.change(vm, |tool| tool.events = events);
        Ok(())
    }

    /// The events that the tool hears of in this code.
    fn get_local_events(vm: &Vm<'h>, tool_id: ToolId, code: &Obj<'h, CodeObject<'h>>) -> u32 {
        tool_id.get(vm).codes.get(&vm.identity(code)).map_or(0, |code| code.events)
    }

    /// Sets the events that the tool hears of in this code.
    fn set_local_events(
        vm: &mut Vm<'h>,
        tool_id: ToolId,
        code: &Obj<'h, CodeObject<'h>>,
        event_set: u32,
    ) -> Res<'h, ()> {
        let (events, identity, code) = (tool_id.check(vm, event_set, LOCAL)?, vm.identity(code), vm.root(code));
        tool_id.change(vm, |tool| tool.watch(identity, code).events = events);
        Ok(())
    }

    /// Undoes every DISABLE that a callback has returned.
    fn restart_events(vm: &mut Vm<'h>) {
        let codes = vm.state_mut::<State>().tools.iter_mut().flat_map(|tool| tool.codes.values_mut());
        codes.for_each(|code| code.disabled.clear());
    }
}
