//! From rows to lines.

use tenure_runtime::prelude::*;

use super::ERROR;
use super::dialect::{Dialect, Quoting, Rules};

pub static WRITER: TypeSpec = TypeSpec::new::<Writer>("_csv.writer").doc("Writes rows to a file.").defs(&[&METHODS]);

layout! {
    /// `write` is the file's method, and `options` a [`Dialect`].
    pub struct Writer<'h> { refs: { write, options } }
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

    /// Appends a field, which may be `None` or the only one of its row.
    fn write(
        &self,
        text: Option<&Wtf8>,
        mut is_quoted: bool,
        is_alone: bool,
        terminator: &Wtf8,
        out: &mut Wtf8Buf,
    ) -> Result<(), &'static str> {
        let is_among_spaces = self.delimiter == ' ' && self.skips_space;
        if text.is_none_or(Wtf8::is_empty) && !is_quoted && (is_alone || is_among_spaces) {
            if self.quoting == Quoting::Never
                || text.is_none() && matches!(self.quoting, Quoting::Strings | Quoting::NotNull)
            {
                return Err(match is_among_spaces {
                    true => "empty field must be quoted if delimiter is a space and skipinitialspace is true",
                    false => "single empty field record must be quoted",
                });
            }
            is_quoted = true;
        }
        let (start, has_odd_terminator) = (out.len(), !matches!(terminator.as_bytes(), b"\r\n" | b"\n"));
        for point in text.unwrap_or_default().code_points() {
            let (is_quote, is_escape) = (Some(point) == self.quote, Some(point) == self.escape);
            let is_break =
                point == '\r' || point == '\n' || has_odd_terminator && terminator.contains_code_point(point);
            if is_quote || is_escape || is_break || point == self.delimiter {
                if self.quoting == Quoting::Never || is_escape || is_quote && !self.is_doubling {
                    out.push(self.escape.ok_or("need to escape, but no escapechar set")?);
                } else {
                    is_quoted = true;
                    out.extend(is_quote.then_some(point));
                }
            }
            out.push(point);
        }
        if let Some(quote) = self.quote.filter(|_| is_quoted) {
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
        let (mut values, mut out, mut is_first) = (vm.iterate(row)?, Wtf8Buf::with_capacity(128), true);
        let mut next = values.next(vm)?;
        while let Some(value) = next {
            out.extend((!is_first).then_some(rules.delimiter));
            let text = if value.is_none() || value.is::<Str>() { value.clone() } else { vm.str(&value)?.erase() };
            vm.reserve(out.len() + text.view::<Str>(vm).map_or(0, |text| text.as_bytes().len()))?;
            next = values.next(vm)?;
            let (text, is_alone) = (text.view(vm).map(Str::text), std::mem::take(&mut is_first) && next.is_none());
            let written =
                rules.write(text, rules.wants_quotes(vm, &value), is_alone, terminator.get(vm).text(), &mut out);
            written.map_err(|complaint| ERROR.raise(vm, complaint))?;
        }
        out.push_wtf8(terminator.get(vm).text());
        vm.call(&this.get(vm).write().root(vm), &[&*vm.new_str(out)?])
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
