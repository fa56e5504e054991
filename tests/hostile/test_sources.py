"""Damaged and hostile source files. Each scan has 3 GB and 60 s, and must still find the real fault beside them."""

import os
import random
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest
from support.capped import errors, scan_capped
from support.command import COMMAND
from support.miniature import install, make_environment, site_packages
from support.sizable import MODULES, children_of, sizable_environment

from depcheck import limits, pipeline
from depcheck.facts import cache, workers
from depcheck.request import Request

TERMS = 200_000

READABLE = {
    "gbk": "# -*- coding: gbk -*-\n说明 = '中文'\nkept = 1\n".encode("gbk"),
    "latin_1": b"#!/usr/bin/python\n# vim: set fileencoding=latin-1 :\nkept = '\xe9'\n",
    "late_coding": b"#" + b"x" * 2000 + b"\n# coding: latin-1\nkept = '\xe9'\n",
    "bom": b"\xef\xbb\xbfkept = 1\n",
    "crlf": b"def f():\r\n    return \\\r\n 1\r\nkept = 1\r\n",
    "cr": b"def f():\r    pass\rkept = 1",
    "form_feed": b"\x0cdef f():\n\tpass\n\x0c\nkept = 1\n",
    "wide_name": "\uff4bept = 1\n".encode(),  # CPython normalises identifiers
    "long_line": b"kept = [" + b"1, " * 50_000 + b"]\n",
    "long_string": b"kept = '" + b"\\x00" * 1_000_000 + b"'\n",
    "many_branches": b"x = 1\nif x == 0: pass\n" + b"elif x == 2: pass\n" * 300 + b"kept = 1\n",
}
UNREADABLE = {
    "undeclared_gbk": "kept = '中文'\n".encode("gbk"),
    "unknown_coding": b"# coding: no-such-thing\nkept = 1\n",
    "binary_coding": b"# coding: zlib\nkept = 1\n",
    "utf_16": "kept = 1\n".encode("utf-16"),
    "junk": random.Random(1).randbytes(100_000),
    "null_bytes": b"kept = 1\n\0\0\0",
    "cut_off": b"kept = 1\ndef f(a,\n",
    "open_quotes": b"kept = '''" + b"' \" \\\n" * 100_000,
}
TOO_DEEP = {
    "sum": b"kept = " + b"1 + " * TERMS + b"1\n",
    "brackets": b"kept = " + b"(" * TERMS + b")" * TERMS + b"\n",
    "attributes": b"import os\nkept = os" + b".path" * TERMS + b"\n",
    "calls": b"import os\ndef f():\n    return os.getcwd" + b"()" * TERMS + b"\nkept = 1\n",
    "negations": b"kept = " + b"not " * TERMS + b"1\n",
    "lambdas": b"kept = " + b"lambda: " * TERMS + b"1\n",
    "in_a_guard": b"import sys\nif " + b"sys.maxsize + " * TERMS + b"1:\n    kept = 1\n",
    "beside_new_syntax": b"type A[T = int] = t'x'\nkept = " + b"1 + " * TERMS + b"1\n",
    "branches": b"x = 1\nif x: pass\n" + b"elif x: pass\n" * 5000 + b"kept = 1\n",
    "block_beside_new_syntax": b"type A[T = int] = t'x'\nif A:\n    kept = " + b"1 + " * 900 + b"1\n",
    "blocks": b"".join(b" " * depth + b"if 1:\n" for depth in range(2000)) + b" " * 2000 + b"kept = 1\n",
}
# Each holds a template string, so it is lowered wherever Python is older than 3.14.
LOWERED = {
    "template": "TEXT = t'x'\nif TEXT:\n    kept = 1\n",
    "f_string": "t''\nNAMES = {'a': 'b'}\nTEXT = f'{NAMES['a']}'\nif TEXT:\n    kept = 1\n",
    "computed_name": "t''\nNAMES = {'a': 'ept'}\nglobals()[f'k{NAMES['a']}'] = 1\n",
    "star_index": "t''\nKEY = 'a'\nif {'a': 0, ('a',): 1}[*KEY]:\n    kept = 1\n",
    "alias": "t''\ntype A = None\nif A:\n    kept = 1\n",
    "lazy_alias": "import os\ntype A[T] = t'x' | (\n    os.kept  # never evaluated\n)\nkept = 1\n",
}
COSTLY_TO_EVALUATE = {
    "power": "if 9 ** 9 ** 9 ** 9:\n    kept = 1\n",
    "shift": "if 1 << 10 ** 12:\n    kept = 1\n",
    "repeat": "__all__ = ['kept'] * 10 ** 11\nif 'x' * 10 ** 11 or len(__all__):\n    kept = 1\n",
    "padding": "if f'{1:>99999999999}' or '%99999999999d' % 1 or 'x'.zfill(10 ** 11):\n    kept = 1\n",
    "doubling": "a0 = 'xx'\n" + "".join(f"a{n + 1} = a{n} + a{n}\n" for n in range(60)) + "if a60:\n    kept = 1\n",
    "nested": "a0 = (1,)\n" + "".join(f"a{n + 1} = (a{n}, a{n})\n" for n in range(60)) + "if str(a60):\n    kept = 1\n",
    "ranges": "if [0 for a in range(10 ** 9) for b in range(10 ** 9)]:\n    kept = 1\n",
    "loop": "def f():\n    while True:\n        pass\nif f():\n    kept = 1\n",
    "recursion": "def f(n):\n    return f(n + 1) or f(n + 2)\nif f(0):\n    kept = 1\n",
    "backtracking": f"import re\nif not re.match('(a+)+$', '{'a' * 60}b'):\n    kept = 1\n",
}


