"""The Python source beside a compiled module describes it, but does not run."""

import importlib.machinery

import pytest
from support.miniature import make_environment

from depcheck import pipeline
from depcheck.request import Request

COMPILED = {f"lib/fast{importlib.machinery.EXTENSION_SUFFIXES[0]}": b"__pyx_module"}
SOURCES = [
    "import cython\nWIDTH = cython.sizeof(cython.int)\n",
    "from cython import declare\ndeclare(int, 1)\n",
    "from cython.cimports.libc import math\n",
]


def errors(folder, files):
    distributions = {
        "app 1.0": {"app.py": "import lib.fast\nfrom lib import gone\n"},
        "lib 1.0": {"lib/__init__.py": "", **files},
    }
    venv = make_environment(folder, distributions, requires={"app": ["lib"]})
    return [error.symbol or error.module for error in pipeline.scan(Request(target=str(venv), no_cache=True)).errors]


@pytest.mark.parametrize("source", SOURCES)
def test_an_import_of_the_compiler_is_no_fault_and_hides_none(tmp_path, source):
    assert errors(tmp_path, {"lib/fast.py": source, **COMPILED}) == ["gone"]


def test_source_that_was_not_compiled_does_need_it(tmp_path):
    assert "cython" in errors(tmp_path, {"lib/fast.py": SOURCES[0]})
