"""Importing this puts the packages that `setup` installed first on `sys.path`."""

import sys
from pathlib import Path

APPLICATIONS = Path(__file__).resolve().parents[1]
PACKAGES = APPLICATIONS.parents[1] / "target" / "applications"


def is_installed() -> bool:
    try:
        return (PACKAGES / "requirements.txt").read_bytes() == (APPLICATIONS / "requirements.txt").read_bytes()
    except FileNotFoundError:
        return False


if not is_installed():
    sys.exit(f"{sys.argv[0]}: the packages are missing or out of date; run {APPLICATIONS / 'setup'}")
sys.path.insert(0, str(PACKAGES))
