//! The interpreter, compiled for one collector.

use tenure_gc::{Collector, Config, OutOfMemory, Setting, Settings};

use crate::Library;
use crate::vm::{Dispatch, Vm, with_vm};

/// Below this, the interpreter's own objects leave a program no room.
pub const MIN_HEAP_BYTES: usize = 2 << 20;

type Launch = fn(Config, Library, Dispatch, &mut dyn for<'h> FnMut(&mut Vm<'h>)) -> Result<(), OutOfMemory>;

/// One collector, and the interpreter compiled for it.
pub struct Engine {
    pub name: &'static str,
    pub summary: &'static str,
    pub settings: &'static [Setting],
    pub counts: bool,
    pub collects: bool,
    /// Makes an interpreter on a new heap, and lends it to a closure.
    pub launch: Launch,
}

impl Engine {
    /// That of `C`, whose language is [`Python`](crate::Python).
    pub fn of<C: Collector>() -> Self {
        Self {
            name: C::NAME,
            summary: C::SUMMARY,
            settings: C::SETTINGS,
            counts: C::COUNTS,
            collects: !C::KINDS.is_empty(),
            launch: with_vm::<C>,
        }
    }

    /// The one of `engines` whose collector has this name. The error is a message for the user.
    pub fn find<'a>(engines: &'a [Self], name: &str) -> Result<&'a Self, String> {
        engines.iter().find(|engine| engine.name == name).ok_or_else(|| {
            let names: Vec<_> = engines.iter().map(|engine| engine.name).collect();
            format!("there is no collector '{name}': choose from {}", names.join(", "))
        })
    }

    /// The settings that `KEY=VALUE` assignments give. The error is a message for the user.
    pub fn settings_from(&self, assignments: &[String]) -> Result<Settings, String> {
        let mut settings = Settings::new(self.settings);
        for assignment in assignments.iter().flat_map(|list| list.split(',')) {
            let (key, value) = assignment
                .split_once('=')
                .ok_or_else(|| format!("'{assignment}' is not a setting: write KEY=VALUE"))?;
            settings.set(key.trim(), value).map_err(|problem| format!("{}: {problem}", self.name))?;
        }
        Ok(settings)
    }
}
