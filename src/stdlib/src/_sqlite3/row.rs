//! `Row`.

use super::cursor::Cursor;
use tenure_runtime::prelude::*;

pub static ROW: TypeSpec = TypeSpec::new::<Row>("sqlite3.Row")
    .doc("A row whose values can also be had by the names of their columns.")
    .subclassable()
    .flags(TypeFlags::SEQUENCE)
    .defs(&[&METHODS]);

layout! {
    /// A `Row`: a tuple of values, and the description of the cursor that gave it.
    pub struct Row<'h> { refs: { values, columns } }
}

impl<'h> Row<'h> {
    fn names(&self) -> impl Iterator<Item = &Str<'h>> {
        let columns = self.columns().view::<Tuple>().map_or(Fields::NONE, Tuple::items);
        columns.iter().filter_map(|column| column.view::<Tuple>()?.items().get(0)?.view())
    }

    fn parts(&self, vm: &Vm<'h>) -> Res<'h> {
        (self.columns(), self.values()).into_obj(vm)
    }

    fn equals(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Option<bool>> {
        let Some(other) = other.view::<Self>(vm) else { return Ok(None) };
        vm.equals(&*this.get(vm).parts(vm)?, &*other.parts(vm)?).map(Some)
    }
}

#[natives(METHODS)]
impl<'h> Row<'h> {
    #[slot]
    pub fn __new__(
        vm: &Vm<'h>,
        cls: &Obj<'h, Type<'h>>,
        cursor: &Obj<'h, Cursor<'h>>,
        data: &Obj<'h, Tuple<'h>>,
    ) -> Res<'h> {
        let this = vm.instantiate::<Self>(cls, 0)?;
        this.get(vm).values().set(vm, data);
        this.get(vm).columns().set(vm, cursor.get(vm).columns().get());
        Ok(this.erase())
    }

    #[slot]
    fn __len__(&self, _vm: &Vm<'h>) -> usize {
        self.values().expect::<Tuple>().len()
    }

    #[slot]
    fn __getitem__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, key: &Obj<'h>) -> Res<'h> {
        let (view, values) = (this.get(vm), this.get(vm).values());
        let Some(name) = key.view::<Str>(vm) else {
            let value = vm.get_item(&values.root(vm), key);
            return vm
                .catch(value, Builtin::TypeError)?
                .ok_or_else(|| vm.error(Builtin::IndexError, "Index must be int or string"));
        };
        let is_it = |other: &Str<'h>| {
            other.has_text_of(name) || name.is_ascii() && other.as_bytes().eq_ignore_ascii_case(name.as_bytes())
        };
        let index = view.names().position(is_it);
        match index.and_then(|index| values.expect::<Tuple>().items().get(index)) {
            Some(value) => Ok(value.root(vm)),
            None => {
                let complaint = format!("No item with key {}", vm.repr_string(key)?);
                Err(vm.error(Builtin::IndexError, complaint))
            }
        }
    }

    #[slot]
    fn __iter__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h> {
        vm.iter(&this.get(vm).values().root(vm))
    }

    #[slot]
    fn __hash__(vm: &mut Vm<'h>, this: &Obj<'h, Self>) -> Res<'h, i64> {
        vm.hash(&*this.get(vm).parts(vm)?)
    }

    #[slot]
    fn __eq__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        Self::equals(vm, this, other).map(Answer)
    }

    #[slot]
    fn __ne__(vm: &mut Vm<'h>, this: &Obj<'h, Self>, other: &Obj<'h>) -> Res<'h, Answer<bool>> {
        Ok(Answer(Self::equals(vm, this, other)?.map(|is_equal| !is_equal)))
    }

    /// A list of the names of the columns.
    fn keys(&self, vm: &Vm<'h>) -> Vec<Handle<'h>> {
        self.names().map(|name| vm.root(name)).collect()
    }
}