def scan_beside(folder, odd_files, user):
    """The report on an environment with these files in `lib`, and one plain fault."""
    distributions = {
        "app 1.0": {"app/__init__.py": "from lib import gone", **user},
        "lib 1.0": {"lib/__init__.py": "", **odd_files},
    }
    return scan_capped(make_environment(folder, distributions, requires={"app": ["lib"]}))


def scan_providers(folder, sources, names="kept"):
    users = {f"app/uses_{name}.py": f"from lib.{name} import {names}" for name in sources}
    return scan_beside(folder, {f"lib/{name}.py": source for name, source in sources.items()}, users)


def passed_over(report, names):
    """Those of lib's modules that the report neither lists as unchecked nor finds fault with."""
    said = str(report["unchecked"]) + str([finding["file"] for finding in report["findings"]])
    return [name for name in names if f"lib/{name}.py" not in said]


def test_every_encoding_that_cpython_reads_is_read(tmp_path):
    report = scan_providers(tmp_path, READABLE, "kept, lost")
    assert errors(report) == {("app/__init__.py", "gone")} | {(f"app/uses_{name}.py", "lost") for name in READABLE}
    assert not report["unchecked"]


def test_a_stray_byte_in_a_comment_is_no_error(tmp_path):
    # Most versions of CPython import this.
    assert errors(scan_providers(tmp_path, {"stray": b"\n\nkept = 1  # caf\xe9\n"})) == {("app/__init__.py", "gone")}


def test_an_unreadable_file_is_listed_and_its_names_are_unknown(tmp_path):
    report = scan_providers(tmp_path, UNREADABLE)
    assert not passed_over(report, UNREADABLE)
    assert "kept" not in {symbol for _, symbol in errors(report)}


@pytest.mark.parametrize("as_root", [False, True], ids=["provider", "root"])
def test_expressions_too_deep_for_any_parser(tmp_path, as_root):
    if as_root:
        report = scan_beside(tmp_path, {}, {f"app/{name}.py": source for name, source in TOO_DEEP.items()})
    else:
        report = scan_providers(tmp_path, TOO_DEEP)
        assert not passed_over(report, ["brackets", "blocks"])
    assert "kept" not in {symbol for _, symbol in errors(report)}


def test_lowering_invents_no_values(tmp_path):
    report = scan_providers(tmp_path, LOWERED, "kept, lost")
    missing = [finding for finding in report["findings"] if finding["rule"] != "syntax-error"]
    assert {finding["symbol"] for finding in missing} == {"gone", "lost"}
    assert not report["unchecked"]


def test_guards_that_would_never_finish(tmp_path):
    assert errors(scan_providers(tmp_path, COSTLY_TO_EVALUATE)) == {("app/__init__.py", "gone")}


def test_a_file_of_300_megabytes(tmp_path):
    venv = make_environment(tmp_path, {"lib 1.0": {"lib/__init__.py": "", "lib/huge.py": "kept = 1\n"}})
    install(venv, "app 1.0", {"app/__init__.py": "from lib import gone\nfrom lib.huge import kept"}, requires=["lib"])
    os.truncate(site_packages(venv) / "lib/huge.py", 300_000_000)
    report = scan_capped(venv)
    assert errors(report) == {("app/__init__.py", "gone")}
    assert not passed_over(report, ["huge"])


