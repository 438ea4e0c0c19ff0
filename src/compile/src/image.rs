//! Compiled code as bytes, for the library that is packed into the binary and for the import cache.
//!
//! The format changes with the compiler, and nothing checks the instructions: an image must come
//! whole from this very compiler.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Body, Code, Source};

/// Enough for one body, whose constants may be tuples that nest deeply.
const UNPACKING_STACK_BYTES: usize = 512 << 10;

/// The image of a module's `code`. It leaves out the file's name.
pub fn to_image(code: &Code) -> Vec<u8> {
    fn unpack_all(code: &Code) {
        code.children.iter().for_each(|child| unpack_all(child));
    }
    crate::with_stack(|| {
        unpack_all(code);
        postcard::to_stdvec(code).expect("code is plain data")
    })
}

/// The code in `image`, as if it had been compiled from `filename`. It keeps a copy of the image.
pub fn from_image(image: &[u8], filename: &str) -> Option<Rc<Code>> {
    let source = Rc::new(Source { image: image.into(), ..Source::new(filename) });
    let code = postcard::from_bytes(&source.image).ok()?;
    Some(Rc::new(Code { source, ..code }))
}

/// A [`Body`], or the place of one in the image of its [`Source`]. In an image it is a string of bytes, and so can be
/// skipped.
#[derive(Clone)]
pub(crate) struct LazyBody {
    unpacked: OnceCell<Box<Body>>,
    /// The image never moves, and every copy of the source shares it.
    address: usize,
}

impl LazyBody {
    pub fn new(body: Body) -> Self {
        Self { unpacked: Box::new(body).into(), address: 0 }
    }

    pub fn unpacked(&self) -> Option<&Body> {
        self.unpacked.get().map(Box::as_ref)
    }

    #[inline]
    pub fn get(&self, source: &Rc<Source>) -> &Body {
        self.unpacked.get_or_init(|| self.unpack(source))
    }

    #[inline]
    pub fn get_mut(&mut self, source: &Rc<Source>) -> &mut Body {
        self.get(source);
        self.unpacked.get_mut().expect("it has just been unpacked")
    }

    #[cold]
    fn unpack(&self, source: &Rc<Source>) -> Box<Body> {
        let rest = &source.image[self.address - source.image.as_ptr().addr()..];
        let body = stacker::maybe_grow(UNPACKING_STACK_BYTES, crate::STACK_BYTES, || postcard::from_bytes(rest));
        let mut body: Box<Body> = body.expect("the image is whole");
        body.children.iter_mut().for_each(|child| Rc::make_mut(child).source = Rc::clone(source));
        body
    }
}

impl fmt::Debug for LazyBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.unpacked().fmt(f)
    }
}

impl Serialize for LazyBody {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let body = self.unpacked().ok_or_else(|| serde::ser::Error::custom("the body is still packed"))?;
        serializer.serialize_bytes(&postcard::to_stdvec(body).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for LazyBody {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(deserializer)
            .map(|packed| Self { unpacked: OnceCell::new(), address: packed.as_ptr().addr() })
    }
}
