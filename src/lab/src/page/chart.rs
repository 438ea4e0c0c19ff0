//! Charts as SVG that stands alone, with its legend inside.

use std::f64::consts::TAU;
use std::ops::Range;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::Palette;
use crate::elide;

const WIDTH: i32 = 560;
const PLOT_HEIGHT: i32 = 290;
/// A plot is taller by this for each series past so many.
const CROWD: (usize, i32) = (6, 24);
/// Of a line of a legend, or a bar.
const ROW_HEIGHT: i32 = 19;
const FONT: (&str, u32) = ("sans-serif", 15);
/// About the width of a character in that font, in which a name is cut to so many.
const CHARACTER_WIDTH: f64 = 6.8;
pub const MAX_NAME: usize = 36;
/// A line has at most so many markers.
const MARKERS: usize = 8;

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A figure, with its confidence interval if it has one.
#[derive(Clone, Copy)]
pub struct Span {
    pub value: f64,
    pub interval: Option<(f64, f64)>,
}

impl Span {
    pub fn exact(value: f64) -> Self {
        Self { value, interval: None }
    }

    pub fn scaled(self, factor: f64) -> Self {
        Self { value: self.value * factor, interval: self.interval.map(|(low, high)| (low * factor, high * factor)) }
    }
}

#[derive(Clone, Copy)]
pub struct Point {
    pub x: Span,
    pub y: Span,
}

/// What a line or a bar stands for. Those of one `family` have one colour, and differ in their markers.
#[derive(Clone, PartialEq)]
pub struct Key {
    pub name: String,
    pub family: String,
}

impl Key {
    /// One that is a family of its own.
    pub fn alone(name: &str) -> Self {
        Self { name: name.into(), family: name.into() }
    }
}

pub struct Series {
    pub key: Key,
    pub points: Vec<Point>,
}

impl Series {
    pub fn exact(key: Key, points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        Self { key, points: points.into_iter().map(|(x, y)| Point { x: Span::exact(x), y: Span::exact(y) }).collect() }
    }
}

pub struct Bar {
    pub key: Key,
    pub lengths: Vec<f64>,
    /// That of the whole length.
    pub interval: Option<(f64, f64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Scale {
    FromZero,
    Fitted,
    Logarithmic,
}

#[derive(Clone, Copy)]
pub struct Axis<'a> {
    /// With the unit.
    title: &'a str,
    scale: Scale,
}

impl<'a> Axis<'a> {
    pub fn linear(title: &'a str) -> Self {
        Self { title, scale: Scale::FromZero }
    }

    /// A linear one that need not start at zero.
    pub fn fitted(title: &'a str) -> Self {
        Self { title, scale: Scale::Fitted }
    }

    pub fn logarithmic(title: &'a str) -> Self {
        Self { title, scale: Scale::Logarithmic }
    }

    fn place(self, value: f64) -> f64 {
        if self.scale == Scale::Logarithmic { value.max(1e-4).log10() } else { value }
    }

    /// An interval from few runs may be huge. It runs off the chart rather than squeeze all the values together.
    fn range(self, spans: impl Iterator<Item = Span>) -> Range<f64> {
        let ends = spans.flat_map(|Span { value, interval }| {
            let (low, high) = interval.unwrap_or((value, value));
            [low.max(value / 1.5), high.min(value * 1.5)].map(|end| self.place(end))
        });
        let finite = ends.filter(|end| end.is_finite());
        let (low, high) = finite
            .fold(None, |range: Option<(f64, f64)>, end| {
                Some(range.map_or((end, end), |(low, high)| (low.min(end), high.max(end))))
            })
            .unwrap_or_default();
        let margin = ((high - low) * 0.08).max(high * 0.01).max(1e-9);
        match self.scale {
            Scale::FromZero => 0.0..high.max(1e-9) * 1.05,
            Scale::Fitted => (low - margin).max(0.0)..high + margin,
            Scale::Logarithmic => low.floor()..high.ceil().max(low.floor() + 1.0),
        }
    }

