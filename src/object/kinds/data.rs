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
        } }
    };
}
