"""The work on a chain of star imports grows with its length, and not with the square."""

from support.miniature import make_environment

from depcheck import pipeline
from depcheck.request import Request
from depcheck.resolve.names import Names


def test_a_function_s_header_is_not_looked_up_along_the_chain(tmp_path, monkeypatch):
    steps, star, count = [], Names._star, 60
    monkeypatch.setattr(Names, "_star", lambda *given: steps.append(given[-1]) or star(*given))
    lib = {f"lib/m{at}.py": f"def f{at}(value): ...\nfrom lib.m{at + 1} import *" for at in range(count)}
    lib |= {"lib/__init__.py": "", f"lib/m{count}.py": "def last(): ..."}
    app = {"app/__init__.py": "from lib.m0 import last\nundef = 1\nundef\nlast(extra=1)"}
    venv = make_environment(tmp_path, {"app 1.0": app, "lib 1.0": lib}, requires={"app": ["lib"]})
    report = pipeline.scan(Request(target=str(venv), no_cache=True, jobs=1))
    assert [error.rule for error in report.errors] == ["call-mismatch"]
    assert len(steps) < 5 * count
