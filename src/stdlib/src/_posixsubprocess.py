"""What `subprocess` needs in order to be imported. Tenure starts no processes."""

from posix import system as fork_exec

__all__ = ["fork_exec"]
