//! Compiled code as bytes, for the library that is packed into the binary and for the import cache.
//!
//! The format changes with the compiler, and nothing checks the instructions: an image must come
//! whole from this very compiler.

use std::rc::Rc;

use crate::{Code, Source};

/// The image of a module's `code`. It leaves out the file's name.
pub fn to_image(code: &Code) -> Vec<u8> {
    crate::with_stack(|| postcard::to_stdvec(code).expect("code is plain data"))
}

/// The code in `image`, as if it had been compiled from `filename`.
pub fn from_image(image: &[u8], filename: &str) -> Option<Rc<Code>> {
    fn set_source(code: &mut Code, source: &Rc<Source>) {
        code.source = Rc::clone(source);
        code.children.iter_mut().for_each(|child| set_source(Rc::make_mut(child), source));
    }
    crate::with_stack(|| {
        let mut code = postcard::from_bytes(image).ok()?;
        set_source(&mut code, &Rc::new(Source::new(filename)));
        Some(Rc::new(code))
    })
}
