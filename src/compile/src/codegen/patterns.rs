//! `match`. A pattern works in temporaries, and names are bound only once it has matched whole.

use foldhash::HashSet;
use ruff_python_ast::{self as ast, Pattern, Singleton};
use ruff_text_size::Ranged;

use super::Unit;
use super::annotations::source_of;
use super::builder::Label;
use crate::{Comparison, Constant, Intrinsic, Op, Reg, Src};

/// The names that a pattern captures, and the temporaries that hold their values.
type Captures<'a> = Vec<(&'a str, Reg)>;

/// Whether `value`, which the parser has taken for a literal or a dotted name, is one.
fn is_matchable(value: &ast::Expr) -> bool {
    match value {
        ast::Expr::BinOp(sum) => matches!(sum.op, ast::Operator::Add | ast::Operator::Sub),
        _ => !value.is_f_string_expr() && !value.is_t_string_expr(),
    }
}

/// The same constant for all numbers that are equal.
fn by_value(constant: Constant) -> Constant {
    let number = |real: f64, imag: f64| Constant::Complex((real + 0.0).to_bits(), (imag + 0.0).to_bits());
    match constant {
        Constant::Bool(truth) => number(truth.into(), 0.0),
        Constant::Int(n) if n.unsigned_abs() <= 1 << f64::MANTISSA_DIGITS => number(n as f64, 0.0),
        Constant::Float(bits) => number(f64::from_bits(bits), 0.0),
        Constant::Complex(real, imag) => number(f64::from_bits(real), f64::from_bits(imag)),
        other => other,
    }
}

impl<'a> Unit<'a> {
    pub(super) fn match_statement(&mut self, stmt: &'a ast::StmtMatch) {
        let (subject, end) = (self.in_temp(&stmt.subject), self.label());
        for (index, case) in stmt.cases.iter().enumerate() {
            let (failed, first) = (self.label(), self.top);
            self.range = case.pattern.range();
            self.mark_line();
            if case.guard.is_none() && index + 1 < stmt.cases.len() {
                self.check_refutable(&case.pattern);
            }
            let mut captures = Captures::new();
            self.pattern(&case.pattern, subject, failed, &mut captures);
            captures.into_iter().for_each(|(name, value)| self.store_name(name, value.read()));
            case.guard.iter().for_each(|guard| self.branch(guard, false, failed));
            let last = std::mem::replace(&mut self.top, first);
            (subject.0..last.0).for_each(|n| self.emit_artificial(Op::Clear { reg: Reg(n) }));
            self.body(&case.body);
            self.jump(end);
            self.bind(failed);
            (first.0..last.0).for_each(|n| self.emit_artificial(Op::Clear { reg: Reg(n) }));
        }
        self.emit_artificial(Op::Clear { reg: subject });
        self.bind(end);
    }

    /// Fails if `pattern`, which others follow, matches everything.
    fn check_refutable(&mut self, pattern: &Pattern) {
        let Some(found) = pattern.irrefutable_pattern() else { return };
        let culprit = match found.kind {
            ast::IrrefutablePatternKind::Name(name) => format!("name capture '{name}'"),
            ast::IrrefutablePatternKind::Wildcard => "wildcard".into(),
        };
        self.at(found.range, |this| this.fail(format!("{culprit} makes remaining patterns unreachable")));
    }

