"""Runs other people's test suites under Tenure, with CPython 3.14 as the judge.

Run it with CPython 3.14. A test counts if it passes there, is not marked as CPython's alone, and does not
contradict the lifetime contract.
The exit status is 1 if a test crashes, or fails without being in known_failures.txt.
"""

import argparse
import contextlib
import fcntl
import json
import os
import shutil
import signal
import socket
import struct
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = HERE.parents[1] / "target" / "suites"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def cpython_groups():
    """The modules of each group in cpython.txt."""
    return {group: " ".join(lines).split() for group, lines in sections("cpython.txt").items()}


def cpython_modules(folder, names):
    """Makes a package `test` of the tests in `folder` and this interpreter's `test.support`."""
    root, own = WORK / "cpython", Path(sysconfig.get_path("stdlib")) / "test"
    (root / "test").mkdir(parents=True, exist_ok=True)
    parts = {path.name: path for path in folder.iterdir() if path.name != "__pycache__"}
    for name, path in (parts | {"support": own / "support"}).items():
        if name != "__init__.py" and not (root / "test" / name).exists():
            (root / "test" / name).symlink_to(path.resolve())
    shutil.copyfile(HERE / "package_test.py", root / "test" / "__init__.py")
    groups = cpython_groups()
    return [(name, f"test.test_{module}", root) for name in names or groups for module in groups.get(name, [name])]


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def source_releases(requirements, names):
    """Unpacks them, for they have the tests that wheels leave out."""
    for requirement in requirements:
        name, root = requirement.partition("==")[0], WORK / requirement.replace("-", "_").replace("==", "-")
        if names and name not in names:
            continue
        if not root.exists():
            with tempfile.TemporaryDirectory() as folder:
                pip("download", "--no-deps", "--no-binary", name, "--dest", folder, requirement)
                with tarfile.open(next(Path(folder).iterdir())) as archive:
                    archive.extractall(WORK, filter="data")
        yield root


def package_modules(names):
    for root in source_releases((HERE / "packages.txt").read_text().split(), names):
        for path in sorted(root.glob("tests/**/test_*.py")):
            yield root.name, ".".join(path.relative_to(root).with_suffix("").parts), root


def pytest_modules(names):
    requirements = sections("pytest.txt")
    if not (WORK / "site").exists():
        pip("install", "--no-compile", "--target", WORK / "site", *requirements["tested"], *requirements["needed"])
    return [(root.name, "pytest", root) for root in source_releases(requirements["tested"], names)]


def install(tenure, folder):
    """Returns `tenure` in a virtual environment that has the package `test`, which the children of `-I` need too."""
    subprocess.run([tenure, "-m", "venv", "--without-pip", folder], check=True)
    next(Path(folder).glob("lib/*/site-packages")).joinpath("tests.pth").write_text(str(WORK / "cpython"))
    return Path(folder, "bin", "python")


