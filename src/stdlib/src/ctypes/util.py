"""Tenure can load no shared library, so a program that looks for one takes its fallback."""


def find_library(name: str) -> None:
    return None
