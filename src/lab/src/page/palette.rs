//! One colour for each collector or other interpreter, throughout a page.

use plotters::style::{Color, HSLColor, RGBColor};

/// These are the same on every page. The first six are Okabe and Ito's, which stay apart for colour-blind readers.
const COLLECTORS: [(&str, RGBColor); 7] = [
    ("rc", RGBColor(0, 114, 178)),
    ("gen", RGBColor(213, 94, 0)),
    ("drc", RGBColor(0, 158, 115)),
    ("incgen", RGBColor(204, 121, 167)),
    ("marksweep", RGBColor(230, 159, 0)),
    ("mmtk", RGBColor(86, 180, 233)),
    ("nogc", RGBColor(153, 153, 51)),
];
const OTHERS: [RGBColor; 4] =
    [RGBColor(0, 0, 0), RGBColor(136, 34, 85), RGBColor(136, 136, 136), RGBColor(81, 52, 190)];
/// Steps of this part of a turn spread any number of hues evenly.
const GOLDEN_TURN: f64 = 0.381_966;

/// The other families that have been given a colour, in order.
#[derive(Default)]
pub(super) struct Palette(Vec<String>);

impl Palette {
    pub(super) fn colour(&mut self, family: &str) -> RGBColor {
        if let Some(&(_, colour)) = COLLECTORS.iter().find(|(name, _)| *name == family) {
            return colour;
        }
        let index = self.0.iter().position(|known| known == family).unwrap_or_else(|| {
            self.0.push(family.into());
            self.0.len() - 1
        });
        OTHERS.get(index).copied().unwrap_or_else(|| {
            let (red, green, blue) = HSLColor((index as f64 * GOLDEN_TURN).fract(), 0.6, 0.42).rgb();
            RGBColor(red, green, blue)
        })
    }
}
