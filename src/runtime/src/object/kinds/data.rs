//! Numbers, text and binary data.

macro_rules! data {
    ($next:ident $($later:ident)* { $($earlier:tt)* }) => {
        $next! { $($later)* {
            $($earlier)*
            Int => int::INT,
            Bool => int::BOOL,
            Float => float::FLOAT,
            Complex => complex::COMPLEX,
            Str => str::STR,
            Bytes => bytes::BYTES,
            ByteArray => bytearray::BYTEARRAY,
            MemoryView => memoryview::MEMORYVIEW,
            StrIterator => str::sequence::STR_ITERATOR,
            AsciiIterator => str::sequence::ASCII_ITERATOR,
            BytesIterator => str::sequence::BYTES_ITERATOR,
            ByteArrayIterator => str::sequence::BYTEARRAY_ITERATOR,
        } }
    };
}
