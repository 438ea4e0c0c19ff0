//! `dict`.

use crate::prelude::*;

pub static DICT: TypeSpec = TypeSpec::new::<Dict>("dict").subclassable().defs(&[&METHODS]);

#[natives(METHODS)]
impl<'h> Dict<'h> {
    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        vm.dict_get(this, key)?.ok_or_else(|| vm.key_error(key))
    }
}