def leave_the_network():
    """Moves this process, and so the tests, to a network that has only the loopback interface."""
    os.unshare(os.CLONE_NEWNET | (os.CLONE_NEWUSER if os.geteuid() else 0))
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def run_while_it_logs(command, log, timeout, **options):
    """Runs `command` until it ends, or has logged nothing for `timeout` seconds. Nothing that it started is left."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True, **options) as child:
        log.touch()
        while child.poll() is None and time.time() - log.stat().st_mtime < timeout:
            time.sleep(0.02)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
    return child.returncode


def outcomes(python, variables, module, root, timeout, only=()):
    """The outcome and its details for each test, or for `only` some. After a crash or a hang, the rest still run."""
    with tempfile.TemporaryDirectory() as folder:
        log, selection, results = Path(folder, "log"), Path(folder, "selection"), None
        selection.write_text(json.dumps(only))
        (work := Path(folder, "work")).mkdir()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        environment |= variables | {"PYTHONPATH": f"{root}:{root / 'src'}" + f":{WORK / 'site'}" * (module == "pytest")}
        while True:
            with Path(folder, "output").open("w+", errors="replace") as output:
                command = [python, HERE / "driver.py", module, log, selection]
                cwd = work if module.startswith("test.") else root
                status = run_while_it_logs(command, log, timeout, cwd=cwd, env=environment, stdout=output, stderr=output)
                output.seek(0)
                last_words = output.read()[-2000:]
            before, results = results, {test: rest for test, *rest in map(json.loads, log.read_text().splitlines())}
            for test, (outcome, detail) in results.items():
                if outcome == "crashed" and not detail:
                    results[test][1] = f"status {status}\n{last_words}"
                    with log.open("a") as file:
                        print(json.dumps([test, *results[test]]), file=file)
            if status == 0 or results == before:
                return results or {module: ["failed", last_words]}


def judged(module, root, timeout):
    """The tests that pass on CPython."""
    cache = root / f"{module}.passed"
    if not cache.exists():
        results = outcomes(sys.executable, {}, module, root, timeout)
        cache.write_text(json.dumps([test for test, (outcome, _) in results.items() if outcome == "passed"]))
    return json.loads(cache.read_text())


def counted(tenure, collector, module, root, timeout):
    tests = judged(module, root, timeout)
    results = outcomes(tenure, {"TENURE_GC": collector}, module, root, timeout, tests) if tests else {}
    not_run = ["failed", "".join(detail for test, (_, detail) in results.items() if test not in tests)]
    return {test: results.get(test, not_run) for test in tests}


def sections(name):
    """The lines under each `[heading]` of a file in this folder."""
    found = {}
    for line in (HERE / name).read_text().splitlines():
        if line.startswith("["):
            lines = found[line.strip("[]")] = []
        elif line and not line.startswith("#"):
            lines.append(line)
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", choices=["cpython", "packages", "pytest"])
    parser.add_argument("names", nargs="*", help="only these packages, groups, or modules such as `descr`")
    parser.add_argument("--tenure", type=Path, default=HERE.parents[1] / "target/release/tenure")
    parser.add_argument("--gc", default="rc,gen")
    own_tests = Path(sysconfig.get_path("stdlib")) / "test"
    parser.add_argument("--tests", type=Path, default=own_tests, help="Python 3.14's package `test`")
    parser.add_argument("--timeout", type=int, default=90, help="seconds for one test")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="how many modules run at once")
    parser.add_argument("--details", action="store_true", help="print the traceback of each new failure")
    options = parser.parse_args()

    is_cpython = options.suite == "cpython"
    others = package_modules if options.suite == "packages" else pytest_modules
    modules = cpython_modules(options.tests, options.names) if is_cpython else list(others(options.names))
    environment = tempfile.TemporaryDirectory()
    tenure = install(options.tenure.resolve(), environment.name) if is_cpython else options.tenure.resolve()
    leave_the_network()
    is_clean = True
    causes = {test: cause for cause, tests in sections("known_failures.txt").items() for test in tests}
    for collector in options.gc.split(","):
        tallies = {}
        known = {test for test, cause in causes.items() if cause != "tracing" or collector != "rc"}
        with ThreadPoolExecutor(options.jobs) as pool:
            runs = pool.map(lambda module: counted(tenure, collector, *module[1:], options.timeout), modules)
            for (group, *_), results in zip(modules, runs):
                for test, (outcome, detail) in results.items():
                    if causes.get(test) != "contract":
                        tallies.setdefault(group, []).append(outcome == "passed")
                    if outcome == "crashed" or outcome != "passed" and known.isdisjoint({test, test.split("::")[0]}):
                        is_clean = False
                        print(collector, outcome, test, *["\n" + detail] * options.details, flush=True)
        for group in {group for group, *_ in modules} - tallies.keys():
            is_clean = False
            print(f"{collector} {group}: no test passes on CPython")
        is_clean &= bool(tallies)
        for name, passes in (tallies | {"all": sum(tallies.values(), [])} if tallies else {}).items():
            print(f"{collector} {name}: {sum(passes)} of {len(passes)} pass ({sum(passes) / len(passes):.1%})")
    return 0 if is_clean else 1


if __name__ == "__main__":
    sys.exit(main())
