//! Self-contained HTML pages. Every piece of text is escaped on its way in.

use std::fmt::Write;

use html_escape::encode_text;
use plotters::prelude::*;

const STYLE: &str = "body{font:15px/1.5 system-ui,sans-serif;color:#222;background:#fff;max-width:1120px;margin:2em auto;padding:0 1em}\
    table{border-collapse:collapse;margin:1em 0;font-variant-numeric:tabular-nums}\
    table:not(.prose){font-size:14px;white-space:nowrap}th,td{padding:.25em .55em;border-bottom:1px solid #ddd;text-align:right}\
    th:first-child,td:first-child,td[colspan],.prose td,.prose th{text-align:left}td[colspan]{color:#b00}\
    h2{margin-top:1.6em;overflow-wrap:anywhere}.lead{font-size:1.2em}\
    figure{display:inline-block;margin:.5em 1em .5em 0;width:530px;max-width:100%;vertical-align:top}figcaption{font-weight:600}\
    svg{max-width:100%;height:auto}.key{display:inline-block;margin-right:1em;font-size:.9em}";

/// Okabe and Ito's colours, which stay apart for colour-blind readers.
const COLOURS: [(u8, u8, u8); 7] =
    [(0, 114, 178), (213, 94, 0), (0, 158, 115), (204, 121, 167), (230, 159, 0), (86, 180, 233), (0, 0, 0)];

#[derive(Clone, Copy)]
pub struct Axis<'a> {
    /// With the unit.
    pub title: &'a str,
    pub is_logarithmic: bool,
}

impl<'a> Axis<'a> {
    pub fn linear(title: &'a str) -> Self {
        Self { title, is_logarithmic: false }
    }

    pub fn logarithmic(title: &'a str) -> Self {
        Self { title, is_logarithmic: true }
    }

    fn place(self, value: f64) -> f64 {
        if self.is_logarithmic { value.max(1e-4).log10() } else { value }
    }

    fn range(self, places: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
        let (low, high) = places.fold((f64::MAX, f64::MIN), |(low, high), place| (low.min(place), high.max(place)));
        if self.is_logarithmic { low.floor()..high.floor() + 1.0 } else { 0.0..high.max(1e-9) * 1.05 }
    }

    /// A logarithmic axis has its labels at the powers of ten.
    fn label(self, place: f64) -> String {
        let value = if self.is_logarithmic { 10_f64.powf(place) } else { place };
        match self.is_logarithmic && place.fract().abs() > 1e-6 {
            true => String::new(),
            false => format!("{value:.4}").trim_end_matches('0').trim_end_matches('.').into(),
        }
    }
}

/// A line of a chart: its name and its points.
pub type Series = (String, Vec<(f64, f64)>);

pub struct Page(String);

impl Page {
    pub fn new(title: &str, lead: &str) -> Self {
        let (title, lead) = (encode_text(title), encode_text(lead));
        Self(format!(
            "<!DOCTYPE html><html lang=\"en\"><meta charset=\"utf-8\"><meta name=\"viewport\" content=\"width=device-width\">\
             <title>{title}</title><style>{STYLE}</style><h1>{title}</h1><p class=\"lead\">{lead}</p>"
        ))
    }

    pub fn heading(&mut self, text: &str) {
        _ = writeln!(self.0, "<h2>{}</h2>", encode_text(text));
    }

    pub fn paragraph(&mut self, text: &str) {
        _ = writeln!(self.0, "<p>{}</p>", encode_text(text));
    }

    /// The first row is the heading. A cell that starts with `!` marks a fault, and fills its row.
    pub fn table(&mut self, rows: &[Vec<String>], is_prose: bool) {
        self.0 += if is_prose { "<table class=\"prose\">" } else { "<table>" };
        for (index, row) in rows.iter().enumerate() {
            self.0 += "<tr>";
            for cell in row {
                let tag = if index == 0 { "th" } else { "td" };
                let span = if cell.starts_with("! ") { " colspan=\"20\"" } else { "" };
                _ = write!(self.0, "<{tag}{span}>{}</{tag}>", encode_text(cell));
            }
            self.0 += "</tr>\n";
        }
        self.0 += "</table>";
    }

    /// Draws nothing if there is no point to draw.
    pub fn chart(&mut self, title: &str, x: Axis<'_>, y: Axis<'_>, series: &[Series]) {
        let Some(Ok(svg)) = series.iter().any(|(_, points)| !points.is_empty()).then(|| draw(x, y, series)) else {
            return;
        };
        _ = write!(self.0, "<figure><figcaption>{}</figcaption>{svg}", encode_text(title));
        for ((name, _), (red, green, blue)) in series.iter().zip(COLOURS.iter().cycle()) {
            _ = write!(
                self.0,
                "<span class=\"key\"><b style=\"color:rgb({red},{green},{blue})\">&#9632;</b> {}</span>",
                encode_text(name)
            );
        }
        self.0 += "</figure>\n";
    }

    pub fn finish(self) -> String {
        self.0 + "</html>\n"
    }
}

fn draw(x: Axis<'_>, y: Axis<'_>, series: &[Series]) -> Result<String, Box<dyn std::error::Error>> {
    let placed = |points: &[(f64, f64)]| {
        points
            .iter()
            .map(|&(a, b)| (x.place(a), y.place(b)))
            .filter(|(a, b)| a.is_finite() && b.is_finite())
            .collect::<Vec<_>>()
    };
    let all: Vec<_> = series.iter().flat_map(|(_, points)| placed(points)).collect();
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (530, 280)).into_drawing_area();
        let (across, up) = (x.range(all.iter().map(|point| point.0)), y.range(all.iter().map(|point| point.1)));
        let mut chart = ChartBuilder::on(&area)
            .margin(12)
            .margin_right(24)
            .x_label_area_size(42)
            .y_label_area_size(62)
            .build_cartesian_2d(across, up)?;
        let (x_label, y_label) = (|place: &f64| x.label(*place), |place: &f64| y.label(*place));
        let mut mesh = chart.configure_mesh();
        mesh.max_light_lines(0)
            .bold_line_style(BLACK.mix(0.08))
            .label_style(("sans-serif", 15))
            .x_labels(9)
            .y_labels(8);
        mesh.x_desc(x.title).y_desc(y.title).x_label_formatter(&x_label).y_label_formatter(&y_label).draw()?;
        for ((_, points), &(red, green, blue)) in series.iter().zip(COLOURS.iter().cycle()) {
            let line = LineSeries::new(placed(points), RGBColor(red, green, blue).filled().stroke_width(2));
            chart.draw_series(line.point_size(if points.len() <= 12 { 3 } else { 0 }))?;
        }
        area.present()?;
    }
    Ok(svg)
}
