//! A survey of the heap: which variable, attribute or container holds each object.
//!
//! A breadth-first search, from the modules and then from the frames, gives each object the shortest way to it. The tree
//! of those ways is cut into *holders*. Going down from a root, an object is a holder of its own if much lies below it,
//! unless it is one of many items of a container, or one more link of a chain. What lies below a holder and no deeper
//! one is what it *holds*. It *retains* those of them that no other holder's objects lead to.

use rustc_hash::FxHashMap;
use tenure_gc::{OutOfMemory, Value};
use tenure_runtime::object::{CellObject, Function, Module};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::{FrameObject, Traceback};

use super::findings::Holding;
use super::paths::{children, is_namespace, is_part, step, title, variable, variables_of};
use super::profiler::{Birth, Births};

/// Below a holder lie at least so many bytes, and at least one part in so many of all.
const LEAST_BYTES: u64 = 8 << 10;
const MOST_HOLDERS: u64 = 4096;
/// The most steps in a holder's path.
const MAX_STEPS: usize = 12;
const NO_PARENT: u32 = u32::MAX;
/// A container that grows all the time is enlarged by less than so many times at once.
const LEAP: u64 = 5;
/// The work up to a survey is cut into so many equal periods.
pub const PERIODS: usize = 32;

#[derive(Clone, Default)]
pub struct Holder {
    pub path: String,
    pub type_name: String,
    /// The identity of the object at the end of the path, and its age, which tells it from a later one.
    pub head: Option<(u64, u64)>,
    /// Its path starts at a value that an expression is still working on.
    pub is_temporary: bool,
    pub bytes: u64,
    pub retained_bytes: u64,
    /// Less the spare room in containers, which comes in leaps.
    pub used_bytes: u64,
    /// The latest [`Birth::work`] of its objects.
    pub newest: u64,
    /// The bytes that were born in each period.
    pub by_period: [u64; PERIODS],
    /// If it is a container that has been enlarged of late, the site that did so.
    pub enlarger: Option<u32>,
    /// The objects and bytes from each site.
    pub sites: FxHashMap<u32, (u64, u64)>,
    parent: Option<usize>,
    node: usize,
}

enum Root {
    Named(String),
    Temporary(String),
}

/// The reachable objects, each after the one that it was first reached from.
struct Tree<'a, 'h> {
    vm: &'a Vm<'h>,
    objects: Vec<Ref<'a, 'h>>,
    parents: Vec<u32>,
    indices: FxHashMap<Value, u32>,
    roots: FxHashMap<usize, Root>,
    /// The children of each object that has been searched, end to end; and where those of each end.
    edges: Vec<u32>,
    edge_ends: Vec<usize>,
}

impl<'a, 'h> Tree<'a, 'h> {
    fn search(vm: &'a Vm<'h>) -> Result<Self, OutOfMemory> {
        let [handled, stored] = vm.reachable_objects()?;
        let (objects, parents, mut indices, roots, edges, edge_ends): (_, _, FxHashMap<_, _>, _, _, _) =
            Default::default();
        indices.try_reserve(handled.len() + stored.len()).map_err(|_| OutOfMemory)?;
        let mut tree = Self { vm, objects, parents, indices, roots, edges, edge_ends };

        // The frames of an exception that ended the program are named as they were while they ran.
        let last = vm.sys.get(vm).get_name(vm.name("last_traceback").get(vm)).and_then(Ref::view::<Traceback>);
        let tracebacks = std::iter::successors(last, |traceback| traceback.next().view());
        let ended: Vec<_> = tracebacks.filter_map(|traceback| traceback.frame().view::<FrameObject>()).collect();
        tree.indices.extend(ended.iter().map(|frame| (frame.variables().get().value(), NO_PARENT)));

        let main = vm.modules.get(vm).get_name(vm.name("__main__").get(vm));
        let modules = main.into_iter().chain(vm.modules.get(vm).iter().map(|entry| entry.value));
        modules
            .filter(|module| module.is::<Module>())
            .for_each(|module| tree.add_root(module, || Root::Named(title(vm, module))));
        tree.spread();

        let running =
            vm.running_frames().map(|(function, registers)| (&**function.code_object().source(), registers.collect()));
        let mut frames: Vec<(_, Vec<_>)> = running.collect();
        frames.reverse();
        frames.extend(ended.into_iter().map(variables_of).map(|(code, variables)| (code, variables.iter().collect())));
        for (code, registers) in &frames {
            for (index, &value) in registers.iter().enumerate().take(code.locals.len()) {
                let value = value.view::<CellObject>().map_or(value, |cell| cell.contents().get());
                tree.add_root(value, || Root::Named(variable(code, index).unwrap_or_default()));
            }
        }
        tree.spread();
        for (code, registers) in &frames {
            for &value in registers.iter().skip(code.locals.len()) {
                tree.add_root(value, || Root::Temporary(format!("a temporary of {}", code.qualname)));
            }
        }
        tree.spread();

        let interpreter = tree.objects.len();
        tree.roots.insert(interpreter, Root::Named("the interpreter".into()));
        tree.objects.push(Ref::NONE);
        tree.parents.push(NO_PARENT);
        for object in handled.into_iter().chain(stored) {
            tree.add(object, interpreter as u32);
            tree.spread();
        }
        tree.spread();
        Ok(tree)
    }

