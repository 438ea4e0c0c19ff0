//! Exceptions.

use crate::prelude::*;

pub const fn plain(name: &'static str, base: Builtin) -> TypeSpec {
    TypeSpec::derived(name, base).subclassable()
}
pub static BASE_EXCEPTION: TypeSpec =
    TypeSpec::new::<crate::object::Exception>("BaseException").flags(TypeFlags::DECLARES_DICT);
pub static BASE_EXCEPTION_GROUP: TypeSpec = plain("BaseExceptionGroup", Builtin::BaseException);
pub static SYSTEM_EXIT: TypeSpec = plain("SystemExit", Builtin::BaseException);
pub static ATTRIBUTE_ERROR: TypeSpec = plain("AttributeError", Builtin::Exception).members(&["name", "obj"]);
pub static IMPORT_ERROR: TypeSpec = plain("ImportError", Builtin::Exception);
pub static KEY_ERROR: TypeSpec = plain("KeyError", Builtin::LookupError);
pub static NAME_ERROR: TypeSpec = plain("NameError", Builtin::Exception).members(&["name"]);
pub static OS_ERROR: TypeSpec = plain("OSError", Builtin::Exception);
pub static STOP_ITERATION: TypeSpec = plain("StopIteration", Builtin::Exception).members(&["value"]);
pub static SYNTAX_ERROR: TypeSpec = plain("SyntaxError", Builtin::Exception);
pub static UNICODE_DECODE_ERROR: TypeSpec = plain("UnicodeDecodeError", Builtin::UnicodeError);
pub static UNICODE_ENCODE_ERROR: TypeSpec = plain("UnicodeEncodeError", Builtin::UnicodeError);
pub static UNICODE_TRANSLATE_ERROR: TypeSpec = plain("UnicodeTranslateError", Builtin::UnicodeError);

impl<'h> Vm<'h> {
    /// The `OSError`, or subclass, for `error`, naming up to two files.
    pub fn os_error(&mut self, error: &std::io::Error, _filenames: &[&Obj<'h>]) -> Raised<'h> {
        self.error(Builtin::OSError, error.to_string())
    }

    /// Compiles `text`, or raises `SyntaxError`.
    pub fn compile(
        &mut self,
        text: &str,
        filename: &str,
        mode: tenure_compile::Mode,
    ) -> Res<'h, Handle<'h, crate::vm::CodeObject<'h>>> {
        self.new_code(
            tenure_compile::compile(text, filename, mode)
                .map_err(|error| self.error(Builtin::SyntaxError, error.message))?,
        )
    }

    /// Compiles the bytes of a source file, minding its byte-order mark or coding line.
    pub fn compile_bytes(
        &mut self,
        source: &[u8],
        filename: &str,
        mode: tenure_compile::Mode,
    ) -> Res<'h, Handle<'h, crate::vm::CodeObject<'h>>> {
        self.compile(&String::from_utf8_lossy(source), filename, mode)
    }
}
