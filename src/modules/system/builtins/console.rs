//! The built-in functions that talk to the user.

use crate::prelude::*;

struct Console;

#[natives(FUNCTIONS)]
impl<'h> Console {
    fn print(
        vm: &mut Vm<'h>,
        values: &[Obj<'h>],
        #[kw_only] sep: Nullable<String>,
        end: Nullable<String>,
    ) -> Res<'h, ()> {
        let texts = values.iter().map(|value| vm.to_string(value)).collect::<Res<'h, Vec<_>>>()?;
        print!("{}{}", texts.join(sep.0.as_deref().unwrap_or(" ")), end.0.as_deref().unwrap_or("\n"));
        Ok(())
    }
}