@pytest.mark.parametrize("link", ["from lib.m{} import *", "from lib.m{} import kept"], ids=["star", "named"])
def test_a_chain_longer_than_the_recursion_limit(tmp_path, link):
    length = 1500
    files = {f"lib/m{number}.py": link.format(number + 1) for number in range(length)}
    files[f"lib/m{length}.py"] = "kept = 1"
    report = scan_beside(tmp_path, files, {"app/user.py": "from lib.m0 import kept, lost"})
    assert errors(report) == {("app/__init__.py", "gone"), ("app/user.py", "lost")}


def test_everything_star_imports_everything(tmp_path):
    stars = "".join(f"from lib.m{number} import *\n" for number in range(40))
    files = {f"lib/m{number}.py": f"name{number} = 1\n{stars}" for number in range(40)}
    report = scan_beside(tmp_path, files, {"app/user.py": "from lib.m0 import name39, lost"})
    assert errors(report) == {("app/__init__.py", "gone"), ("app/user.py", "lost")}


def test_definitions_that_refer_to_each_other(tmp_path):
    mirror = """
        import sys
        from lib import {0}
        from lib.{0} import FLAG, Base as Other, call as forward, __all__
        class Base(Other): ...
        def call(**options):
            return forward(**options)
        def __getattr__(name):
            return getattr({0}, name)
        if FLAG:
            sys.modules[__name__] = {0}
    """
    user = "from lib.a import *\nfrom lib.a import Base, call, thing\nBase.member, Base(1), call(key=1)"
    scan_beside(tmp_path, {"lib/a.py": mirror.format("b"), "lib/b.py": mirror.format("a")}, {"app/user.py": user})


def test_odd_import_statements(tmp_path):
    user = {
        "app/above.py": "from ...... import thing",
        "app/long.py": f"import lib.{'x' * 5000}\nimport lib{'.x' * 3000}",
        "app/literal.py": "import importlib\n"
        + "".join(f"importlib.import_module({name!r})\n" for name in ("", ".", "a..b", "/etc/x", "lib.\0", "\ud800")),
    }
    scan_beside(tmp_path, {}, user)


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_a_worker_that_is_killed_costs_nothing(tmp_path):
    command = [*COMMAND, "scan", str(sizable_environment(tmp_path)), "--jobs", "2", "--no-cache", "--format", "github"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as scan:
        while not (started := children_of(scan.pid)):
            assert scan.poll() is None, "the scan started no worker"
            time.sleep(0.002)
        os.kill(started[0], signal.SIGKILL)
        out, err = scan.communicate(timeout=60)
    assert scan.returncode == 1, err
    assert all(f"gone{number}" in out for number in range(MODULES))


def test_a_file_that_kills_its_worker_costs_that_file(tmp_path, monkeypatch):
    fatal = (
        "import os; from depcheck.facts import workers; read = workers.encoded_facts; "
        "workers.encoded_facts = lambda data, reading: os._exit(9) if b'gone7\\n' in data else read(data, reading); "
    )
    monkeypatch.setattr(workers, "_BOOTSTRAP", workers._BOOTSTRAP.replace("from depcheck", fatal + "from depcheck"))
    finish = cache.FactCache._finish

    def leave_it_to_the_worker(self, job):
        while self._pool and job.task != "refusal" and job.result is None:
            time.sleep(0.002)
        return finish(self, job)

    monkeypatch.setattr(cache.FactCache, "_finish", leave_it_to_the_worker)
    monkeypatch.setattr(limits, "CLOCK_GRAIN_NS", 0)
    request = Request(target=str(sizable_environment(tmp_path)), jobs=2, cache_dir=str(tmp_path / "cache"))
    report = pipeline.scan(request)
    assert {error.symbol for error in report.errors} == {f"gone{number}" for number in range(MODULES) if number != 7}
    assert ["app/m7.py" in entry.subject for entry in report.unchecked] == [True]
    assert len(pipeline.scan(replace(request, jobs=1)).errors) == MODULES, "the loss must not be kept"


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
def test_a_fault_in_the_thread_that_feeds_a_worker_does_not_hang_the_scan(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_send", lambda stream, value: 1 / 0)
    report = pipeline.scan(Request(target=str(sizable_environment(tmp_path)), jobs=2, no_cache=True))
    assert report.unchecked
    accounted_for = {finding.file for finding in report.findings} | {entry.subject for entry in report.unchecked}
    assert accounted_for >= {f"app/m{number}.py" for number in range(MODULES)}
