"""The cheap tests of releases save scans, and lead to the plan that whole scans would."""

import os
import tempfile
from dataclasses import replace

import pytest

from depcheck import limits, pipeline
from depcheck.checks import run
from depcheck.index.configuration import Connection
from depcheck.index.http import Client
from depcheck.queries import forks
from depcheck.repair import workbench
from depcheck.repair.glances import Glances
from depcheck.repair.search import fix
from depcheck.request import Request

SERVES_OLD_MODULES = """
import sys
from importlib.util import spec_from_loader
MOVED = {"old": "new"}
class Finder:
    def find_spec(self, name, path, target=None):
        return spec_from_loader(name, self) if name.rpartition(".")[2] in MOVED else None
sys.meta_path.append(Finder())
"""
needs_forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


@pytest.fixture
def scans(monkeypatch):
    """The version of each distribution in every scan, and whether it was a whole one."""
    made, check = [], pipeline.check_environment

    def noting(environment, request):
        made.append(({name: one.version for name, one in environment.installed.items()}, request.focus is None))
        return check(environment, request)

    monkeypatch.setattr(forks, "can_fork", lambda: False)
    monkeypatch.setattr(workbench, "can_fork", lambda: False)
    monkeypatch.setattr(pipeline, "check_environment", noting)
    return made


@pytest.fixture
def forking(monkeypatch):
    monkeypatch.setattr(workbench, "can_fork", lambda: True)  # the index has a thread


@pytest.fixture
def many_releases(publish, installed):
    publish("app 1.0", "import lib\nlib.connect(proxies=1)", "lib")
    for number in range(1, 13):
        publish(f"lib {number}.0", f"def connect({'proxies' * (number >= 7)}): ...")
    return Request(target=str(installed("app 1.0", "lib 1.0")), jobs=2)


def moves(plan):
    return {change.name: change.after for change in plan.changes}


def test_a_release_that_differs_only_after_the_failing_import_is_not_scanned(publish, plan, scans):
    publish("lib 1.0")
    publish("app 1.0", "from lib import gone\nfirst = 1", "lib")
    publish("app 1.1", "# a remark\nfrom lib import gone\nsecond = 1", "lib")
    publish("app 1.2", "import lib\nlib.gone = 1\nfrom lib import gone\nfirst = 1", "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": "1.2"}
    assert "1.1" not in {versions["app"] for versions, _ in scans}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "try:\n    from lib import gone\nexcept ImportError:\n    raise",
            "try:\n    from lib import gone\nexcept ImportError:\n    gone = None",
        ),
        (
            "def run():\n    if OLD:\n        from lib import gone\nOLD = True\nrun()",
            "def run():\n    if OLD:\n        from lib import gone\nOLD = False\nrun()",
        ),
    ],
    ids=["its handler", "a function's guard"],
)
def test_what_follows_a_failing_line_and_can_mend_it(publish, plan, before, after):
    publish("lib 1.0")
    publish("app 1.0", before, "lib")
    publish("app 1.1", after, "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": "1.1"}


