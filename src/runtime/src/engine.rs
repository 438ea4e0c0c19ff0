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
    check: fn(&Settings) -> Result<(), String>,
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
            check: C::check,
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

    /// Those of `engines` that collect, and can run in this process.
    pub fn collecting(engines: &[Self]) -> impl Iterator<Item = &Self> {
        engines.iter().filter(|engine| engine.collects && (engine.check)(&Settings::new(engine.settings)).is_ok())
    }

    /// The name and the assignments in `NAME:KEY=VALUE:KEY=VALUE`.
    pub fn split(configuration: &str) -> (&str, Vec<String>) {
        let mut parts = configuration.split(':').map(str::trim);
        (parts.next().unwrap_or_default(), parts.map(String::from).collect())
    }

    /// The engine that `configuration` names, with the settings that it and `more` assignments give. The error is
    /// a message for the user.
    pub fn configure<'a>(
        engines: &'a [Self],
        configuration: &str,
        more: &[String],
    ) -> Result<(&'a Self, Settings), String> {
        let (name, assignments) = Self::split(configuration);
        let engine = Self::find(engines, name)?;
        let mut settings = Settings::new(engine.settings);
        for assignment in assignments.iter().chain(more).flat_map(|list| list.split(',')) {
            let (key, value) = assignment
                .split_once('=')
                .ok_or_else(|| format!("'{assignment}' is not a setting: write KEY=VALUE"))?;
            settings.set(key.trim(), value).map_err(|problem| format!("{name}: {problem}"))?;
        }
        (engine.check)(&settings).map_err(|problem| format!("{name}: {problem}"))?;
        Ok((engine, settings))
    }
}
