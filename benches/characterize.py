"""Prints a Markdown table of what each program asks of a collector.

    python3 benches/characterize.py target/release/tenure benches/applications/*.py

The live size and the cyclic share come from `tenure lifetimes`, and the rest from a run under `gen` that counts its work.
"""

import argparse
import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

HEADING = ["Application", "Allocates, MB", "MB/s", "Live, MB", "Survives", "Cyclic", "Stores"]
DEAD_CYCLES = "(dead cycles"


def figures(command: list[str], output: Path) -> Any:
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return json.loads(output.read_text())


def row(tenure: str, program: Path, output: Path) -> list[str]:
    run = figures([tenure, "--gc=gen", "--gc-probe=counts", f"--gc-stats={output}", str(program)], output)
    profile = figures([tenure, "lifetimes", "--gc=rc", f"--json={output}", str(program)], output)
    live = sum(each["bytes"] for each in profile["peak"]["holdings"] if not each["path"].startswith(DEAD_CYCLES))
    allocated, cyclic = (sum(site[key] for site in profile["sites"]) for key in ("bytes", "cyclic_bytes"))
    return [
        f"`{program.stem}`",
        f"{run['allocated_bytes'] / 1e6:,.0f}",
        f"{run['allocated_bytes'] / 1e6 / run['wall_seconds']:,.0f}",
        f"{live / 1e6:,.0f}",
        f"{run['promoted_bytes'] / run['allocated_bytes']:.0%}",
        f"{cyclic / allocated:.0%}",
        f"{run['counters']['barrier_hits'] / run['allocated_objects'] * 1000:,.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tenure", help="the binary")
    parser.add_argument("programs", nargs="+", type=Path)
    options = parser.parse_args()
    print("| " + " | ".join(HEADING) + " |\n" + "| --- " * len(HEADING) + "|")
    with tempfile.TemporaryDirectory() as folder:
        for program in options.programs:
            print("| " + " | ".join(row(options.tenure, program, Path(folder, "figures.json"))) + " |", flush=True)


if __name__ == "__main__":
    main()