    fn add_root(&mut self, object: Ref<'a, 'h>, root: impl FnOnce() -> Root) {
        let index = self.objects.len();
        if object.value().is_object() && self.add(object, NO_PARENT) as usize == index {
            self.roots.insert(index, root());
        }
    }

    fn add(&mut self, object: Ref<'a, 'h>, parent: u32) -> u32 {
        *self.indices.entry(object.value()).or_insert_with(|| {
            self.objects.push(object);
            self.parents.push(parent);
            self.objects.len() as u32 - 1
        })
    }

    /// Searches the objects that have been added, and all that they lead to.
    fn spread(&mut self) {
        while let Some(&object) = self.objects.get(self.edge_ends.len()) {
            for child in object.value().is_object().then(|| children(object)).into_iter().flatten() {
                // Built-in types and names are met everywhere, and hold little.
                if self.vm.immortal(child).is_none() || child.is::<Dict>() {
                    let index = self.add(child, self.edge_ends.len() as u32);
                    self.edges.extend((index != NO_PARENT).then_some(index));
                }
            }
            self.edge_ends.push(self.edges.len());
        }
    }

    fn parent(&self, node: usize) -> Option<usize> {
        Some(self.parents[node]).filter(|&parent| parent != NO_PARENT).map(|parent| parent as usize)
    }

    fn children(&self, node: usize) -> impl Iterator<Item = usize> {
        let start = node.checked_sub(1).map_or(0, |before| self.edge_ends[before]);
        self.edges[start..self.edge_ends[node]].iter().map(|&child| child as usize)
    }

    /// Whether a path passes through `node` without naming it.
    fn is_transparent(&self, node: usize) -> bool {
        let object = self.objects[node];
        self.parent(node).map(|parent| self.objects[parent]).is_some_and(|parent| {
            is_part(object) || object.is::<CellObject>() || !parent.is_none() && is_namespace(self.vm, parent, object)
        })
    }

    /// Whether both are instances of one class that is not built in, or closures of one function.
    fn are_links(&self, a: Ref<'_, 'h>, b: Ref<'_, 'h>) -> bool {
        match a.view::<Function>().zip(b.view::<Function>()) {
            Some((a, b)) => a.code_object().as_any().same(b.code_object().as_any()),
            None => !b.is_none() && a.class_word().same(b.class_word()) && self.vm.immortal(a.class_word()).is_none(),
        }
    }

    /// How many of the `size` bytes of `node` are in use.
    fn used_bytes(&self, node: usize, size: u64) -> u64 {
        let object = self.objects[node];
        let Some(whole) = self.parent(node).filter(|_| is_part(object)).map(|parent| self.objects[parent]) else {
            return size;
        };
        match (whole.view::<Str>(), object.fields().filter(|fields| !fields.is_empty())) {
            (Some(text), _) => text.as_bytes().len() as u64,
            (None, Some(fields)) => (fields.iter().filter_map(Ref::filled).count() * size_of::<Value>()) as u64,
            (None, None) if whole.is::<Dict>() => 0,
            (None, None) => size,
        }
    }

    /// The path of `node`, if it is to be a holder of its own and not part of `holders[within]`.
    fn path(&self, node: usize, within: usize, holders: &[Holder], below: &[u64]) -> Option<String> {
        let (object, outer) = (self.objects[node], &holders[within]);
        let between =
            std::iter::successors(self.parent(node), |&node| self.parent(node)).take_while(|&node| node != outer.node);
        let (mut namespace, mut is_item) =
            (None, self.objects[outer.node].is::<Tuple>() || self.objects[outer.node].is_none());
        for passed in between {
            self.is_transparent(passed).then_some(())?;
            namespace = namespace.or(self.objects[passed].view::<Dict>());
            is_item |= is_part(self.objects[passed]);
        }
        let is_one_of_many = is_item && namespace.is_none() && below[node] * 2 <= below[outer.node];
        let outers = || std::iter::successors(Some(outer), |holder| holder.parent.map(|parent| &holders[parent]));
        let is_link = outers().any(|each| self.are_links(object, self.objects[each.node]));
        (!is_one_of_many && !is_link && outers().count() <= MAX_STEPS).then(|| match self.objects[outer.node] {
            interpreter if interpreter.is_none() => format!("{} -> {}", outer.path, title(self.vm, object)),
            holder => step(self.vm, holder, namespace, object).after(&outer.path),
        })
    }

