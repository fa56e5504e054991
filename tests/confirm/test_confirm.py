"""`--confirm` agrees with true findings, refutes false ones, and owns up when it cannot tell."""

import time
from dataclasses import replace

import pytest
from support.command import depcheck
from support.examples import parse_example
from support.miniature import site_packages

from depcheck import limits, pipeline
from depcheck.confirm import confirm
from depcheck.model import Finding, Location, Report, Target

LIB = """
#: lib/__init__.py
kept = 1
__version__ = "1.0"
def call(a): ...
def forward(**options): ...
class Base:
    def __init__(self): ...
    def method(self, context): ...
def triple(): return 1, 2, 3
def register(key):
    if key in ("taken",): raise ValueError(key)
import abc, dataclasses
class Key(abc.ABC):
    @abc.abstractmethod
    def sign(self): ...
@dataclasses.dataclass
class Output:
    loss: int = 0
"""
TARGET = Target(kind="venv", path="", python="", platform="")


def claim(rule="missing-name", **fields):
    defaults = {"module": "lib", "symbol": "gone", "file": "app.py", "line": 1, "severity": "error"}
    return Finding(rule=rule, message="", **defaults | fields)


def verdict_on(folder, source, finding, **changes):
    """What the interpreter says of a finding that was made up, so that a false one can be put to it."""
    example = parse_example("confirm", f"#: app.py\n{source}\n{LIB}")
    environment = replace(pipeline.open_target(example.request(example.install(folder))), **changes)
    return confirm(environment, Report(target=TARGET, findings=(finding,))).findings[0].confirmation


@pytest.mark.parametrize(("body", "verdict"), [("pass", "confirmed"), ("def sign(self): ...", "refuted")])
def test_a_class_is_asked_for_its_abstract_methods(tmp_path, body, verdict):
    finding = claim("abstract-method", symbol="Mine.sign", line=2)
    assert verdict_on(tmp_path, f"import lib\nclass Mine(lib.Key):\n    {body}", finding).verdict == verdict


@pytest.mark.parametrize(
    "source",
    [
        "from lib import (\n    kept,\n    gone,\n    lost,\n)",
        "import lib.gone",
        "import lib\nlib.gone",
        "import lib\nlib.Base.gone",
        "import lib\nlib.call(\n    1,\n    gone=1,\n)",
        "import lib\nif lib.__version__ != '2.0':\n    raise RuntimeError('too old')",
        "try:\n    import lib.gone\nexcept ImportError:\n    raise RuntimeError('install it')",
        "print 'hello'",
        "import lib\nfirst, second = lib.triple()",
        "import lib\nlib.register('taken')",
        "import dataclasses, lib\n@dataclasses.dataclass\nclass Mine(lib.Output):\n    size: int",
    ],
)
def test_a_line_that_fails_is_confirmed(tmp_path, source):
    example = parse_example("confirm", f"#: app.py\n{source}\n{LIB}")
    report = pipeline.scan(replace(example.request(example.install(tmp_path)), confirm=True))
    assert report.errors
    for error in report.errors:
        assert (error.confirmation.verdict, error.confirmation.detail[:14]) == ("confirmed", "the line fails")


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    from lib import gone",
        "def f():\n    import lib.gone",
        "import lib\ndef f():\n    lib.gone",
        "def f():\n    from lib import call\n    call(1, gone=1)",
        "import lib\nclass C(lib.Base):\n    def __init__(self):\n        super().__init__(1)",
        "import lib\nclass C(lib.Base):\n    def f(self):\n        self.method()",
        "import lib\ndef f(base: lib.Base):\n    base.method()",
    ],
)
def test_in_a_function_it_says_that_the_line_was_not_run(tmp_path, source):
    example = parse_example("confirm", f"#: app.py\n{source}\n{LIB}")
    (finding,) = pipeline.scan(replace(example.request(example.install(tmp_path)), confirm=True)).findings
    assert finding.confirmation.verdict == "confirmed"
    assert "was not run" in finding.confirmation.detail


@pytest.mark.parametrize(
    ("source", "finding"),
    [
        ("from lib import kept", claim(symbol="kept")),
        ("if 0: from lib import gone", claim()),
        ("def f(): from lib import kept", claim(symbol="kept", function="f")),
        ("from lib import kept, gone", claim(symbol="kept")),
        ("def f(): import lib", claim("missing-module", symbol=None, function="f")),
        ("import lib\ndef f(): lib.call(a=1)", claim("call-mismatch", symbol="a", line=2, function="f")),
        ("import lib", claim("syntax-error", module=None, symbol=None)),
        (
            "import lib; lib.gone = 1; import mid\n#: mid.py\nfrom lib import gone",
            claim(file="mid.py", chain=(Location("app.py", 1),)),
        ),
        (
            "try: import mid\nexcept ImportError: pass\n#: mid.py\nfrom lib import gone",
            claim(file="mid.py", when="startup", chain=(Location("app.py", 1),)),
        ),
    ],
)
def test_a_false_finding_is_refuted(tmp_path, source, finding):
    assert verdict_on(tmp_path, source, finding).verdict == "refuted"


@pytest.mark.parametrize(
    ("source", "finding", "words"),
    [
        ("raise RuntimeError('no GPU')\nfrom lib import gone", claim(line=2), "no GPU"),
        ("from gpu import gone\n#: gpu.py\nraise ImportError('libcuda.so.1')", claim(module="gpu"), "libcuda"),
        (
            "def f(): import gpu\n#: gpu.py\nimport driver",
            claim("missing-module", module="gpu", function="f"),
            "driver",
        ),
        ("import lib\ndef f(): lib.forward(x=1)", claim("call-mismatch", line=2, function="f"), "keywords"),
        ("import os; os.kill(os.getpid(), 9)", claim(), "signal 9"),
        ("import os; os._exit(0)", claim(), "exited"),
        ("", claim("unmet-requirement"), "cannot show"),
    ],
)
def test_another_failure_is_untestable(tmp_path, source, finding, words):
    said = verdict_on(tmp_path, source, finding)
    assert said.verdict == "untestable"
    assert words in said.detail


def test_the_time_limit_stops_the_child_and_what_it_started(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CONFIRM_SECONDS", 0.5)
    survivor = tmp_path / "survivor"
    source = f"import os, time\nos.fork()\ntime.sleep(0.8)\nopen({str(survivor)!r}, 'w')"
    assert "no answer within" in verdict_on(tmp_path, source, claim()).detail
    time.sleep(0.6)
    assert not survivor.exists()


@pytest.mark.parametrize("kind", ["image", "rootfs", "requirements"])
def test_what_is_not_installed_here_is_never_run(tmp_path, kind):
    trace = tmp_path / "trace"
    assert verdict_on(tmp_path, f"open({str(trace)!r}, 'w')", claim(), kind=kind).verdict == "untestable"
    assert not trace.exists()


def test_the_command_keeps_the_output_and_the_target_clean(tmp_path, capfd):
    source = "import sys; print('noise'); sys.stdin.read(); open('litter', 'w')\nfrom lib import gone"
    venv = parse_example("confirm", f"#: app.py\n{source}\n{LIB}").install(tmp_path)
    before = set(site_packages(venv).rglob("*"))
    outcome = depcheck("scan", venv, "--confirm")
    assert (outcome.code, "confirmed" in outcome.out) == (1, True)
    assert (set(site_packages(venv).rglob("*")), capfd.readouterr().out) == (before, "")
