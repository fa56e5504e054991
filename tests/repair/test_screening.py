"""The cheap tests of releases save scans, and lead to the plan that whole scans would."""

import os
import signal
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


@pytest.mark.parametrize("rest_changes", [True, False])
@pytest.mark.parametrize("first_cure", [1, 3, 8])
def test_a_release_whose_failing_line_is_the_same_may_still_cure(publish, plan, rest_changes, first_cure):
    publish("lib 1.0")
    for minor in range(9):
        start = f"from app import _compat\nfrom lib import gone\nnumber = {minor * rest_changes}"
        shim = "import lib\nlib.gone = 1" * (minor >= first_cure)
        publish(f"app 1.{minor}", {"app/__init__.py": start, "app/_compat.py": shim}, "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": f"1.{first_cure}"}


def test_of_the_releases_that_keep_the_failing_statement_only_the_ends_are_scanned(publish, plan, scans):
    publish("lib 1.0")
    for minor in range(9):
        imports = f"    from lib import gone\n    number = {minor}" if minor < 7 else "    pass"
        publish(f"app 1.{minor}", f"try:\n{imports}\nexcept ImportError:\n    raise ImportError('no')", "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": "1.7"}
    assert {versions["app"] for versions, _ in scans} == {"1.0", "1.1", "1.6", "1.7"}


@pytest.mark.parametrize(
    "guarded",
    [
        "try:\n    from lib import gone\nexcept ImportError:\n    pass",
        "if False:\n    try:\n        from lib import gone\n    except ImportError:\n        raise",
    ],
)
def test_a_guard_that_only_one_release_has_is_found(publish, plan, guarded):
    publish("lib 1.0")
    plain = "try:\n    from lib import gone\nexcept ImportError:\n    raise"
    for minor in range(9):
        publish(f"app 1.{minor}", guarded if minor == 2 else plain, "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": "1.2"}


@pytest.mark.parametrize(
    ("broken", "cured"),
    [
        ("from lib import f\nf(old=1)", "from lib import legacy as f\nf(old=1)"),
        ("NEW = True\nif NEW:\n    from lib import gone", "NEW = False\nif NEW:\n    from lib import gone"),
    ],
)
def test_a_release_that_binds_the_failing_line_s_names_otherwise_is_found(publish, plan, broken, cured):
    publish("lib 1.0", "def f(): ...\ndef legacy(old): ...")
    for minor in range(6):
        publish(f"app 1.{minor}", f"{cured if minor == 2 else broken}\nnumber = {minor}", "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": "1.2"}


def test_a_last_release_that_cannot_be_installed_says_nothing_of_those_before_it(publish, plan):
    publish("lib 1.0")
    shim = "import lib\nlib.gone = 1"
    for minor in range(6):
        files = {"app/__init__.py": "import app.shim\nfrom lib import gone", "app/shim.py": shim * (minor > 1)}
        publish(f"app 1.{minor}", files, "lib>=2" if minor == 5 else "lib")
    assert moves(plan("app 1.0", "lib 1.0")) == {"app": "1.2"}


def test_a_name_behind_an_alias_of_a_module_is_looked_up_with_no_scan(publish, plan, scans):
    publish("app 1.0", "from lib.old import name", "lib")
    start = "import sys\nfrom lib import new\nsys.modules['lib.old'] = new\ndef __getattr__(name): return table[name]"
    for number in range(1, 5):
        publish(f"lib {number}.0", {"lib/__init__.py": start, "lib/new.py": "name = 1" * (number == 4)})
    assert moves(plan("app 1.0", "lib 1.0")) == {"lib": "4.0"}
    assert [versions["lib"] for versions, _ in scans] == ["1.0", "4.0"]


def test_a_release_that_lacks_what_a_finalist_lacked_is_not_scanned(publish, plan, scans):
    publish("app 1.0", "from lib import f, kept\nf(new=1)", "lib")
    for number in range(1, 6):
        publish(f"lib {number}.0", f"def f({'new' * (number > 1)}): ...\n" + "kept = 1" * (number in (1, 5)))
    found = plan("app 1.0", "lib 1.0")
    assert moves(found) == {"lib": "5.0"}
    assert {versions["lib"] for versions, _ in scans} == {"1.0", "2.0", "5.0"}
    assert [one.version for one in found.rejected if "without lib.kept" in one.reason] == ["3.0", "4.0"]


