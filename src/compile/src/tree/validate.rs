//! The rules that every parsed tree keeps, and that one built by a program must be checked for.

use super::{Kind, Node, Quantity, Sort, Tree, Value};
use crate::Constant;

/// A rule that a tree breaks, by the exception that reports it.
#[derive(Debug)]
pub enum Invalid {
    Value(String),
    Type(String),
}

type Check = Result<(), Invalid>;

fn require(holds: bool, message: &str) -> Check {
    if holds { Ok(()) } else { Err(Invalid::Value(message.into())) }
}

/// Whether a node of `kind` needs at least one item in the list `field`.
fn must_have_items(kind: Kind, field: &str) -> bool {
    match field {
        "body" => kind.sort() != Sort::Mod,
        _ => matches!(field, "targets" | "items" | "cases" | "names"),
    }
}

impl Tree {
    /// Finds what the compiler could not make sense of.
    pub fn validate(&self) -> Check {
        // Each rule looks only at a node and those right inside it.
        self.nodes.iter().try_for_each(|node| {
            self.check_shape(node)?;
            self.check_fields(node)?;
            if node.kind.sort() == Sort::Pattern { self.check_pattern(node) } else { Ok(()) }
        })
    }

    fn count(&self, node: &Node, field: &str) -> usize {
        self.items(self.field(node, field)).len()
    }

    fn is_set(&self, node: &Node, field: &str) -> bool {
        !matches!(self.field(node, field), Value::None)
    }

