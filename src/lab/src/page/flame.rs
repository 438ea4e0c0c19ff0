//! Flame graphs, with the outermost call at the top.

use std::fmt::Write;

use html_escape::encode_text;

use crate::{elide, format_bytes};

const WIDTH: f64 = 1130.0;
const ROW_HEIGHT: usize = 17;
const CHARACTER_WIDTH: f64 = 6.4;
const USERS_COLOUR: &str = "#f4b267";
const LIBRARY_COLOUR: &str = "#c5d9e8";

/// A line of code, with the bytes allocated at it or below it.
pub struct Frame {
    /// How many frames are above it.
    pub depth: usize,
    pub label: String,
    /// What a pointer over it shows, besides the bytes.
    pub detail: String,
    pub bytes: u64,
    pub is_users: bool,
}

pub(super) fn draw(frames: &[Frame]) -> String {
    let total = frames.iter().filter(|frame| frame.depth == 0).map(|frame| frame.bytes as f64).sum::<f64>().max(1.0);
    // For each depth, where its next frame starts.
    let (mut starts, mut boxes, mut rows) = (vec![0.0], String::new(), 0);
    for Frame { depth, label, detail, bytes, is_users } in frames {
        let Some(&x) = starts.get(*depth) else { continue };
        let (width, y) = (*bytes as f64 / total * WIDTH, depth * ROW_HEIGHT);
        starts.splice(*depth.., [x + width, x]);
        rows = rows.max(depth + 1);
        let tip = elide(&format!("{detail}: {}, {:.1}%", format_bytes(*bytes), *bytes as f64 / total * 100.0), 300);
        let colour = if *is_users { USERS_COLOUR } else { LIBRARY_COLOUR };
        _ = write!(
            boxes,
            r##"<g><title>{}</title><rect x="{x:.1}" y="{y}" width="{width:.1}" height="{ROW_HEIGHT}" fill="{colour}" stroke="#fff"/>"##,
            encode_text(&tip)
        );
        if let room @ 5.. = ((width - 6.0) / CHARACTER_WIDTH) as usize {
            _ = write!(
                boxes,
                r#"<text x="{:.1}" y="{}">{}</text>"#,
                x + 3.0,
                y + 12,
                encode_text(&shorten(label, room))
            );
        }
        boxes += "</g>\n";
    }
    let height = rows * ROW_HEIGHT;
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" font-size="11">{boxes}</svg>"#
    )
}

/// The function's name comes first, and says most.
fn shorten(label: &str, room: usize) -> String {
    let is_cut = label.chars().count() > room;
    elide(&label.chars().take(room - usize::from(is_cut)).chain(is_cut.then_some('…')).collect::<String>(), room)
}