    /// A logarithmic axis has its labels at the powers of ten.
    fn label(self, place: f64) -> String {
        let value = match self.scale {
            Scale::Logarithmic if (place - place.round()).abs() > 1e-6 => return String::new(),
            Scale::Logarithmic => 10_f64.powf(place),
            _ => place,
        };
        format!("{value:.4}").trim_end_matches('0').trim_end_matches('.').into()
    }
}

/// A colour and a marker.
#[derive(Clone, Copy)]
struct Look {
    colour: RGBColor,
    variant: usize,
}

impl Look {
    fn mark(self, area: &Area<'_>, (x, y): (i32, i32)) -> Drawn {
        // The corners of a shape, the part of a turn to its first, and how far every second one is drawn in.
        const SHAPES: [(u32, f64, f64); 8] = [
            (12, 0.0, 1.0),
            (3, 0.0, 1.0),
            (4, 0.125, 1.0),
            (4, 0.0, 1.0),
            (3, 0.5, 1.0),
            (8, 0.125, 0.45),
            (3, 0.25, 1.0),
            (3, 0.75, 1.0),
        ];
        let ((corners, turn, notch), is_hollow) = (SHAPES[self.variant / 2 % SHAPES.len()], self.variant % 2 == 1);
        let corner = |index: u32| {
            let angle = (turn + f64::from(index) / f64::from(corners)) * TAU;
            let radius = if corners == 12 { 4.4 } else { 5.6 } * if index % 2 == 1 { notch } else { 1.0 };
            (x + (radius * angle.sin()).round() as i32, y - (radius * angle.cos()).round() as i32)
        };
        let outline: Vec<_> = (0..=corners).map(corner).collect();
        area.draw(&Polygon::new(outline.clone(), if is_hollow { WHITE } else { self.colour }.filled()))?;
        Ok(area.draw(&PathElement::new(outline, self.colour))?)
    }
}

fn write(area: &Area<'_>, text: &str, at: (i32, i32), anchor: HPos) -> Drawn {
    Ok(area.draw_text(&elide(text, MAX_NAME), &TextStyle::from(FONT).pos(Pos::new(anchor, VPos::Center)), at)?)
}

/// The width that the longest of `names` takes.
fn width_of<'n>(names: impl Iterator<Item = &'n str>) -> i32 {
    (names.map(|name| name.chars().count().min(MAX_NAME)).max().unwrap_or(0) as f64 * CHARACTER_WIDTH) as i32
}

/// Where each entry of a legend starts, in columns from `top`; and where the legend ends.
fn lay_out_legend(names: &[&str], top: i32) -> (Vec<(i32, i32)>, i32) {
    let width = width_of(names.iter().copied()) + 26;
    let columns = ((WIDTH - 16) / width).max(1);
    let place = |index: i32| (20 + index % columns * width, top + index / columns * ROW_HEIGHT + ROW_HEIGHT / 2);
    let count = names.len() as i32;
    ((0..count).map(place).collect(), top + (count + columns - 1) / columns * ROW_HEIGHT + 4)
}

fn error_bar(area: &Area<'_>, ends: [(i32, i32); 2], colour: RGBColor) -> Drawn {
    let (across, up) = if ends[0].1 == ends[1].1 { (0, 3) } else { (3, 0) };
    let cap = |(x, y): (i32, i32)| [(x - across, y - up), (x + across, y + up), (x, y)];
    let [from, to] = ends.map(cap);
    Ok(area.draw(&PathElement::new([&from[..], &[to[2]], &to].concat(), colour))?)
}