    fn check_fields(&self, node: &Node) -> Check {
        for (field, value) in node.kind.fields().iter().zip(self.fields(node)) {
            let values = if let Value::List(..) = value { self.items(value) } else { std::slice::from_ref(value) };
            if values.is_empty() && must_have_items(node.kind, field.name) {
                return Err(Invalid::Value(format!("empty {} on {}", field.name, node.kind.name())));
            }
            let context = match (node.kind, field.name, self.fields(node).last()) {
                _ if field.sort != Sort::Expr => Kind::Load,
                (Kind::Delete, ..) => Kind::Del,
                (Kind::TypeAlias, "name", _) | (_, "target" | "targets" | "optional_vars", _) => Kind::Store,
                (Kind::List | Kind::Tuple | Kind::Starred, _, Some(&Value::Tag(context))) => context,
                _ => Kind::Load,
            };
            for value in values {
                match self.node(value) {
                    None if matches!(value, Value::None) && field.quantity == Quantity::List => {
                        let sort = if field.sort == Sort::Stmt {
                            "statement"
                        } else if field.sort == Sort::Expr {
                            "expression"
                        } else {
                            field.sort.name()
                        };
                        return Err(Invalid::Value(format!("None disallowed in {sort} list")));
                    }
                    None if let Value::Identifier(name) = value
                        && matches!(name.as_str(), "None" | "True" | "False")
                        && Self::binds_or_loads(node.kind) =>
                    {
                        return Err(Invalid::Value(format!("identifier field can't represent '{name}' constant")));
                    }
                    Some(inner) if inner.kind == Kind::MatchStar => {
                        require(node.kind == Kind::MatchSequence, "can't use MatchStar here")?;
                    }
                    Some(inner) if field.sort == Sort::Expr => self.check_context(inner, context)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    /// Whether the identifiers in a node of `kind` must not be those of constants.
    fn binds_or_loads(kind: Kind) -> bool {
        !matches!(kind, Kind::Attribute | Kind::Keyword | Kind::ImportFrom)
    }

    fn check_context(&self, expr: &Node, wanted: Kind) -> Check {
        Err(Invalid::Value(match self.fields(expr).last() {
            Some(&Value::Tag(found)) if found != wanted => {
                format!("expression must have {} context but has {} instead", wanted.name(), found.name())
            }
            Some(Value::Tag(_)) => return Ok(()),
            _ if wanted == Kind::Load => return Ok(()),
            _ => format!("expression which can't be assigned to in {} context", wanted.name()),
        }))
    }

    fn check_shape(&self, node: &Node) -> Check {
        let count = |field| self.count(node, field);
        let require_name = |field, message: &str| match self.kind(self.field(node, field)) {
            Some(Kind::Name) => Ok(()),
            _ => Err(Invalid::Type(message.into())),
        };
        match node.kind {
            Kind::AnnAssign if !matches!(self.field(node, "simple"), Value::Int(0)) => {
                require_name("target", "AnnAssign with simple non-Name target")
            }
            Kind::TypeAlias => require_name("name", "TypeAlias with non-Name name"),
            Kind::NamedExpr => require_name("target", "NamedExpr target must be a Name"),
            Kind::Raise => {
                require(self.is_set(node, "exc") || !self.is_set(node, "cause"), "Raise with cause but no exception")
            }
            Kind::Try | Kind::TryStar if count("handlers") == 0 && count("body") > 0 => {
                let name = node.kind.name();
                require(count("finalbody") > 0, &format!("{name} has neither except handlers nor finalbody"))?;
                require(count("orelse") == 0, &format!("{name} has orelse but no except handlers"))
            }
            Kind::ImportFrom => {
                require(!matches!(self.field(node, "level"), Value::Int(..0)), "Negative ImportFrom level")
            }
            Kind::BoolOp => require(count("values") > 1, "BoolOp with less than 2 values"),
            Kind::Dict => {
                require(count("keys") == count("values"), "Dict doesn't have the same number of keys as values")
            }
            Kind::ListComp | Kind::SetComp | Kind::DictComp | Kind::GeneratorExp => {
                require(count("generators") > 0, "comprehension with no generators")
            }
            Kind::Compare => {
                require(count("comparators") > 0, "Compare with no comparators")?;
                require(
                    count("comparators") == count("ops"),
                    "Compare has a different number of comparators and operands",
                )
            }
            Kind::FormattedValue | Kind::Interpolation => require(
                matches!(self.field(node, "conversion"), Value::Int(-1 | 0x61 | 0x72 | 0x73)),
                "conversion must be -1, or the code of 's', 'r' or 'a'",
            ),
            Kind::Arguments => {
                require(
                    count("defaults") <= count("posonlyargs") + count("args"),
                    "more positional defaults than args on arguments",
                )?;
                require(
                    count("kw_defaults") == count("kwonlyargs"),
                    "length of kwonlyargs is not the same as kw_defaults on arguments",
                )
            }
            _ => Ok(()),
        }
    }

    fn check_pattern(&self, node: &Node) -> Check {
        let count = |field| self.count(node, field);
        for field in ["name", "rest"] {
            require(
                !matches!(self.field(node, field), Value::Identifier(name) if name == "_"),
                "can't capture name '_' in patterns",
            )?;
        }
        let is_singleton = |constant: &Constant| matches!(constant, Constant::None | Constant::Bool(_));
        match (node.kind, self.fields(node)) {
            (Kind::MatchValue, [value]) => self.check_pattern_value(value),
            (Kind::MatchSingleton, [value]) => require(
                matches!(value, Value::Constant(constant) if is_singleton(constant)),
                "MatchSingleton can only contain None, True and False",
            ),
            (Kind::MatchMapping, [keys, ..]) => {
                require(
                    count("keys") == count("patterns"),
                    "MatchMapping doesn't have the same number of keys as patterns",
                )?;
                let mut keys = self.items(keys).iter().filter(|key| !self.constant(key).is_some_and(is_singleton));
                keys.try_for_each(|key| self.check_pattern_value(key))
            }
            (Kind::MatchClass, [class, ..]) => {
                require(
                    count("kwd_attrs") == count("kwd_patterns"),
                    "MatchClass doesn't have the same number of keyword attributes as patterns",
                )?;
                let inner =
                    |node: &&Node| self.node(self.field(node, "value")).filter(|_| node.kind == Kind::Attribute);
                let first = std::iter::successors(self.node(class), inner).last();
                require(
                    first.is_some_and(|first| first.kind == Kind::Name),
                    "MatchClass cls field can only contain Name or Attribute nodes.",
                )
            }
            (Kind::MatchAs, _) => require(
                self.is_set(node, "name") || !self.is_set(node, "pattern"),
                "MatchAs must specify a target name if a pattern is given",
            ),
            (Kind::MatchOr, _) => require(count("patterns") > 1, "MatchOr requires at least 2 patterns"),
            _ => Ok(()),
        }
    }

    fn check_pattern_value(&self, value: &Value) -> Check {
        use Constant::{BigInt, Bytes, Complex, Float, Int, Str};
        let unsigned = |value| match self.node(value).map(|node| self.fields(node)) {
            Some([Value::Tag(Kind::USub), operand]) => self.constant(operand),
            _ => self.constant(value),
        };
        if let Some(constant) = self.constant(value) {
            let is_literal = matches!(constant, Int(_) | BigInt(_) | Float(_) | Complex(..) | Str(_) | Bytes(_));
            return require(is_literal, "unexpected constant inside of a literal pattern");
        }
        let is_allowed = self.node(value).is_some_and(|node| match (node.kind, self.fields(node)) {
            (Kind::Attribute | Kind::JoinedStr | Kind::TemplateStr, _) => true,
            (Kind::UnaryOp, _) => matches!(unsigned(value), Some(Int(_) | BigInt(_) | Float(_) | Complex(..))),
            (Kind::BinOp, [real, Value::Tag(Kind::Add | Kind::Sub), imaginary]) => {
                matches!(
                    (unsigned(real), self.constant(imaginary)),
                    (Some(Int(_) | BigInt(_) | Float(_)), Some(Complex(..)))
                )
            }
            _ => false,
        });
        require(is_allowed, "patterns may only match literals and attribute lookups")
    }
}
