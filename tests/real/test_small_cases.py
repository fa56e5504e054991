"""Real breakages, installed from pins: the trigger fails, depcheck says why, and the healed twin is clear of it."""

import platform

import msgspec
import pytest

from benchmarks.accuracy.cases import FOUND, verdict
from benchmarks.environments import run_code
from benchmarks.real_cases import load_case

# Pure Python, or with wheels for every Python that depcheck runs on, and no different on any of them.
CASES = ("toolbelt-urllib3-appengine", "typer-click-make-metavar", "setuptools-packaging-strip-trailing-zero")


@pytest.mark.parametrize("name", CASES)
def test_case(name):
    case = msgspec.structs.replace(load_case(name), python=platform.python_version().rpartition(".")[0])
    assert case.error.partition(":")[0] in run_code(case.broken(), case.trigger).stderr
    assert run_code(case.healed(), case.trigger).returncode == 0
    assert verdict(case) in FOUND