    /// The holders, with nothing in them yet, and the one that each object belongs to.
    fn cut(&self, births: &[Option<&Birth>]) -> (Vec<Holder>, Vec<u32>) {
        let mut below: Vec<_> = births.iter().map(|birth| birth.map_or(0, |birth| birth.size)).collect();
        let least = LEAST_BYTES.max(below.iter().sum::<u64>() / MOST_HOLDERS);
        for node in (0..below.len()).rev() {
            self.parent(node).into_iter().for_each(|parent| below[parent] += below[node]);
        }
        let (mut holders, mut owners) = (Vec::<Holder>::new(), Vec::<u32>::with_capacity(below.len()));
        for (node, &object) in self.objects.iter().enumerate() {
            let within = self.parent(node).map(|parent| owners[parent] as usize);
            let named = match within {
                Some(within) if below[node] < least || self.is_transparent(node) => Err(within),
                Some(within) => self
                    .path(node, within, &holders, &below)
                    .map(|path| (path, holders[within].is_temporary))
                    .ok_or(within),
                None => Ok(match &self.roots[&node] {
                    Root::Named(path) => (path.clone(), false),
                    Root::Temporary(path) => (path.clone(), true),
                }),
            };
            owners.push(named.as_ref().map_or_else(|&within| within, |_| holders.len()) as u32);
            if let Ok((path, is_temporary)) = named {
                let type_name =
                    if object.is_none() || is_part(object) { String::new() } else { self.vm.type_name(object) };
                let head = births[node].map(|birth| (object.value().bits(), birth.clock));
                holders.push(Holder { path, type_name, head, is_temporary, parent: within, node, ..Holder::default() });
            }
        }
        (holders, owners)
    }

    /// Whether each object would outlive its holder. Other ways to the holder itself, or to its namespace, do not count.
    fn find_shared(&self, holders: &[Holder], owners: &[u32]) -> Vec<bool> {
        let (mut is_shared, mut waiting) = (vec![false; owners.len()], Vec::new());
        for node in 0..owners.len() {
            waiting.extend(self.children(node).filter(|&child| owners[child] != owners[node]));
            while let Some(shared) = waiting.pop() {
                let head = holders[owners[shared] as usize].node;
                let is_holder = shared == head || self.parent(shared) == Some(head) && self.is_transparent(shared);
                if !is_holder && !std::mem::replace(&mut is_shared[shared], true) {
                    waiting.extend(self.children(shared));
                }
            }
        }
        is_shared
    }
}

/// Those that hold any of the objects in `births`, after so much `work`.
pub fn survey(vm: &Vm<'_>, births: &Births, work: u64) -> Result<Vec<Holder>, OutOfMemory> {
    let tree = Tree::search(vm)?;
    let births: Vec<_> = tree.objects.iter().map(|object| births.get(&object.value().bits())).collect();
    let (mut holders, owners) = tree.cut(&births);
    let is_shared = tree.find_shared(&holders, &owners);
    for (node, birth) in births.into_iter().enumerate().filter_map(|(node, birth)| Some((node, birth?))) {
        let holder = &mut holders[owners[node] as usize];
        holder.bytes += birth.size;
        holder.retained_bytes += if is_shared[node] { 0 } else { birth.size };
        holder.used_bytes += tree.used_bytes(node, birth.size);
        holder.newest = holder.newest.max(birth.work);
        holder.by_period[(birth.work * PERIODS as u64 / (work + 1)) as usize] += birth.size;
        if tree.parent(node) == Some(holder.node) && is_part(tree.objects[node]) && birth.work > work / LEAP {
            holder.enlarger = Some(birth.site);
        }
        let (objects, bytes) = holder.sites.entry(birth.site).or_default();
        (*objects, *bytes) = (*objects + 1, *bytes + birth.size);
    }
    holders.retain(|holder| holder.bytes > 0);
    Ok(holders)
}

impl Holder {
    /// It lacks an origin.
    pub fn holding(&self) -> Holding {
        let Self { path, type_name, bytes, retained_bytes, .. } = self;
        Holding {
            path: path.clone(),
            type_name: type_name.clone(),
            bytes: *bytes,
            retained_bytes: *retained_bytes,
            origin: None,
        }
    }

    /// The one that most of its bytes come from.
    pub fn main_site(&self) -> Option<u32> {
        self.sites.iter().max_by_key(|&(&site, &(_, bytes))| (bytes, site)).map(|(&site, _)| site)
    }
}
