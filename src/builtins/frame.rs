//! Frames and tracebacks.

use crate::prelude::*;

pub static FRAME: TypeSpec = TypeSpec::new::<crate::vm::FrameObject>("frame");
pub static TRACEBACK: TypeSpec = TypeSpec::new::<crate::vm::Traceback>("traceback");
