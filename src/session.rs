use crate::prelude::*;
impl<'h> Vm<'h> {
    pub fn report_unraisable(&mut self, _error: Raised<'h>, context: &str, _object: &Obj<'h>) {
        eprintln!("{context}");
    }
}
