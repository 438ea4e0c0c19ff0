use crate::prelude::*;
pub fn main(collectors: &crate::Collectors) -> std::process::ExitCode {
    let args: Vec<String> = std::env::args().collect();
    let text = std::fs::read_to_string(&args[3]).unwrap();
    let code = tenure_compile::compile(&text, &args[3], tenure_compile::Mode::Exec).unwrap();
    if args[2] == "dis" {
        println!("{code}");
        return 0.into();
    }
    (collectors.find(&args[2]).unwrap().launch)(Default::default(), &mut |vm| {
        let result = (|| {
            crate::modules::system::builtins::start(vm, &args[3..])?;
            let main = vm.new_module("__main__")?;
            let globals = main.get(vm).namespace().root(vm);
            vm.run_code(&*vm.new_code(code.clone())?, &globals, &globals)
        })();
        if let Err(error) = result {
            let e = error.into_exception(vm);
            eprintln!(
                "{} {:?}",
                vm.type_name(&e),
                e.get(vm).arguments().get(0).and_then(Ref::view::<Str>).map(Str::to_string)
            );
        }
    })
    .unwrap();
    0.into()
}
