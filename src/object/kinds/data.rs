//! Numbers, text and binary data, with the types of the modules for them.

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
            Pattern => crate::modules::data::sre::pattern::PATTERN,
            Scanner => crate::modules::data::sre::pattern::SCANNER,
            Match => crate::modules::data::sre::matches::MATCH,
            Random => crate::modules::data::random::RANDOM,
            Struct => crate::modules::data::structs::STRUCT,
            TypedArray => crate::modules::data::array::ARRAY,
            Database => crate::modules::data::unicodedata::DATABASE,
            Compressor => crate::modules::data::zlib::COMPRESSOR,
            Decompressor => crate::modules::data::zlib::DECOMPRESSOR,
            BufferedDecompressor => crate::modules::data::zlib::BUFFERED_DECOMPRESSOR,
            BzipCompressor => crate::modules::data::bz2::COMPRESSOR,
            BzipDecompressor => crate::modules::data::bz2::DECOMPRESSOR,
            Hash => crate::modules::data::hashes::HASH,
            Blake2b => crate::modules::data::hashes::BLAKE2B,
            Blake2s => crate::modules::data::hashes::BLAKE2S,
        } }
    };
}
