//! Self-contained HTML pages. Every piece of text is escaped on its way in.

mod chart;
mod flame;
mod palette;

use std::fmt::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use html_escape::encode_text;

use crate::publish::Section;
use crate::{elide, is_figure};
pub use chart::{Axis, Bar, Key, MAX_NAME, Point, Series, Span};
pub use flame::Frame;
use palette::Palette;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:1140px;margin:2em auto;padding:0 1em}\
    h1,h2,h3,p{overflow-wrap:anywhere}h1{margin-bottom:0}h2{margin:1.4em 0 .5em}h3{margin:1.2em 0 0;font-size:1em}.lead{font-size:1.15em}\
    .table{overflow-x:auto;margin:.6em 0}table{border-collapse:collapse;font-size:13.5px;font-variant-numeric:tabular-nums}\
    th,td{padding:.25em .5em;border-bottom:1px solid #ddd;text-align:left;vertical-align:baseline}th{vertical-align:bottom}\
    .figure{text-align:right}td.figure{white-space:nowrap}.long{overflow-wrap:anywhere;min-width:11em}\
    .short{white-space:nowrap}td[colspan]{color:#b00}\
    figure{display:inline-block;margin:.5em 0;max-width:100%;vertical-align:top}figcaption{font-weight:600}\
    figcaption a{font-weight:400;font-size:.85em;margin-left:.6em}svg{display:block;max-width:100%;height:auto}\
    @media print{figcaption a{display:none}figure{break-inside:avoid}}";

/// A cell of more characters than this may be broken anywhere, so that it pushes no column off the page.
const LONG_CELL: usize = 24;
/// More lines than this are drawn in several charts, by family.
const MAX_LINES: usize = 8;

pub struct Page {
    html: String,
    palette: Palette,
    /// How many charts it has.
    figures: usize,
}

impl Page {
    pub fn new(title: &str, lead: &str) -> Self {
        let (title, lead) = (encode_text(title), encode_text(lead));
        let html = format!(
            "<!DOCTYPE html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
             <title>{title}</title><style>{STYLE}</style><h1>{title}</h1><p class=\"lead\">{lead}</p>"
        );
        Self { html, palette: Palette::default(), figures: 0 }
    }

    pub fn heading(&mut self, text: &str) {
        _ = writeln!(self.html, "<h2>{}</h2>", encode_text(text));
    }

    pub fn paragraph(&mut self, text: &str) {
        _ = writeln!(self.html, "<p>{}</p>", encode_text(text));
    }

    pub fn section(&mut self, Section { title, rows, remarks }: &Section) {
        if !title.is_empty() {
            _ = writeln!(self.html, "<h3>{}</h3>", encode_text(title));
        }
        if rows.len() > 1 {
            self.table(rows)
        } else {
            self.paragraph("None.")
        }
        remarks.iter().for_each(|remark| self.paragraph(remark));
    }

    /// The first row is the heading. A cell that starts with `!` marks a fault, and fills its row.
    pub fn table(&mut self, rows: &[Vec<String>]) {
        let has_figures = |column: usize| {
            let mut cells =
                rows.iter().skip(1).filter_map(|row| row.get(column)).filter(|cell| !cell.starts_with("! "));
            column > 0
                && cells.all(|cell| is_figure(cell) && cell.len() < 2 * LONG_CELL && cell.matches(", ").count() < 2)
        };
        let are_figures: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(has_figures).collect();
        self.html += "<div class=\"table\"><table>";
        for (index, row) in rows.iter().enumerate() {
            self.html += "<tr>";
            for (cell, &is_figure) in row.iter().zip(&are_figures) {
                let tag = if index == 0 { "th" } else { "td" };
                let attributes = match cell.chars().count() {
                    _ if cell.starts_with("! ") => "colspan=\"20\" class=\"long\"",
                    _ if is_figure => "class=\"figure\"",
                    ..=LONG_CELL => "class=\"short\"",
                    _ => "class=\"long\"",
                };
                _ = write!(self.html, "<{tag} {attributes}>{}</{tag}>", encode_text(cell));
            }
            self.html += "</tr>\n";
        }
        self.html += "</table></div>";
    }

    /// One chart of all the `series`, unless none has a point.
    pub fn scatter(&mut self, title: &str, x: Axis<'_>, y: Axis<'_>, series: &[Series]) {
        self.plot(title, x, y, series, &Vec::from_iter(series));
    }

    /// As [`scatter`](Self::scatter), but many `series` are spread over charts with the same axes.
    pub fn lines(&mut self, title: &str, x: Axis<'_>, y: Axis<'_>, series: &[Series]) {
        let mut drawn: Vec<_> = series.iter().filter(|each| !each.points.is_empty()).collect();
        if drawn.len() <= MAX_LINES {
            return self.plot(title, x, y, series, &drawn);
        }
        drawn.sort_by_key(|each| series.iter().position(|first| first.key.family == each.key.family));
        let mut panels: Vec<Vec<&Series>> = Vec::new();
        for part in drawn.chunk_by(|a, b| a.key.family == b.key.family).flat_map(|family| family.chunks(MAX_LINES)) {
            match panels.last_mut().filter(|panel| panel.len() + part.len() <= MAX_LINES) {
                Some(panel) => panel.extend(part),
                None => panels.push(part.into()),
            }
        }
        for (index, panel) in panels.iter().enumerate() {
            self.plot(&format!("{title} ({} of {})", index + 1, panels.len()), x, y, series, panel);
        }
    }

    /// Draws `shown`, on axes that have room for `all`.
    fn plot(&mut self, title: &str, x: Axis<'_>, y: Axis<'_>, all: &[Series], shown: &[&Series]) {
        if shown.iter().any(|each| !each.points.is_empty())
            && let Ok(svg) = chart::plot(&mut self.palette, x, y, all, shown)
        {
            self.figure(title, &svg);
        }
    }

    /// Horizontal `bars`, if there are any. Each is a stack of the `parts`, or one length if there are none.
    pub fn bars(&mut self, title: &str, axis: Axis<'_>, parts: &[&str], bars: &[Bar]) {
        if let Some(Ok(svg)) = (!bars.is_empty()).then(|| chart::bars(&mut self.palette, axis, parts, bars)) {
            self.figure(title, &svg);
        }
    }

    /// A flame graph of `frames`, which are in the order of a walk from the top.
    pub fn flame_graph(&mut self, title: &str, frames: &[Frame]) {
        if !frames.is_empty() {
            self.figure(title, &flame::draw(frames));
        }
    }

    /// The link holds the chart itself, so that saving it takes no script.
    fn figure(&mut self, title: &str, svg: &str) {
        self.figures += 1;
        let words: Vec<_> = title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let name = format!("{}-{}.svg", self.figures, words.join("-").to_lowercase());
        let (title, data) = (elide(title, 80), BASE64_STANDARD.encode(svg));
        _ = writeln!(
            self.html,
            "<figure><figcaption>{}<a download=\"{name}\" href=\"data:image/svg+xml;base64,{data}\">Save as SVG</a>\
             </figcaption>{svg}</figure>",
            encode_text(&title)
        );
    }

    pub fn finish(self) -> String {
        self.html + "</html>\n"
    }
}
