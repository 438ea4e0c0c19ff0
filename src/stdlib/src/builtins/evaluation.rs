//! The built-in functions that compile and run code, and show its variables.

use tenure_compile::{CodeFlags, Mode, Options};

use crate::support::descriptor::{FsPath, fspath};
use tenure_runtime::builtins::list::sort;
use tenure_runtime::object::{CellObject, FromArg, Signature, Site};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::CodeObject;

/// The flag of `compile` that asks for a syntax tree.
const ONLY_AST: i64 = 0x400;
/// The flag by which `codeop` asks to be told of a statement that more lines could finish.
const ALLOW_INCOMPLETE: i64 = 0x4000;
/// Written out, because `#[natives]` takes the underscore off the last name.
const COMPILE: Signature = Signature {
    function: "compile",
    names: &["source", "filename", "mode", "flags", "dont_inherit", "optimize", "_feature_version"],
    required: 0b111,
    first_keyword: 0,
    positional: 6,
    more_positional: false,
    more_keywords: false,
};

/// Compiles a string or bytes for `function`.
/// The options that code gets from its caller's future statements.
fn inherited(vm: &Vm<'_>, mode: Mode) -> Options {
    Options { annotations_are_text: vm.current_flags() & CodeFlags::FUTURE_ANNOTATIONS != 0, ..mode.into() }
}

fn compile_source<'h>(
    vm: &mut Vm<'h>,
    function: &str,
    source: &Obj<'h>,
    filename: &str,
    options: Options,
) -> Res<'h, Handle<'h, CodeObject<'h>>> {
    let indent: &[char] = if function == "eval" { &[' ', '\t'] } else { &[] };
    if let Some(text) = source.cast::<Str>() {
        if text.get(vm).as_str().is_none() {
            vm.encode(text, "utf-8", "strict")?;
        }
        return vm.compile(text.get(vm).to_string().trim_start_matches(indent), filename, options);
    }
    let bytes = vm.with_buffer(source, |_, bytes| bytes.to_vec()).map_err(|_| {
        let other = if function == "compile" { "AST" } else { "code" };
        vm.type_error(format!("{function}() arg 1 must be a string, bytes or {other} object"))
    })?;
    let start = bytes.iter().take_while(|&&byte| indent.contains(&byte.into())).count();
    vm.compile_bytes(&bytes[start..], filename, options)
}

fn run<'h>(
    vm: &mut Vm<'h>,
    mode: Mode,
    source: &Obj<'h>,
    [globals, locals, closure]: [Option<&Obj<'h>>; 3],
) -> Res<'h> {
    let function = if mode == Mode::Eval { "eval" } else { "exec" };
    if let Some(locals) = locals.filter(|locals| vm.slot(locals, TypeSlot::GetItem).is_none()) {
        return Err(vm.type_error(format!("locals must be a mapping or None, not {}", vm.type_name(locals))));
    }
    let locals = locals.or(globals).map_or_else(|| vm.current_locals(), |locals| Ok(locals.own(vm)))?;
    let globals = match globals.map(|globals| globals.cast::<Dict>().ok_or(globals)) {
        None => Evaluation::globals(vm)?,
        Some(Ok(globals)) => globals.own(vm),
        Some(Err(other)) if mode == Mode::Eval => {
            let is_mapping = vm.slot(other, TypeSlot::GetItem).is_some();
            let wanted = if is_mapping { "a real dict; try eval(expr, {}, mapping)" } else { "a dict" };
            return Err(vm.type_error(format!("globals must be {wanted}")));
        }
        Some(Err(other)) => {
            return Err(vm.type_error(format!("exec() globals must be a dict, not {}", vm.type_name(other))));
        }
    };
    if globals.get(vm).get_name(vm.names.builtins.get(vm)).is_none() {
        globals.get(vm).set_name(vm, vm.names.builtins.get(vm), vm.current_builtins())?;
    }
    let code = match source.cast::<CodeObject>() {
        Some(code) => code.own(vm),
        None => compile_source(vm, function, source, "<string>", inherited(vm, mode))?,
    };
    let cells = closure.and_then(|closure| closure.view::<Tuple>(vm)).map_or(Fields::NONE, Tuple::items);
    let needed = code.get(vm).source().free.len();
    if cells.len() != needed || !cells.iter().all(|cell| cell.is::<CellObject>()) {
        return Err(vm.type_error(match mode {
            Mode::Eval => "code object passed to eval() may not contain free variables".into(),
            _ if needed == 0 => "cannot use a closure with this code object".into(),
            _ => format!("code object requires a closure of exactly length {needed}"),
        }));
    }
    let function = vm.new_function(code.get(vm), globals.get(vm), cells.iter().map(Ref::expect))?;
    vm.run_in_namespace(&function, &locals)
}

struct Evaluation;

