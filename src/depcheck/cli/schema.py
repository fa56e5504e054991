"""`depcheck schema`."""

from __future__ import annotations

from argparse import Namespace
from importlib.resources import files

from depcheck.cli.terminal import write


def run(arguments: Namespace) -> int:
    write(files("depcheck.reports").joinpath("schema.json").read_text("utf-8"))
    return 0
