//! The options and variables of `python`, the prompt, and virtual environments.

#[expect(dead_code, reason = "these tests need no other collector")]
mod common;

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

use common::{Run, command, tenure, tenure_in};

fn with_variables(variables: &[(&str, &str)], arguments: &[&str]) -> Run {
    command().envs(variables.iter().copied()).args(arguments).output().unwrap().into()
}

fn run_at(program: &Path, arguments: &[&str]) -> Run {
    Command::new(program).env_remove("PYTHONPATH").args(arguments).output().unwrap().into()
}

#[test]
fn letters_run_together_and_the_rest_is_the_programs() {
    let source = "import sys; print(sys.argv, sys.flags.isolated, sys.warnoptions, sys._xoptions, sys.path[0])";
    let run = tenure(&["-Wignore", "-X", "a=b", "-BIc", source, "-O", "--gc"]);
    assert_eq!(run.printed(), "['-c', '-O', '--gc'] 1 ['ignore'] {'a': 'b'} /<stdlib>\n");
    assert!(tenure(&["-V"]).printed().contains("Python 3.14"));
}

#[test]
fn optimizing_leaves_out_asserts_and_then_docstrings() {
    let source = "def f(): 'doc'; assert 0\nprint(f(), f.__doc__, __debug__)";
    assert_eq!(tenure(&["-Oc", source]).printed(), "None doc False\n");
    assert_eq!(with_variables(&[("PYTHONOPTIMIZE", "2")], &["-c", source]).printed(), "None None False\n");
    assert!(with_variables(&[("PYTHONOPTIMIZE", "2")], &["-Ec", source]).err.ends_with("AssertionError\n"));
}

#[test]
fn an_option_outweighs_the_variable_for_warnings() {
    let (strict, source) = ([("PYTHONWARNINGS", "error")], "import warnings; warnings.warn('old')");
    assert!(with_variables(&strict, &["-c", source]).err.ends_with("UserWarning: old\n"));
    assert_eq!(with_variables(&strict, &["-W", "ignore::UserWarning", "-c", source]).printed(), "");
    assert!(tenure(&["-bbc", "b'a' == 'a'"]).err.ends_with("BytesWarning: Comparison between bytes and string\n"));
}

#[test]
fn a_bad_number_is_refused() {
    let run = tenure(&["-X", "int_max_str_digits=5", "-c", "pass"]);
    assert!(run.status == Some(2) && run.err.contains("640 or more, not '5'"), "{run:?}");
}

#[test]
fn the_streams_take_another_encoding() {
    let run = with_variables(&[("PYTHONIOENCODING", "ascii:xmlcharrefreplace")], &["-c", "print('\u{e9}')"]);
    assert_eq!(run.printed(), "&#233;\n");
}

#[test]
fn a_folder_or_an_archive_is_a_program() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir(folder.path().join("app")).unwrap();
    std::fs::write(folder.path().join("app/__main__.py"), "import sys; print(__name__, *sys.argv)").unwrap();
    assert_eq!(tenure_in(&folder, &["app", "1"]).printed(), "__main__ app 1\n");
    tenure_in(&folder, &["-m", "zipapp", "app"]).printed();
    assert_eq!(tenure_in(&folder, &["app.pyz", "2"]).printed(), "__main__ app.pyz 2\n");
}

#[test]
fn a_prompt_follows_a_program_that_failed() {
    let mut child = command();
    child.args(["-ic", "x = 21; 1/0"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = child.spawn().unwrap();
    child.stdin.take().unwrap().write_all(b"import sys\nif x:\n  x * 2, sys.last_exc\n\n").unwrap();
    let run = Run::from(child.wait_with_output().unwrap());
    assert_eq!((run.status, &*run.out), (Some(0), "(42, ZeroDivisionError('division by zero'))\n"));
}

#[test]
fn the_prompt_completes_and_indents_while_threads_go_on() {
    let home = tempfile::tempdir().unwrap();
    let run = with_variables(&[("HOME", home.path().to_str().unwrap()), ("TERM", "xterm")], &["tests/prompt.py"]);
    assert_eq!(run.printed(), "completed\nindented\na thread ran\nexit 0\n");
}

#[test]
fn a_virtual_environment_installs_a_wheel_and_runs_its_script() {
    let folder = tempfile::tempdir().unwrap();
    let wheel = "
import zipfile
with zipfile.ZipFile('hello-1.0-py3-none-any.whl', 'w') as wheel:
    wheel.writestr('hello.py', 'import sys\\ndef main(): print(sys.implementation.name, sys.prefix[-4:])')
    wheel.writestr('hello-1.0.dist-info/METADATA', 'Metadata-Version: 2.1\\nName: hello\\nVersion: 1.0\\n')
    wheel.writestr('hello-1.0.dist-info/WHEEL', 'Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n')
    wheel.writestr('hello-1.0.dist-info/entry_points.txt', '[console_scripts]\\nhello = hello:main\\n')
    wheel.writestr('hello-1.0.dist-info/RECORD', '')";
    tenure_in(&folder, &["-c", wheel]).printed();
    tenure_in(&folder, &["-m", "venv", "env"]).printed();
    let (bin, wheel) = (folder.path().join("env/bin"), folder.path().join("hello-1.0-py3-none-any.whl"));
    let options = ["--isolated", "install", "--no-index", "--disable-pip-version-check", wheel.to_str().unwrap()];
    let installed = run_at(&bin.join("pip"), &options);
    assert_eq!(installed.status, Some(0), "{installed:?}");
    assert_eq!(run_at(&bin.join("hello"), &[]).printed(), "tenure /env\n");
    let activated = format!(". {}/activate && python -c 'import hello; hello.main()'", bin.display());
    assert_eq!(run_at(Path::new("sh"), &["-c", &activated]).printed(), "tenure /env\n");
}

#[test]
fn an_active_environment_of_cpythons_lends_its_packages() {
    let folder = tempfile::tempdir().unwrap();
    let packages = folder.path().join("lib/python3.14/site-packages");
    std::fs::create_dir_all(&packages).unwrap();
    std::fs::write(packages.join("lent.py"), "print('found')").unwrap();
    let active = [("VIRTUAL_ENV", folder.path().to_str().unwrap())];
    assert_eq!(with_variables(&active, &["-c", "import lent"]).printed(), "found\n");
    assert!(with_variables(&active, &["-Ic", "import lent"]).err.contains("ModuleNotFoundError"));
}
