//! `types.MappingProxyType`.

use crate::prelude::*;

pub static MAPPING_PROXY: TypeSpec = TypeSpec::derived("mappingproxy", Builtin::Object);
pub fn new<'h>(_vm: &Vm<'h>, _mapping: &Obj<'h>) -> Res<'h> {
    todo!()
}
