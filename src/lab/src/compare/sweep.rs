//! The rows of a comparison: each collector, with each swept setting, in each heap.

use tenure_runtime::Engine;

use super::Options;
use crate::child::split_command;
use crate::results::Configuration;

pub(super) fn configurations(collectors: &[Engine], options: &Options) -> Result<Vec<Configuration>, String> {
    let mut all = options
        .gc
        .iter()
        .map(|configuration| Engine::split(configuration))
        .map(|(name, settings)| Configuration { name: name.into(), settings, ..Configuration::default() })
        .collect::<Vec<_>>();
    all.iter().try_for_each(|configuration| Engine::find(collectors, &configuration.name).map(drop))?;
    for sweep in &options.sweep {
        let (key, values) =
            sweep.split_once('=').ok_or_else(|| format!("'{sweep}' is not a sweep: write KEY=VALUE,VALUE"))?;
        let keys = |configuration: &Configuration| {
            Engine::find(collectors, &configuration.name)
                .into_iter()
                .flat_map(|entry| entry.settings)
                .map(|setting| setting.name)
        };
        if !all.iter().flat_map(keys).any(|known| known == key) {
            let choices: std::collections::BTreeSet<_> = all.iter().flat_map(keys).collect();
            return Err(format!(
                "none of these collectors has a setting '{key}': choose from {}",
                Vec::from_iter(choices).join(", ")
            ));
        }
        let with = |base: &Configuration, value: &str| Configuration {
            settings: [&base.settings[..], &[format!("{key}={}", value.trim())]].concat(),
            ..base.clone()
        };
        all = all
            .iter()
            .flat_map(|base| {
                if keys(base).any(|known| known == key) {
                    values.split(',').map(|value| with(base, value)).collect()
                } else {
                    vec![base.clone()]
                }
            })
            .collect();
    }
    all.iter().try_for_each(|configuration| {
        Engine::configure(collectors, &configuration.name, &configuration.settings).map(drop)
    })?;
    if !options.heap.is_empty() {
        all = all
            .iter()
            .flat_map(|base| {
                options.heap.iter().map(|&multiple| Configuration {
                    heap_multiple: Some(multiple),
                    is_heap_fixed: true,
                    ..base.clone()
                })
            })
            .collect();
    }
    options.against.iter().try_for_each(|command| split_command(command).map(drop))?;
    all.extend(options.against.iter().map(|command| Configuration {
        name: command.clone(),
        is_foreign: true,
        ..Configuration::default()
    }));
    let repetitions: Vec<_> =
        (0..all.len()).map(|index| all[..index].iter().filter(|earlier| **earlier == all[index]).count()).collect();
    Ok(all
        .into_iter()
        .zip(repetitions)
        .map(|(configuration, repetition)| Configuration { repetition, ..configuration })
        .collect())
}
