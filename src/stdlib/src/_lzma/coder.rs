//! A stream of liblzma, with the input that it has yet to read.
#![expect(unsafe_code, reason = "liblzma is C")]

use liblzma_sys::*;

use super::filters::{Filter, Options};
use super::{CHECK_UNKNOWN, Format};

/// How much one step may read, and write.
pub const STEP_BYTES: usize = 128 << 10;
const TELL_CHECK: u32 = LZMA_TELL_ANY_CHECK | LZMA_TELL_NO_CHECK;

pub struct Coder {
    stream: Box<lzma_stream>,
    /// From `read` on: input that is yet to be read or, after the end, was no part of the stream.
    input: Vec<u8>,
    read: usize,
    /// What the filters take, if the stream cannot say.
    filter_bytes: u64,
    pub check: i32,
    pub has_ended: bool,
    /// The last step had room for more output than it could make of the input.
    pub needs_input: bool,
}

// SAFETY: a stream belongs to no thread, and its pointers to buffers are set anew at each step.
unsafe impl Send for Coder {}

impl Drop for Coder {
    fn drop(&mut self) {
        self.release();
    }
}

/// The memory that compressing or decompressing with `chain` takes; zero if that is invalid.
pub fn memory_for(chain: &[Filter], compresses: bool) -> u64 {
    let measure = if compresses { lzma_raw_encoder_memusage } else { lzma_raw_decoder_memusage };
    // SAFETY: the array has its terminator, and options of each filter's kind.
    Some(unsafe { measure(Filter::raw_chain(chain).as_ptr()) }).filter(|&bytes| bytes != u64::MAX).unwrap_or(0)
}

impl Coder {
    fn start(
        filter_bytes: u64,
        check: i32,
        start: impl FnOnce(&mut lzma_stream) -> lzma_ret,
    ) -> Result<Self, lzma_ret> {
        // SAFETY: zero is how a stream is to be initialized.
        let stream = Box::new(unsafe { std::mem::zeroed() });
        let mut this =
            Self { stream, input: Vec::new(), read: 0, filter_bytes, check, has_ended: false, needs_input: true };
        Some(start(&mut this.stream)).filter(|&code| code != LZMA_OK).map_or(Ok(this), Err)
    }

    pub fn compressor(format: Format, check: i32, chain: &[Filter]) -> Result<Self, lzma_ret> {
        let filters = Filter::raw_chain(chain);
        // SAFETY: the array has its terminator, and options of each filter's kind. They are copied.
        Self::start(memory_for(chain, true), check, |stream| unsafe {
            match (format, chain) {
                (Format::Xz, _) => lzma_stream_encoder(stream, filters.as_ptr(), check as lzma_check),
                (Format::Alone, [Filter { options: Options::Lzma(options), .. }]) => {
                    lzma_alone_encoder(stream, options)
                }
                _ => lzma_raw_encoder(stream, filters.as_ptr()),
            }
        })
    }

    pub fn decompressor(format: Format, limit: u64, chain: &[Filter]) -> Result<Self, lzma_ret> {
        let check = if matches!(format, Format::Auto | Format::Xz) { CHECK_UNKNOWN } else { LZMA_CHECK_NONE as i32 };
        // SAFETY: as for a compressor.
        Self::start(memory_for(chain, false), check, |stream| unsafe {
            match format {
                Format::Auto => lzma_auto_decoder(stream, limit, TELL_CHECK),
                Format::Xz => lzma_stream_decoder(stream, limit, TELL_CHECK),
                Format::Alone => lzma_alone_decoder(stream, limit),
                Format::Raw => lzma_raw_decoder(stream, Filter::raw_chain(chain).as_ptr()),
            }
        })
    }

    fn release(&mut self) {
        // SAFETY: it may be called on any stream that was initialized, even twice.
        unsafe { lzma_end(&mut *self.stream) };
        self.filter_bytes = 0;
    }

    /// All the memory that it holds.
    pub fn bytes(&self) -> usize {
        // SAFETY: it gives zero for a stream that cannot say.
        self.filter_bytes.max(unsafe { lzma_memusage(&*self.stream) }) as usize + self.input.capacity()
    }

    pub fn unread(&self) -> &[u8] {
        &self.input[self.read..]
    }

    pub fn feed(&mut self, bytes: Vec<u8>) {
        if self.unread().is_empty() {
            (self.input, self.read) = (bytes, 0);
        } else if !bytes.is_empty() {
            self.input.drain(..std::mem::take(&mut self.read));
            self.input.extend(bytes);
        }
    }

    /// Appends up to `room` bytes to `out`. If it `finishes`, no input is left or will come.
    pub fn step(&mut self, finishes: bool, room: usize, out: &mut Vec<u8>) -> Result<(), lzma_ret> {
        let (input, spare) = (&self.input[self.read..], &mut out.spare_capacity_mut()[..room]);
        let offered = input.len().min(STEP_BYTES);
        (self.stream.next_in, self.stream.avail_in) = (input.as_ptr(), offered);
        (self.stream.next_out, self.stream.avail_out) = (spare.as_mut_ptr().cast(), room);
        // SAFETY: each length goes with its pointer, and what the call takes off the room it has written.
        let code = unsafe {
            let code = lzma_code(&mut *self.stream, if finishes { LZMA_FINISH } else { LZMA_RUN });
            out.set_len(out.len() + room - self.stream.avail_out);
            code
        };
        self.read += offered - self.stream.avail_in;
        match code {
            // The second only says that two calls in a row had nothing to do.
            LZMA_OK | LZMA_BUF_ERROR => {}
            // SAFETY: it may be called after these codes.
            LZMA_GET_CHECK | LZMA_NO_CHECK => self.check = unsafe { lzma_get_check(&*self.stream) } as i32,
            LZMA_STREAM_END => {
                self.has_ended = true;
                self.release();
            }
            _ => return Err(code),
        }
        self.needs_input = !self.has_ended && self.unread().is_empty() && self.stream.avail_out > 0;
        if self.unread().is_empty() {
            self.feed(Vec::new());
        }
        Ok(())
    }
}
