//! Finding code points in the bytes of a `str`.

/// The size of a stretch of data, whose items are bytes or code points.
#[derive(Clone, Copy, Default)]
pub struct Extent {
    pub bytes: usize,
    pub items: usize,
}

impl Extent {
    pub fn continuations(self) -> usize {
        self.bytes - self.items
    }
}

fn code_points_in(text: &[u8]) -> usize {
    text.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

/// The first `count` code points of `text`, or all of it.
pub fn prefix(text: &[u8], count: usize) -> Extent {
    let mut extent = Extent::default();
    // A code point takes at least a byte, so no step goes too far.
    while extent.items < count && extent.bytes < text.len() {
        let step = &text[extent.bytes..][..(count - extent.items).min(text.len() - extent.bytes)];
        extent = Extent { bytes: extent.bytes + step.len(), items: extent.items + code_points_in(step) };
    }
    extent.bytes += text[extent.bytes..].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
    extent
}

/// The bytes of the last `count` code points of `text`, which has so many.
pub fn suffix_length(text: &[u8], mut count: usize) -> usize {
    let mut start = text.len();
    while count > 0 {
        start -= count;
        count -= code_points_in(&text[start..start + count]);
    }
    text.len() - start
}
