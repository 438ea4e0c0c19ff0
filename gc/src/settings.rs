//! A collector's named settings.

/// What a setting's number means.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Unit {
    /// A size, written as [`parse_size`] reads it.
    Bytes,
    /// A plain number.
    Count,
    /// The index of one of some names.
    Choice(&'static Choices),
}

/// The names that a setting can take.
#[derive(PartialEq, Eq, Debug)]
pub struct Choices {
    /// Those that work.
    pub names: &'static [&'static str],
    /// Those that users may expect, each with the reason why it does not.
    pub refused: &'static [(&'static str, &'static str)],
}

impl Choices {
    fn find(&self, key: &str, text: &str) -> Result<usize, String> {
        self.names.iter().position(|name| name.eq_ignore_ascii_case(text)).ok_or_else(|| {
            let refusal = self.refused.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
            let reason = refusal.map(|(_, reason)| format!(", because {reason}")).unwrap_or_default();
            format!("{key} cannot be '{text}'{reason}: choose from {}", self.names.join(", "))
        })
    }
}

/// One thing that users may tune.
#[derive(Clone, Copy, Debug)]
pub struct Setting {
    /// The key in `KEY=VALUE`.
    pub name: &'static str,
    /// What the value means.
    pub unit: Unit,
    /// The value if none is given.
    pub default: usize,
    /// The least value that works.
    pub least: usize,
    /// One line on what it does.
    pub help: &'static str,
}

/// A value for each of a collector's settings.
#[derive(Clone, Debug)]
pub struct Settings {
    known: &'static [Setting],
    values: Vec<usize>,
    /// Whether the program wants collections that it did not call for. A collector that has no
    /// other way to free memory runs them regardless.
    pub automatic: bool,
    /// Whether the heap's limit is a size to fill, and not just a cap. If so, a collector asks for
    /// no full collection of its own accord: the heap asks for one when it is full.
    pub is_heap_fixed: bool,
}

impl Settings {
    /// The defaults of `known`.
    pub fn new(known: &'static [Setting]) -> Self {
        Self {
            known,
            values: known.iter().map(|setting| setting.default).collect(),
            automatic: true,
            is_heap_fixed: false,
        }
    }

    /// The value of `name`, if the collector has such a setting.
    pub fn get(&self, name: &str) -> Option<usize> {
        self.iter().find(|(setting, _)| setting.name == name).map(|(_, value)| value)
    }

    /// The value of `setting`.
    pub fn of(&self, setting: &Setting) -> usize {
        self.get(setting.name).unwrap_or(setting.default)
    }

    /// Each setting with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&'static Setting, usize)> {
        self.known.iter().zip(self.values.iter().copied())
    }

    /// `KEY=VALUE` for each setting that does not have its default.
    pub fn changes(&self) -> Vec<String> {
        let describe = |(setting, value): (&Setting, usize)| match setting.unit {
            Unit::Choice(choices) => format!("{}={}", setting.name, choices.names[value]),
            Unit::Bytes | Unit::Count => format!("{}={value}", setting.name),
        };
        self.iter().filter(|(setting, value)| *value != setting.default).map(describe).collect()
    }

    /// Sets `name` from a user's `text`. The error is a message for that user.
    pub fn set(&mut self, name: &str, text: &str) -> Result<(), String> {
        let Some(index) = self.known.iter().position(|setting| setting.name == name) else {
            let names: Vec<_> = self.known.iter().map(|setting| setting.name).collect();
            let choices =
                if names.is_empty() { "it has none".into() } else { format!("choose from {}", names.join(", ")) };
            return Err(format!("the collector has no setting '{name}': {choices}"));
        };
        let setting = &self.known[index];
        let value = match setting.unit {
            Unit::Bytes => parse_size(text)?,
            Unit::Count => text.trim().parse().map_err(|_| format!("{name} takes a whole number, not '{text}'"))?,
            Unit::Choice(choices) => choices.find(name, text.trim())?,
        };
        if value < setting.least {
            return Err(format!("{name} must be at least {}, not '{text}'", setting.least));
        }
        self.values[index] = value;
        Ok(())
    }
}

/// Reads a size such as `4096`, `64M`, `1.5g` or `512MiB`. Every unit is a power of 1024.
pub fn parse_size(text: &str) -> Result<usize, String> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(lower.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(lower.len()));
    let shift = match unit.trim_start() {
        "" | "b" => Some(0),
        "k" | "kb" | "kib" => Some(10),
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        "t" | "tb" | "tib" => Some(40),
        _ => None,
    };
    match (number.parse::<f64>(), shift) {
        (Ok(number), Some(shift)) => Ok((number * (1u64 << shift) as f64) as usize),
        _ => Err(format!("'{text}' is not a size: write a number with K, M, G or T, as in 64M or 1.5G")),
    }
}

#[cfg(test)]
mod tests {
    use super::parse_size;

    #[test]
    fn sizes_are_read_as_people_write_them() {
        for (text, bytes) in [("64M", 64 << 20), ("1.5g", 3 << 29), ("512MiB", 512 << 20), (" 2 kb", 2048), ("7", 7)] {
            assert_eq!(parse_size(text), Ok(bytes));
        }
        for text in ["", "M", "-1M", "1X", "1.2.3K"] {
            assert!(parse_size(text).is_err(), "{text}");
        }
    }
}