#[natives(FUNCTIONS)]
impl<'h> Evaluation {
    /// What a class statement calls, with its body, name, bases and keywords.
    fn __build_class__(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        tenure_runtime::builtins::build_class::build_class(vm, args)
    }

    /// Turns source text into a code object for exec() or eval().
    fn compile(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        let [Some(source), Some(filename), Some(mode), flags, dont_inherit, optimize, _] =
            args.bind::<7>(vm, &COMPILE)?
        else {
            unreachable!("binding checks for the required arguments");
        };
        let mode = String::from_arg(vm, mode, &Site { function: "compile", parameter: "mode" })?;
        let flags = flags.map(|flags| vm.to_i64(flags)).transpose()?;
        let (wants_tree, mode_name) = (flags.is_some_and(|flags| flags & ONLY_AST != 0), vm.new_str(&mode)?);
        let mode = match mode.as_str() {
            "exec" => Mode::Exec,
            "eval" => Mode::Eval,
            "single" => Mode::Single,
            _ => return Err(vm.value_error("compile() mode must be 'exec', 'eval' or 'single'")),
        };
        let inherits = !dont_inherit.map_or(Ok(false), |flag| vm.is_true(flag))?;
        let mut options = if inherits { inherited(vm, mode) } else { mode.into() };
        options.annotations_are_text |= flags.unwrap_or(0) & i64::from(CodeFlags::FUTURE_ANNOTATIONS) != 0;
        options.optimize = match optimize.map_or(Ok(0), |level| vm.to_i64(level))? {
            level @ -1..=2 => level.max(0) as u8,
            _ => return Err(vm.value_error("compile(): invalid optimize value")),
        };
        let (filename, is_tree) =
            (fspath(vm, filename)?, vm.type_lookup(vm.type_of(source), vm.name("_fields")).is_some());
        if wants_tree {
            return vm.call_library("_tenure_syntax", "parse", &[source, &filename, &mode_name]);
        }
        if is_tree {
            let future = if options.annotations_are_text { CodeFlags::FUTURE_ANNOTATIONS } else { 0 };
            let (future, level) = (vm.new_int(future.into())?, Handle::small(options.optimize.into()));
            return vm.call_library(
                "_tenure_syntax",
                "compile_tree",
                &[source, &filename, &mode_name, &future, &level],
            );
        }
        let filename = String::from(FsPath::new(vm, filename)?.as_os_str().to_string_lossy());
        let code = compile_source(vm, "compile", source, &filename, options);
        if let Some(text) = source.view::<Str>(vm).filter(|_| flags.is_some_and(|flags| flags & ALLOW_INCOMPLETE != 0))
        {
            // Blank lines end a statement that compiles, but cannot end one that does not.
            let text = text.to_string();
            let is_unfinished =
                tenure_compile::is_unfinished(&format!("{}\n", if code.is_ok() { &text } else { text.trim_end() }));
            vm.call_library("_tenure_builtins", "check_complete", &[&Handle::bool(!is_unfinished)])?;
        }
        code.map(Handle::erase)
    }

    /// The value of an expression, given as text or as a code object.
    fn eval(
        vm: &mut Vm<'h>,
        source: &Obj<'h>,
        #[kw] globals: Nullable<&Obj<'h>>,
        locals: Nullable<&Obj<'h>>,
    ) -> Res<'h> {
        run(vm, Mode::Eval, source, [globals.0, locals.0, None])
    }

    /// Runs statements, given as text or as a code object.
    fn exec(
        vm: &mut Vm<'h>,
        source: &Obj<'h>,
        #[kw] globals: Nullable<&Obj<'h>>,
        locals: Nullable<&Obj<'h>>,
        #[kw_only] closure: Nullable<&Obj<'h>>,
    ) -> Res<'h, ()> {
        run(vm, Mode::Exec, source, [globals.0, locals.0, closure.0]).map(drop)
    }

    /// The dict of the caller's global variables.
    fn globals(vm: &Vm<'h>) -> Res<'h, Handle<'h, Dict<'h>>> {
        vm.current_globals().map_or_else(|| vm.new_dict(), |globals| Ok(globals.root(vm)))
    }

    /// A mapping of the caller's local variables.
    fn locals(vm: &Vm<'h>) -> Res<'h> {
        vm.current_locals()
    }

    /// The object's __dict__, or with no argument the caller's local variables.
    fn vars(vm: &mut Vm<'h>, object: Option<&Obj<'h>>) -> Res<'h> {
        let Some(object) = object else { return vm.current_locals() };
        vm.get_optional_attr(object, vm.names.dict)?
            .ok_or_else(|| vm.type_error("vars() argument must have __dict__ attribute"))
    }

    /// The sorted names of the object's attributes, or of the caller's local variables.
    fn dir(vm: &mut Vm<'h>, object: Option<&Obj<'h>>) -> Res<'h, Handle<'h, List<'h>>> {
        let names = match object {
            Some(object) => vm.call_special(object, vm.name("__dir__"), &[])?,
            None => Some(vm.call_method(&*vm.current_locals()?, "keys", &[])?),
        };
        let names = vm.to_list(&*names.ok_or_else(|| vm.type_error("object does not provide __dir__"))?)?;
        sort(vm, &names, None, false).map(|()| names)
    }
}
