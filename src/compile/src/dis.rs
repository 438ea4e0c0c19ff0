//! Bytecode as text.

use std::fmt::{self, Display, Formatter};

use crate::{Code, Constant, Op};

/// The listing that `tenure dis` prints: this code, then all the code inside it.
impl Display for Code {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "{} (line {}, {} registers)", self.qualname, self.first_line, self.registers)?;
        for (index, local) in self.locals.iter().enumerate() {
            writeln!(f, "    r{index} = {}{}", local.name, if local.is_cell { " (cell)" } else { "" })?;
        }
        for (index, (name, _)) in self.free.iter().enumerate() {
            writeln!(f, "    cell {index} = {name}")?;
        }
        let mut previous = 0;
        for (index, &op) in self.ops.iter().enumerate() {
            let line = self.line(index);
            let shown = if std::mem::replace(&mut previous, line) == line { String::new() } else { line.to_string() };
            writeln!(f, "{shown:>5} {index:>5}  {}", self.describe(index, op))?;
        }
        for handler in &self.handlers {
            writeln!(f, "    exceptions in {:?} go to {} in {:?}", handler.ops, handler.target, handler.exception)?;
        }
        self.children.iter().try_for_each(|child| write!(f, "\n{child}"))
    }
}

impl Code {
    /// The instruction's operands by name, with indices looked up and caches left out.
    fn describe(&self, index: usize, op: Op) -> String {
        let text = format!("{op:?}");
        let (mnemonic, fields) = text.trim_end_matches(" }").split_once(" { ").unwrap_or((&text, ""));
        let operands = fields.split(", ").filter_map(|field| {
            let (key, value) = field.split_once(": ")?;
            Some(match (key, value.parse::<isize>()) {
                ("version" | "index" | "guard", _) => return None,
                _ if value == "-" || value == "false" && key != "when" => return None,
                ("name", Ok(n)) => format!("name={}", self.names[n as usize]),
                ("constant", Ok(n)) => self.constants[n as usize].to_string(),
                ("child", Ok(n)) => self.children[n as usize].qualname.to_string(),
                ("to", Ok(n)) => format!("to={}", index as isize + 1 + n),
                _ => format!("{key}={value}"),
            })
        });
        format!("{mnemonic:<17}{}", operands.collect::<Vec<_>>().join(" ")).trim_end().to_owned()
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let list = |items: &[Self]| items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ");
        match self {
            Self::None => f.write_str("None"),
            Self::Ellipsis => f.write_str("..."),
            Self::Bool(b) => f.write_str(if *b { "True" } else { "False" }),
            Self::Int(n) => write!(f, "{n}"),
            Self::BigInt(n) => write!(f, "{n}"),
            Self::Float(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::Complex(0, imag) => write!(f, "{}j", f64::from_bits(*imag)),
            Self::Complex(real, imag) => write!(f, "({}{:+}j)", f64::from_bits(*real), f64::from_bits(*imag)),
            Self::Str(text) => write!(f, "{:?}", String::from_utf8_lossy(text)),
            Self::Name(name) => write!(f, "{name:?}"),
            Self::Bytes(bytes) => write!(f, "b\"{}\"", bytes.escape_ascii()),
            Self::Tuple(items) => write!(f, "({})", list(items)),
            Self::FrozenSet(items) => write!(f, "{{{}}}", list(items)),
        }
    }
}
