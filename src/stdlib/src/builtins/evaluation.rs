//! The built-in functions that compile and run code, and show its variables.

use tenure_compile::{CodeFlags, Mode, Options};

use crate::_ast::{self, flags};
use crate::support::descriptor::{FsPath, fspath};
use tenure_runtime::builtins::list::sort;
use tenure_runtime::object::{CellObject, FromArg, Signature, Site};
use tenure_runtime::prelude::*;
use tenure_runtime::vm::CodeObject;

/// The flags of future statements, and `CO_NESTED`, which once was one.
const FUTURE_FLAGS: u32 = 0x1FE_0010;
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

/// The options that code gets from its caller's future statements.
fn inherited(vm: &Vm<'_>, mode: Mode) -> Options {
    Options { annotations_are_text: vm.current_flags() & CodeFlags::FUTURE_ANNOTATIONS != 0, ..vm.options(mode) }
}

/// The text of the string or bytes that `function` was given.
fn source_text<'h>(vm: &mut Vm<'h>, function: &str, source: &Obj<'h>, filename: &str) -> Res<'h, String> {
    let mut text = if let Some(text) = source.cast::<Str>() {
        if text.get(vm).as_str().is_none() {
            vm.encode(text, "utf-8", "strict")?;
        }
        text.get(vm).to_string()
    } else {
        let bytes = vm.with_buffer(source, |_, bytes| bytes.to_vec()).map_err(|_| {
            let other = if function == "compile" { "AST" } else { "code" };
            vm.type_error(format!("{function}() arg 1 must be a string, bytes or {other} object"))
        })?;
        vm.decode_source(&bytes, filename)?.into_owned()
    };
    if text.contains('\0') {
        return Err(vm.error(Builtin::SyntaxError, "source code string cannot contain null bytes"));
    }
    if function == "eval" {
        text.drain(..text.len() - text.trim_start_matches([' ', '\t']).len());
    }
    Ok(text)
}

/// What the arguments of `compile` after the file's name ask for, and its flags.
fn compile_options<'h>(
    vm: &mut Vm<'h>,
    mode: &Obj<'h>,
    [flags, dont_inherit, optimize, minor_version]: [Option<&Obj<'h>>; 4],
) -> Res<'h, (Options, u32)> {
    use flags::{
        ALLOW_INCOMPLETE_INPUT, ALLOW_TOP_LEVEL_AWAIT, DONT_IMPLY_DEDENT, ONLY_AST, OPTIMIZED_AST, TYPE_COMMENTS,
    };
    let mode = String::from_arg(vm, mode, &Site { function: "compile", parameter: "mode" })?;
    let mut number = |value: Option<&Obj<'h>>, parameter, default| {
        value.map_or(Ok(default), |value| {
            vm.index(value).and_then(|value| i32::from_arg(vm, &value, &Site { function: "compile", parameter }))
        })
    };
    let (flags, optimize) = (number(flags, "flags", 0)? as u32, number(optimize, "optimize", -1)?);
    let minor_version = u8::try_from(number(minor_version, "_feature_version", -1)?).ok();
    let known = FUTURE_FLAGS
        | OPTIMIZED_AST
        | TYPE_COMMENTS
        | ALLOW_TOP_LEVEL_AWAIT
        | ALLOW_INCOMPLETE_INPUT
        | DONT_IMPLY_DEDENT;
    if flags & !known != 0 {
        return Err(vm.value_error("compile(): unrecognised flags"));
    }
    let has = |flag| flags & flag != 0;
    let mode = match mode.as_str() {
        "exec" => Mode::Exec,
        "eval" => Mode::Eval,
        "single" => Mode::Single,
        "func_type" if has(ONLY_AST) => Mode::FunctionType,
        "func_type" => return Err(vm.value_error("compile() mode 'func_type' requires flag PyCF_ONLY_AST")),
        _ if has(ONLY_AST) => {
            return Err(vm.value_error("compile() mode must be 'exec', 'eval', 'single' or 'func_type'"));
        }
        _ => return Err(vm.value_error("compile() mode must be 'exec', 'eval' or 'single'")),
    };
    let inherits = !dont_inherit.map_or(Ok(false), |flag| vm.is_true(flag))?;
    let usual = if inherits { inherited(vm, mode) } else { vm.options(mode) };
    let options = Options {
        optimize: match optimize {
            -1 => usual.optimize,
            0..=2 => optimize as u8,
            _ => return Err(vm.value_error("compile(): invalid optimize value")),
        },
        annotations_are_text: usual.annotations_are_text || has(CodeFlags::FUTURE_ANNOTATIONS),
        allows_top_level_await: has(ALLOW_TOP_LEVEL_AWAIT),
        reports_incomplete: has(ALLOW_INCOMPLETE_INPUT),
        keeps_blocks_open: has(DONT_IMPLY_DEDENT),
        keeps_type_comments: has(TYPE_COMMENTS),
        minor_version: minor_version.filter(|_| has(ONLY_AST)).unwrap_or(usual.minor_version),
        ..usual
    };
    Ok((options, flags))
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
        None if closure.is_some() => return Err(vm.type_error("closure can only be used when source is a code object")),
        None => {
            let text = source_text(vm, function, source, "<string>")?;
            vm.compile_with(&text, "<string>", inherited(vm, mode))?
        }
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

    /// Turns source text or a syntax tree into a code object for exec() or eval(), or into a syntax tree.
    fn compile(vm: &mut Vm<'h>, args: Args<'_, 'h>) -> Res<'h> {
        let [Some(source), Some(filename), Some(mode), flags, dont_inherit, optimize, version] =
            args.bind::<7>(vm, &COMPILE)?
        else {
            unreachable!("binding checks for the required arguments");
        };
        let filename = fspath(vm, filename)?;
        let filename = String::from(FsPath::new(vm, filename)?.as_os_str().to_string_lossy());
        let (options, flags) = compile_options(vm, mode, [flags, dont_inherit, optimize, version])?;
        let wants_tree = flags & flags::ONLY_AST != 0;
        let mut tree = if _ast::is_tree(vm, source) {
            _ast::read(vm, source, options.mode)?
        } else {
            let text = source_text(vm, "compile", source, &filename)?;
            if !wants_tree {
                return vm.compile_with(&text, &filename, options).map(Handle::erase);
            }
            vm.parse(&text, &filename, options)?
        };
        if !wants_tree {
            return vm.compile_tree(&tree, &filename, options).map(Handle::erase);
        }
        if flags & flags::OPTIMIZED_AST == flags::OPTIMIZED_AST {
            tree.optimize(options.optimize);
        }
        _ast::write(vm, &tree)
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
