//! `list`.

use crate::prelude::*;

pub static LIST: TypeSpec = TypeSpec::new::<List>("list").subclassable().defs(&[&METHODS]);

#[natives(METHODS)]
impl<'h> List<'h> {
    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.len()
    }

    #[slot(Repeat)]
    fn repeat(vm: &mut Vm<'h>, this: &Obj<'h, Self>, count: i64) -> Res<'h, Handle<'h, Self>> {
        let list = vm.alloc::<List>(0)?;
        (0..count).try_for_each(|_| vm.list_extend(&list, this))?;
        Ok(list)
    }
}
