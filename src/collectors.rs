//! The collectors that a build of the interpreter offers.

use tenure_collectors::generational::Generational;
use tenure_collectors::marksweep::MarkSweep;
use tenure_collectors::nogc::NoGc;
use tenure_collectors::rc::RefCount;
use tenure_gc::{Collector, Config, OutOfMemory, Setting, Settings};

use crate::Python;
use crate::vm::{Vm, with_vm};

type Launch = fn(Config, &mut dyn for<'h> FnMut(&mut Vm<'h>)) -> Result<(), OutOfMemory>;

/// One collector, and the interpreter compiled for it.
pub(crate) struct Entry {
    pub name: &'static str,
    pub summary: &'static str,
    pub settings: &'static [Setting],
    pub counts: bool,
    pub collects: bool,
    pub launch: Launch,
}

impl Entry {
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

/// The collectors to choose from. The first is the default.
pub struct Collectors(Vec<Entry>);

impl Collectors {
    /// Those that come with Tenure.
    pub fn built_in() -> Self {
        Self(Vec::new())
            .with::<RefCount<Python>>()
            .with::<Generational<Python>>()
            .with::<MarkSweep<Python>>()
            .with::<NoGc<Python>>()
    }

    /// Adds `C`, whose language is [`Python`].
    #[must_use]
    pub fn with<C: Collector>(mut self) -> Self {
        self.0.push(Entry {
            name: C::NAME,
            summary: C::SUMMARY,
            settings: C::SETTINGS,
            counts: C::COUNTS,
            collects: !C::KINDS.is_empty(),
            launch: with_vm::<C>,
        });
        self
    }

    pub(crate) fn all(&self) -> &[Entry] {
        &self.0
    }

    /// The error is a message for the user.
    pub(crate) fn find(&self, name: &str) -> Result<&Entry, String> {
        self.0.iter().find(|entry| entry.name == name).ok_or_else(|| {
            format!(
                "there is no collector '{name}': choose from {}",
                self.0.iter().map(|entry| entry.name).collect::<Vec<_>>().join(", ")
            )
        })
    }
}