/// Draws the axes in the top `height` of `area`, and returns what takes places on them to pixels. With no `y`, the
/// second place goes from 0 at the bottom to 1.
fn draw_axes(
    area: &Area<'_>,
    (left, height): (i32, i32),
    (x, across): (Axis<'_>, Range<f64>),
    y: Option<(Axis<'_>, Range<f64>)>,
) -> Drawn<impl Fn(f64, f64) -> (i32, i32) + use<>> {
    let (up, top) = (y.as_ref().map_or(0.0..1.0, |(_, up)| up.clone()), area.split_vertically(height).0);
    let mut chart = ChartBuilder::on(&top)
        .margin(10)
        .margin_right(24)
        .x_label_area_size(40)
        .y_label_area_size(left)
        .build_cartesian_2d(across.clone(), up.clone())?;
    let x_label = |place: &f64| x.label(*place);
    let y_label = |place: &f64| y.as_ref().map(|(y, _)| y.label(*place)).unwrap_or_default();
    let mut mesh = chart.configure_mesh();
    mesh.max_light_lines(0).bold_line_style(BLACK.mix(0.08)).label_style(FONT);
    mesh.x_labels(if y.is_some() { 9 } else { 6 }).y_labels(if y.is_some() { 8 } else { 0 });
    mesh.x_desc(x.title).y_desc(y.as_ref().map_or("", |(y, _)| y.title));
    mesh.x_label_formatter(&x_label).y_label_formatter(&y_label).draw()?;
    let coordinates = chart.as_coord_spec().clone();
    Ok(move |x: f64, y: f64| {
        CoordTranslate::translate(&coordinates, &(x.clamp(across.start, across.end), y.clamp(up.start, up.end)))
    })
}

fn render(height: i32, draw: impl FnOnce(&Area<'_>) -> Drawn) -> Drawn<String> {
    let mut svg = String::new();
    {
        let area = SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
        area.fill(&WHITE)?;
        draw(&area)?;
        area.present()?;
    }
    Ok(svg)
}

/// Draws `shown`, on axes that have room for `all`.
pub(super) fn plot(
    palette: &mut Palette,
    x: Axis<'_>,
    y: Axis<'_>,
    all: &[Series],
    shown: &[&Series],
) -> Drawn<String> {
    let plot_height = (PLOT_HEIGHT + shown.len().saturating_sub(CROWD.0) as i32 * CROWD.1).min(WIDTH);
    let (legend, height) =
        lay_out_legend(&Vec::from_iter(shown.iter().map(|each| each.key.name.as_str())), plot_height);
    let points = || all.iter().flat_map(|each| &each.points);
    let (across, up) = (x.range(points().map(|point| point.x)), y.range(points().map(|point| point.y)));
    render(height, |area| {
        let to_pixel = draw_axes(area, (62, plot_height), (x, across), Some((y, up)))?;
        let pixel = |across: f64, up: f64| to_pixel(x.place(across), y.place(up));
        for (index, (Series { key, points }, entry)) in shown.iter().zip(legend).enumerate() {
            let variant = shown[..index].iter().filter(|earlier| earlier.key.family == key.family).count();
            let look = Look { colour: palette.colour(&key.family), variant };
            let mut line: Vec<_> = points.iter().map(|point| pixel(point.x.value, point.y.value)).collect();
            line.dedup();
            area.draw(&PathElement::new(line.clone(), look.colour.stroke_width(if line.len() > 100 { 1 } else { 2 })))?;
            for Point { x, y } in points {
                let level = x.interval.map(|(low, high)| [pixel(low, y.value), pixel(high, y.value)]);
                let upright = y.interval.map(|(low, high)| [pixel(x.value, low), pixel(x.value, high)]);
                level.into_iter().chain(upright).try_for_each(|ends| error_bar(area, ends, look.colour))?;
            }
            let spacing = if line.len() <= 2 * MARKERS { 1 } else { line.len() / MARKERS };
            let marked = line.into_iter().skip(spacing * index / shown.len()).step_by(spacing);
            marked.chain([entry]).try_for_each(|at| look.mark(area, at))?;
            write(area, &key.name, (entry.0 + 10, entry.1), HPos::Left)?;
        }
        Ok(())
    })
}

/// The `parts` of a bar are ever deeper shades of its colour.
pub(super) fn bars(palette: &mut Palette, axis: Axis<'_>, parts: &[&str], bars: &[Bar]) -> Drawn<String> {
    let row_height = (PLOT_HEIGHT / bars.len() as i32).clamp(ROW_HEIGHT, 2 * ROW_HEIGHT);
    let plot_height = bars.len() as i32 * row_height + 60;
    let (legend, height) = lay_out_legend(parts, plot_height);
    let across = axis.range(bars.iter().map(|bar| Span { value: bar.lengths.iter().sum(), interval: bar.interval }));
    let depth = |part: usize| ((part + 1) as f64 / parts.len().max(1) as f64).powf(1.25);
    render(height, |area| {
        let left = width_of(bars.iter().map(|bar| bar.key.name.as_str())) + 8;
        let pixel = draw_axes(area, (left, plot_height), (axis, across), None)?;
        for (index, Bar { key, lengths, interval }) in bars.iter().enumerate() {
            let at = |length: f64, down: f64| pixel(length, 1.0 - (index as f64 + down) / bars.len() as f64);
            let (colour, mut start) = (palette.colour(&key.family), 0.0);
            for (part, length) in lengths.iter().enumerate() {
                area.draw(&Rectangle::new(
                    [at(start, 0.15), at(start + length, 0.85)],
                    colour.mix(depth(part)).filled(),
                ))?;
                start += length;
            }
            let whisker = if colour == BLACK { RGBColor(150, 150, 150) } else { BLACK };
            interval.iter().try_for_each(|&(low, high)| error_bar(area, [at(low, 0.5), at(high, 0.5)], whisker))?;
            write(area, &key.name, (at(0.0, 0.5).0 - 6, at(0.0, 0.5).1), HPos::Right)?;
        }
        for (part, (name, (x, y))) in parts.iter().zip(legend).enumerate() {
            area.draw(&Rectangle::new(
                [(x - 6, y - 6), (x + 6, y + 6)],
                RGBColor(60, 60, 60).mix(depth(part)).filled(),
            ))?;
            write(area, name, (x + 10, y), HPos::Left)?;
        }
        Ok(())
    })
}
