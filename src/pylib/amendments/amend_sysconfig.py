"""The paths of `sysconfig` agree with those of `site`."""

# Inserted at the end.


def _get_implementation() -> str:
    return "Python"
