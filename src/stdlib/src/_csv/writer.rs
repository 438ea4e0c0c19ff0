//! From rows to lines.

use tenure_runtime::prelude::*;

use super::ERROR;
use super::dialect::{Dialect, Quoting, Rules, Specials};

pub static WRITER: TypeSpec = TypeSpec::new::<Writer>("_csv.writer").doc("Writes rows to a file.").defs(&[&METHODS]);

layout! {
    /// `write` is the file's method, and `options` a [`Dialect`].
    pub struct Writer<'h> { refs: { write, options } }
}

/// A line in the making.
struct Line {
    rules: Rules,
    specials: Specials,
    text: Wtf8Buf,
}

impl Rules {
    fn wants_quotes<'h>(&self, vm: &Vm<'h>, value: &Obj<'h>) -> bool {
        let is_number =
            || [TypeSlot::Index, TypeSlot::Int, TypeSlot::Float].iter().any(|&slot| vm.slot(value, slot).is_some());
        match self.quoting {
            Quoting::Minimal | Quoting::Never => false,
            Quoting::All => true,
            Quoting::NonNumeric => !is_number() && !vm.is_a(value, Builtin::Complex),
            Quoting::Strings => value.is::<Str>(),
            Quoting::NotNull => !value.is_none(),
        }
    }
}

impl Line {
    /// Appends a field, which may be `None` or the only one of its row.
    fn write(
        &mut self,
        text: Option<&Wtf8>,
        mut is_quoted: bool,
        is_alone: bool,
        terminator: &Wtf8,
    ) -> Result<(), &'static str> {
        let (rules, out) = (&self.rules, &mut self.text);
        let is_among_spaces = rules.delimiter == ' ' && rules.skips_space;
        if text.is_none_or(Wtf8::is_empty) && !is_quoted && (is_alone || is_among_spaces) {
            if rules.quoting == Quoting::Never
                || text.is_none() && matches!(rules.quoting, Quoting::Strings | Quoting::NotNull)
            {
                return Err(match is_among_spaces {
                    true => "empty field must be quoted if delimiter is a space and skipinitialspace is true",
                    false => "single empty field record must be quoted",
                });
            }
            is_quoted = true;
        }
        let (start, text) = (out.len(), text.unwrap_or_default());
        let plain = self.specials.plain_length(text.as_bytes());
        out.push_wtf8(&text[..plain]);
        for point in text[plain..].code_points() {
            let (is_quote, is_escape) = (Some(point) == rules.quote, Some(point) == rules.escape);
            let is_break = point == '\r' || point == '\n' || terminator.contains_code_point(point);
            if is_quote || is_escape || is_break || point == rules.delimiter {
                if rules.quoting == Quoting::Never || is_escape || is_quote && !rules.is_doubling {
                    out.push(rules.escape.ok_or("need to escape, but no escapechar set")?);
                } else {
                    is_quoted = true;
                    out.extend(is_quote.then_some(point));
                }
            }
            out.push(point);
        }
        if let Some(quote) = rules.quote.filter(|_| is_quoted) {
            out.insert(start, quote);
            out.push(quote);
        }
        Ok(())
    }
}

#[natives(METHODS)]
impl<'h> Writer<'h> {
    /// Writes one row, and returns what the file's write() does.
    fn writerow(vm: &mut Vm<'h>, this: &Obj<'h, Self>, row: &Obj<'h>) -> Res<'h> {
        if !vm.is_iterable(row) {
            return Err(ERROR.raise(vm, format!("iterable expected, not {}", vm.type_name(row))));
        }
        let dialect = this.get(vm).options().expect::<Dialect>();
        let (rules, terminator) = (dialect.rules(), dialect.terminator().expect::<Str>().root(vm));
        let specials = rules.specials().with(terminator.get(vm).text().code_points());
        let mut line = Line { rules, specials, text: Wtf8Buf::with_capacity(128) };
        let (mut values, mut is_first) = (vm.iterate(row)?, true);
        let mut next = values.next(vm)?;
        while let Some(value) = next {
            line.text.extend((!is_first).then_some(rules.delimiter));
            let text = if value.is_none() || value.is::<Str>() { value.clone() } else { vm.str(&value)?.erase() };
            vm.reserve(line.text.len() + text.view::<Str>(vm).map_or(0, |text| text.as_bytes().len()))?;
            next = values.next(vm)?;
            let (text, is_alone) = (text.view(vm).map(Str::text), std::mem::take(&mut is_first) && next.is_none());
            let written = line.write(text, rules.wants_quotes(vm, &value), is_alone, terminator.get(vm).text());
            written.map_err(|complaint| ERROR.raise(vm, complaint))?;
        }
        line.text.push_wtf8(terminator.get(vm).text());
        vm.call(&this.get(vm).write().root(vm), &[&*vm.new_str(line.text)?])
    }

    /// Writes each of the rows.
    fn writerows(vm: &mut Vm<'h>, this: &Obj<'h, Self>, rows: &Obj<'h>) -> Res<'h, ()> {
        vm.for_each(rows, |vm, row| Self::writerow(vm, this, &row).map(drop))
    }

    #[getter]
    fn dialect(&self, _vm: &Vm<'h>) -> Field<'_, 'h> {
        self.options()
    }
}
