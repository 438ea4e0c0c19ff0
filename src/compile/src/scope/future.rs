//! `from __future__ import ...`.

use ruff_python_ast::{Mod, Stmt, StmtImportFrom};
use ruff_text_size::{Ranged, TextSize};

use crate::CompileError;

const FEATURES: &str = "nested_scopes generators division absolute_import with_statement print_function \
    unicode_literals barry_as_FLUFL generator_stop annotations";

/// The future statements at the top of a module.
#[derive(Default)]
pub struct Futures {
    pub has_annotations: bool,
    /// Where the last of them ends.
    pub end: TextSize,
}

pub fn as_future(stmt: &Stmt) -> Option<&StmtImportFrom> {
    stmt.as_import_from_stmt().filter(|import| import.level == 0 && import.module.as_deref() == Some("__future__"))
}

pub fn find(tree: &Mod) -> Result<Futures, CompileError> {
    let body = tree.as_module().map_or(&[][..], |module| &module.body);
    let has_docstring = body.first().is_some_and(ruff_python_ast::helpers::is_docstring_stmt);
    let mut futures = Futures::default();
    for import in body.iter().skip(has_docstring.into()).map_while(as_future) {
        for alias in &import.names {
            match alias.name.as_str() {
                "annotations" => futures.has_annotations = true,
                "braces" => return Err(CompileError::new("not a chance", alias.range)),
                name if FEATURES.split(' ').any(|feature| feature == name) => {}
                name => return Err(CompileError::new(format!("future feature {name} is not defined"), alias.range)),
            }
        }
        futures.end = import.end();
    }
    Ok(futures)
}