def test_a_fault_that_only_the_checks_of_the_target_show_is_screened_with_them(publish, plan, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SCANS", 1)
    for number in range(1, 7):
        script = {f"app-{number}.0.dist-info/entry_points.txt": "[console_scripts]\napp = app:main\n"}
        publish(f"app {number}.0", {"app/__init__.py": "def main(): ..." * (number == 6), **script})
    assert moves(plan("app 1.0", fail_on="warning")) == {"app": "6.0"}


def test_one_scan_looks_for_the_fault_and_for_an_earlier_finalist_s_harm(publish, plan, scans):
    uses = {"app/a.py": "import lib\nlib.f(new=1)", "app/b.py": "import lib\nlib.g(old=1)"}
    publish("app 1.0", {"app/__init__.py": "from app import a, b", **uses}, "lib")
    publish("lib 1.0", "def f(): ...\ndef g(old): ...")
    for number in (2, 3):
        publish(f"lib {number}.0", "def f(new): ...\ndef g(): ...")
    publish("lib 4.0", "def f(new): ...\ndef g(old): ...")
    assert moves(plan("app 1.0", "lib 1.0")) == {"lib": "4.0"}
    assert [is_whole for versions, is_whole in scans if versions["lib"] == "3.0"] == [False]


def test_a_name_that_was_in_doubt_and_is_surely_gone_needs_no_scan(publish, plan, scans):
    publish("app 1.0", "from lib import name\nimport other", "lib", "other")
    publish("other 1.0", "from lib.old import thing", "lib")
    publish("lib 1.0", {"lib/__init__.py": SERVES_OLD_MODULES, "lib/new.py": ""})
    for number in (2, 3):
        publish(f"lib {number}.0", {"lib/__init__.py": "name = 1", "lib/old.py": ""})
    publish("lib 4.0", {"lib/__init__.py": "name = 1", "lib/old.py": "thing = 1"})
    assert moves(plan("app 1.0", "lib 1.0", "other 1.0")) == {"lib": "4.0"}
    assert {versions["lib"] for versions, _ in scans} == {"1.0", "2.0", "4.0"}


def test_without_a_cache_the_scans_of_a_search_still_share_their_work(publish, plan, scans, monkeypatch, tmp_path):
    checked, check = [], run._check_module
    monkeypatch.setattr(limits, "CLOCK_GRAIN_NS", 0)
    monkeypatch.setattr(run, "_check_module", lambda *given: checked.append(given[1].name) or check(*given))
    publish("app 1.0", "from lib import name\nimport other", "lib", "other")
    for label, source in (("lib 1.0", ""), ("lib 2.0", "name = 1"), ("other 1.0", "")):
        publish(label, source)
    found = plan("app 1.0", "lib 1.0", "other 1.0", no_cache=True, cache_dir=str(tmp_path / "unused"), jobs=1)
    assert (moves(found), len(scans), checked.count("other")) == ({"lib": "2.0"}, 2, 1)
    assert not (tmp_path / "unused").exists()


@needs_forks
def test_releases_that_are_screened_at_once_give_the_plan_of_one_job(many_releases, forking, monkeypatch):
    here, glance = [], Glances._glance
    monkeypatch.setattr(Glances, "_glance", lambda *given: here.append(given[1]) or glance(*given))
    alone = fix(replace(many_releases, jobs=1, no_cache=True))
    count = len(here)
    here.clear()
    assert fix(many_releases) == alone
    assert moves(alone) == {"lib": "7.0"}
    assert len(here) < count / 2


@needs_forks
def test_releases_that_were_only_expected_do_not_count_as_tried(many_releases, forking, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_CANDIDATES", 3)
    tried = []
    found = fix(replace(many_releases, jobs=3), lambda activity, done, total: tried.append(activity))
    assert found.gave_up == "The search stopped after trying 3 releases."
    assert [one for one in tried if one.startswith("Trying")] == [f"Trying lib {number}.0" for number in (2, 3, 4)]


@needs_forks
def test_the_release_of_a_fork_that_dies_is_screened_here(many_releases, forking, monkeypatch, tmp_path):
    parent, glance = os.getpid(), Glances._glance

    def dying(*given):
        if os.getpid() != parent:
            tempfile.mkdtemp()
            os._exit(1)
        return glance(*given)

    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setattr(Glances, "_glance", dying)
    assert moves(fix(many_releases)) == {"lib": "7.0"}
    assert not list(scratch.iterdir())


@needs_forks
def test_a_fork_has_connections_of_its_own(monkeypatch):
    monkeypatch.setattr(forks, "can_fork", lambda: True)
    client = Client(Connection(), (), ())
    ours = client._adapter
    assert client._adapter is ours
    assert forks.in_a_fork(lambda: client._adapter is not ours)