@pytest.mark.parametrize("guarded", ["from lib import kept", "import app.old"])
def test_a_release_may_lack_a_name_that_the_importer_takes_only_from_older_ones(publish, plan, guarded):
    start = f"import lib\nlib.f(new=1)\nif lib.MAJOR < 7:\n    {guarded}"
    publish("app 1.0", {"app/__init__.py": start, "app/old.py": "from lib import kept" * ("old" in guarded)}, "lib")
    for number in range(1, 8):
        source = "def f(): ...\nkept = 1" if number == 1 else "def f(new): ..."
        publish(f"lib {number}.0", f"MAJOR = {number}\n{source}")
    assert moves(plan("app 1.0", "lib 1.0", entries=("app",))) == {"lib": "7.0"}


def test_a_release_may_lack_a_name_whose_user_it_no_longer_imports(publish, plan):
    publish("app 1.0", "import lib\nlib.f(new=1)", "lib")
    publish("plug 1.0", "from lib.core import kept")
    for number in (1, 2, 3):
        start = "import plug\n" * (number < 3) + f"def f({'new' * (number > 1)}): ..."
        publish(f"lib {number}.0", {"lib/__init__.py": start, "lib/core.py": "kept = 1" * (number == 1)}, "plug")
    assert moves(plan("app 1.0", "lib 1.0", "plug 1.0", entries=("app",))) == {"lib": "3.0"}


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
def test_finalists_are_screened_for_an_earlier_one_s_harm_at_once(publish, installed, forking, monkeypatch):
    publish(
        "app 1.0",
        {"app/__init__.py": "from lib import name\nimport app.b", "app/b.py": "import lib\nlib.g(old=1)"},
        "lib",
    )
    for number in range(1, 5):
        publish(f"lib {number}.0", "name = 1\n" * (number > 1) + f"def g({'old' * (number in (1, 4))}): ...")
    request = Request(target=str(installed("app 1.0", "lib 1.0")), jobs=2)
    alone = fix(replace(request, jobs=1, no_cache=True))
    screened_here, check = [], workbench.Workbench.check
    monkeypatch.setattr(
        workbench.Workbench, "check", lambda *given: screened_here.append(given[2].focus is not None) or check(*given)
    )
    assert fix(request) == alone
    assert (moves(alone), screened_here) == ({"lib": "4.0"}, [False, False])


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
def test_a_release_that_proves_needless_is_not_waited_for(publish, plan, forking, monkeypatch):
    glance = Glances._glance

    def hanging(glances, release):
        return signal.pause() if release.version == "3.0" else glance(glances, release)

    monkeypatch.setattr(Glances, "_glance", hanging)
    publish("app 1.0", "from lib import name", "lib")
    for number in (1, 2, 3):
        publish(f"lib {number}.0", "name = 1" * (number > 1))
    assert moves(plan("app 1.0", "lib 1.0", jobs=2)) == {"lib": "2.0"}


@needs_forks
def test_forks_leave_no_partial_download(publish, plan, forking, tmp_path):
    publish("lib 1.0")
    for number in range(1, 5):
        source = f"from lib import gone\nnumber = {number}" * (number < 4)
        publish(f"app {number}.0", {"app/__init__.py": source, "app/data.dll": ""}, "lib")
    assert moves(plan("app 1.0", "lib 1.0", jobs=3, cache_dir=str(tmp_path / "kept"))) == {"app": "4.0"}
    assert not list((tmp_path / "kept").rglob("*.part"))


@needs_forks
def test_a_fork_has_connections_of_its_own(monkeypatch):
    monkeypatch.setattr(forks, "can_fork", lambda: True)
    client = Client(Connection(), (), ())
    ours = client._adapter
    assert client._adapter is ours
    assert forks.in_a_fork(lambda: client._adapter is not ours)