    /// Jumps to `failed` unless `subject` matches. The caller frees the temporaries that it allocates.
    fn pattern(&mut self, pattern: &'a Pattern, subject: Reg, failed: Label, captures: &mut Captures<'a>) {
        let (a, outer) = (subject.read(), std::mem::replace(&mut self.range, pattern.range()));
        match pattern {
            Pattern::MatchValue(value) if !is_matchable(&value.value) => {
                self.fail("patterns may only match literals and attribute lookups");
            }
            Pattern::MatchValue(value) => self.scoped(|this| {
                let (b, to) = (this.operand(&value.value), this.jump_target(failed));
                this.emit(Op::JumpIfCompare { when: false, op: Comparison::Eq, a, b, to });
            }),
            Pattern::MatchSingleton(singleton) => self.scoped(|this| {
                let is_true = singleton.value == Singleton::True;
                let b = this.constant_in_temp(if singleton.value == Singleton::None {
                    Constant::None
                } else {
                    Constant::Bool(is_true)
                });
                let to = this.jump_target(failed);
                this.emit(Op::JumpIfIs { when: false, a, b, to });
            }),
            Pattern::MatchAs(named) => {
                named.pattern.iter().for_each(|pattern| self.pattern(pattern, subject, failed, captures));
                self.note_capture(named.name.as_deref(), subject, captures);
            }
            Pattern::MatchStar(star) => self.note_capture(star.name.as_deref(), subject, captures),
            Pattern::MatchOr(or) => self.alternatives(&or.patterns, subject, failed, captures),
            Pattern::MatchSequence(sequence) => self.sequence_pattern(&sequence.patterns, subject, failed, captures),
            Pattern::MatchMapping(mapping) => {
                self.check_keys(&mapping.keys);
                let keys = self.temp();
                self.scoped(|this| this.tuple(&mapping.keys, keys));
                let values = self.intrinsic_in_temp(Intrinsic::MatchMapping, &[a, keys.read()]).reg();
                self.subpatterns(values, mapping.patterns.iter().collect(), failed, captures);
                if let Some(name) = &mapping.rest {
                    let rest = self.intrinsic_in_temp(Intrinsic::MappingRest, &[a, keys.read()]).reg();
                    self.note_capture(Some(name), rest, captures);
                }
            }
            Pattern::MatchClass(class)
                if class.arguments.patterns.is_empty() && class.arguments.keywords.is_empty() =>
            {
                self.scoped(|this| {
                    let operands = [a, this.operand(&class.cls)];
                    let verdict = this.intrinsic_in_temp(Intrinsic::MatchClass, &operands);
                    this.jump_if_none(verdict, failed);
                });
            }
            Pattern::MatchClass(class) => {
                let ast::PatternArguments { patterns, keywords, .. } = &class.arguments;
                let mut seen = HashSet::default();
                if let Some(keyword) = keywords.iter().find(|keyword| !seen.insert(&keyword.attr.id)) {
                    self.fail(format!("attribute name repeated in class pattern: {}", keyword.attr));
                }
                let names = keywords.iter().map(|keyword| Constant::Name(keyword.attr.as_str().into()));
                let shape =
                    Constant::Tuple(std::iter::once(Constant::Int(patterns.len() as i64)).chain(names).collect());
                let operands = [a, self.operand(&class.cls), self.constant_in_temp(shape)];
                let values = self.intrinsic_in_temp(Intrinsic::MatchClass, &operands).reg();
                self.subpatterns(
                    values,
                    patterns.iter().chain(keywords.iter().map(|keyword| &keyword.pattern)).collect(),
                    failed,
                    captures,
                );
            }
        }
        self.range = outer;
    }

    fn check_keys(&self, keys: &[ast::Expr]) {
        let mut seen = HashSet::default();
        for key in keys {
            if !is_matchable(key) {
                self.fail("mapping pattern keys may only match literals and attribute lookups");
            }
            if self.fold(key).is_some_and(|constant| !seen.insert(by_value(constant))) {
                self.fail(format!("mapping pattern checks duplicate key ({})", source_of(key)));
            }
        }
    }

    fn note_capture(&mut self, name: Option<&'a str>, value: Reg, captures: &mut Captures<'a>) {
        let Some(name) = name else { return };
        if captures.iter().any(|(captured, _)| *captured == name) {
            self.fail(format!("multiple assignments to name '{name}' in pattern"));
        }
        captures.push((name, value));
    }

