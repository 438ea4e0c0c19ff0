"""Runs other people's unittest suites under Tenure, with CPython 3.14 as the judge.

Run it with CPython 3.14. A test counts if it passes there, is not marked as CPython's alone, and does not
contradict the lifetime contract.
The exit status is 1 if a test crashes, or fails without being in known_failures.txt.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = HERE.parents[1] / "target" / "suites"

OBJECT_MODEL = """class descr descrtut subclassinit genericclass super property funcattrs isinstance binop
    richcmp index weakref weakset finalization gc"""
BUILT_IN_TYPES = """types bool int long float complex list tuple range slice dict dictviews set unicode bytes memoryview
    enumerate iter sort hash generators coroutines module baseexception exceptions exception_group builtin"""


def cpython_modules(folder, names):
    """Makes a package `test` of Python 3.11's tests and this interpreter's `test.support`."""
    root, own = WORK / "cpython", Path(sysconfig.get_path("stdlib")) / "test"
    (root / "test").mkdir(parents=True, exist_ok=True)
    parts = {path.name: path for path in folder.iterdir() if path.name != "__pycache__"}
    for name, path in (parts | {"support": own / "support", "__init__.py": HERE / "package_test.py"}).items():
        (root / "test" / name).unlink(missing_ok=True)
        (root / "test" / name).symlink_to(path)
    return [(f"test.test_{name}", root) for name in names or (OBJECT_MODEL + " " + BUILT_IN_TYPES).split()]


def package_modules(names):
    """Unpacks the source releases in packages.txt, which have the tests that wheels leave out."""
    for requirement in (HERE / "packages.txt").read_text().split():
        root = WORK / requirement.replace("-", "_").replace("==", "-")
        if names and requirement.partition("==")[0] not in names:
            continue
        if not root.exists():
            with tempfile.TemporaryDirectory() as folder:
                download = ["pip", "download", "--quiet", "--no-deps", "--no-binary", requirement.partition("==")[0]]
                subprocess.run([sys.executable, "-m", *download, "--dest", folder, requirement], check=True)
                with tarfile.open(next(Path(folder).iterdir())) as archive:
                    archive.extractall(WORK, filter="data")
        for path in sorted(root.glob("tests/**/test_*.py")):
            yield ".".join(path.relative_to(root).with_suffix("").parts), root


def outcomes(command, module, root, timeout):
    """The outcome and its details for each test. After a crash or a hang, the rest still run."""
    with tempfile.TemporaryDirectory() as folder:
        log, results = Path(folder, "log"), None
        log.touch()
        (work := Path(folder, "work")).mkdir()
        environment = os.environ | {"PYTHONPATH": f"{root}:{root / 'src'}", "PYTHONDONTWRITEBYTECODE": "1"}
        while True:
            run = subprocess.run(
                ["timeout", "--signal=KILL", str(timeout), *command, HERE / "driver.py", module, log],
                cwd=work if module.startswith("test.") else root,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
            )
            before, results = results, {test: rest for test, *rest in map(json.loads, log.read_text().splitlines())}
            if run.returncode == 0 or results == before:
                return results


def judged(module, root, timeout):
    """The tests that pass on CPython."""
    cache = root / f"{module}.passed"
    if not cache.exists():
        results = outcomes([sys.executable], module, root, timeout)
        cache.write_text(json.dumps([test for test, (outcome, _) in results.items() if outcome == "passed"]))
    return json.loads(cache.read_text())


def counted(command, module, root, timeout):
    tests = judged(module, root, timeout)
    results = outcomes(command, module, root, timeout) if tests else {}
    not_run = ["failed", "".join(detail for test, (_, detail) in results.items() if test not in tests)]
    return {test: results.get(test, not_run) for test in tests}


def known_failures():
    """The section of known_failures.txt that each of its tests is in."""
    sections, section = {}, None
    for line in (HERE / "known_failures.txt").read_text().splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif line and not line.startswith("#"):
            sections[line] = section
    return sections


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["cpython", "packages"])
    parser.add_argument("names", nargs="*", help="only these packages, or any of CPython's tests, such as `descr`")
    parser.add_argument("--tenure", type=Path, default=HERE.parents[1] / "target/release/tenure")
    parser.add_argument("--gc", default="rc,gen")
    parser.add_argument("--tests", type=Path, default="/usr/lib/python3.11/test", help="Python 3.11's package `test`")
    parser.add_argument("--timeout", type=int, default=300, help="seconds for one module")
    parser.add_argument("--details", action="store_true", help="print the traceback of each new failure")
    options = parser.parse_args()

    is_cpython = options.suite == "cpython"
    modules = cpython_modules(options.tests, options.names) if is_cpython else list(package_modules(options.names))
    is_clean, sections = True, known_failures()
    for collector in options.gc.split(","):
        command, tallies = [options.tenure.resolve(), "--gc", collector], {}
        known = {test for test, section in sections.items() if section != "tracing" or collector != "rc"}
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            runs = pool.map(lambda module: counted(command, *module, options.timeout), modules)
            for (_, root), results in zip(modules, runs):
                for test, (outcome, detail) in results.items():
                    if sections.get(test) != "contract":
                        tallies.setdefault(root.name, []).append(outcome == "passed")
                    if outcome == "crashed" or outcome != "passed" and test not in known:
                        is_clean = False
                        print(collector, outcome, test, *["\n" + detail] * options.details, flush=True)
        for name, passes in tallies.items():
            print(f"{collector} {name}: {sum(passes)} of {len(passes)} pass ({sum(passes) / len(passes):.1%})")
        is_clean &= bool(tallies)
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