    /// Matches the items of the tuple `values`, which is `None` if the match has already failed.
    fn subpatterns(&mut self, values: Reg, patterns: Vec<&'a Pattern>, failed: Label, captures: &mut Captures<'a>) {
        self.jump_if_none(values.read(), failed);
        let (first, count) = (self.temps(patterns.len()), patterns.len() as u16);
        self.emit(Op::Unpack { first, count, src: values.take() });
        patterns
            .into_iter()
            .zip(0..count)
            .for_each(|(pattern, n)| self.pattern(pattern, first.plus(n), failed, captures));
    }

    fn sequence_pattern(&mut self, patterns: &'a [Pattern], subject: Reg, failed: Label, captures: &mut Captures<'a>) {
        let (count, star) = (patterns.len() as u16, patterns.iter().position(Pattern::is_match_star));
        if patterns.iter().filter(|pattern| pattern.is_match_star()).count() > 1 {
            self.fail("multiple starred names in sequence pattern");
        }
        let is_ignored = |pattern: &Pattern| match pattern {
            Pattern::MatchStar(star) => star.name.is_none(),
            Pattern::MatchAs(named) => named.name.is_none() && named.pattern.is_none(),
            _ => false,
        };
        let takes_any = matches!(patterns, [only] if only.is_match_star());
        let any_length = if takes_any { self.constant_in_temp(Constant::Bool(true)) } else { Src::ABSENT };
        let (a, to) = (
            self.intrinsic_in_temp(Intrinsic::SequenceLength, &[subject.read(), any_length]),
            self.jump_target(failed),
        );
        let (op, b) =
            if star.is_some() { (Comparison::Ge, i32::from(count) - 1) } else { (Comparison::Eq, count.into()) };
        self.emit(Op::JumpIfCompareInt { when: false, op, a, b, to });
        // For `*_`, index the items around the star and skip those under it, of which there may be very many.
        if let Some(star) = star.filter(|&star| is_ignored(&patterns[star])) {
            for (index, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| !is_ignored(pattern)) {
                let dst = self.temp();
                if index < star {
                    self.load_constant(dst, Constant::Int(index as i64));
                } else {
                    self.intrinsic(Intrinsic::SequenceLength, dst, &[subject.read()]);
                    self.emit(Op::SubInt { in_place: false, dst, a: dst.take(), b: (patterns.len() - index) as i32 });
                }
                self.emit(Op::GetItem { dst, obj: subject.read(), key: dst.take() });
                self.pattern(pattern, dst, failed, captures);
            }
            return;
        }
        if patterns.iter().all(is_ignored) {
            return;
        }
        let (first, src) = (self.temps(patterns.len()), subject.read());
        self.emit(match star.map(|star| star as u16) {
            Some(before) => Op::UnpackStar { first, before, after: count - before - 1, src },
            None => Op::Unpack { first, count, src },
        });
        patterns.iter().zip(0..count).for_each(|(pattern, n)| self.pattern(pattern, first.plus(n), failed, captures));
    }

    /// Every alternative leaves its captures in the same new temporaries.
    fn alternatives(&mut self, patterns: &'a [Pattern], subject: Reg, failed: Label, captures: &mut Captures<'a>) {
        let (matched, mut shared) = (self.label(), None::<Captures<'a>>);
        patterns.iter().rev().skip(1).for_each(|pattern| self.check_refutable(pattern));
        for pattern in patterns {
            let (next, mut own) = (self.label(), Captures::new());
            self.pattern(pattern, subject, next, &mut own);
            let shared = shared.get_or_insert_with(|| own.iter().map(|&(name, _)| (name, self.temp())).collect());
            for &(name, dst) in shared.iter() {
                match own.iter().find(|(own, _)| *own == name) {
                    Some((_, value)) if own.len() == shared.len() => self.move_to(dst, value.read()),
                    _ => self.fail("alternative patterns bind different names"),
                }
            }
            if shared.is_empty() && !own.is_empty() {
                self.fail("alternative patterns bind different names");
            }
            self.jump(matched);
            self.bind(next);
        }
        self.jump(failed);
        self.bind(matched);
        shared.into_iter().flatten().for_each(|(name, value)| self.note_capture(Some(name), value, captures));
    }
}
