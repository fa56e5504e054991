"""`fix` on miniature environments, against a real index on loopback."""

import os
import shlex
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise

import pytest
from support.command import depcheck
from support.miniature import install, run_python, site_packages
from uv import find_uv_bin

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.graph.program import Program
from depcheck.pipeline import scan
from depcheck.queries import forks
from depcheck.repair.ladder import first_passing
from depcheck.repair.search import fix
from depcheck.request import Focus, Request

USES = "from lib import thing"
HAS = "thing = 1"
KNOWN_ISSUE = """
schema = 1
level = "error"
fails = "app"
because-of = "lib"
when = "startup"
summary = "it hangs"
symptom = "no answer"
cure = "Avoid lib 2.0."
established = "reproduced"
evidence = "Made up for this test."
versions = { app = ">=1", lib = "==2.0" }
"""


def moves(plan):
    return {change.name: change.after for change in plan.changes}


def really_run(command):
    path = f"{os.path.dirname(find_uv_bin())}:{os.environ['PATH']}"
    variables = {**os.environ, "PATH": path, "UV_NO_CACHE": "1", "UV_DEFAULT_INDEX": os.environ["PIP_INDEX_URL"]}
    subprocess.run(command, shell=True, check=True, env=variables)


@pytest.fixture
def incident(index, publish):
    """An engine that needs a newer grammar, whose newest releases would move what the engine pins."""
    index.metadata_files = True
    publish("vllm 1.0", "from grammar import normalize\nimport tiles", "grammar>=1.1", "ffi==1.0", "tiles==1.0")
    publish("tiles 1.0", "from ffi import legacy", "ffi")
    publish("ffi 1.0", "legacy = 1")
    publish("ffi 2.0")
    publish("grammar 1.0", "", "ffi")
    publish("grammar 1.1", "normalize = 1", "ffi")
    publish("grammar 1.2", "normalize = 1", "ffi", tag="cp27-none-any")
    publish("grammar 1.3", "normalize = 1", "ffi>=2")
    return "vllm 1.0", "tiles 1.0", "ffi 1.0", "grammar 1.0"


def test_the_plan_really_cures_and_says_why_not_the_newest(incident, installed):
    venv = installed(*incident)
    outcome = depcheck("fix", venv, "--format", "json")
    plan = outcome.json
    assert (outcome.code, plan["changes"]) == (0, [{"name": "grammar", "from": "1.0", "to": "1.1"}])
    assert (len(plan["fixed"]), plan["remaining"], plan["violates"]) == (1, [], [])
    reasons = {one["version"]: one["reason"] for one in plan["rejected"]}
    assert reasons["1.3"] == "needs ffi>=2; vllm pins 1.0"
    assert "no wheel" in reasons["1.2"]
    assert run_python(venv, "import vllm").returncode == 1
    really_run(plan["command"])
    assert run_python(venv, "import vllm").returncode == 0


def test_pins_that_cannot_both_be_met_do_not_stop_the_cure(incident, publish, plan):
    publish("sglang 1.0", "import grammar\nfrom ffi import never", "grammar==1.0")
    found = plan(*incident, "sglang 1.0")
    assert moves(found) == {"grammar": "1.1"}
    assert [(one.requirer.name, one.requirement, one.new) for one in found.violates] == [
        ("sglang", "grammar==1.0", True)
    ]
    assert [finding.symbol for finding in found.remaining] == ["never"]


def test_a_healthy_environment_needs_no_plan_and_no_index(index, publish, plan):
    publish("lib 1.0")
    found = plan("lib 1.0")
    assert (found.changes, found.command, index.seen) == ((), None, [])


@pytest.mark.parametrize(
    ("having", "expected"), [(range(1, 8), 7), (range(43, 60), 43), ([*range(1, 38), 44, 45], 37), ([14], 14)]
)
def test_the_nearest_release_up_or_down(publish, plan, having, expected):
    publish("app 1.0", USES, "lib")
    for number in range(1, 60):
        publish(f"lib {number}.0", HAS if number in having else "")
    assert moves(plan("app 1.0", "lib 40.0")) == {"lib": f"{expected}.0"}


def test_fewer_changes_beat_an_unbroken_range_which_beats_nearness(publish, plan, tmp_path):
    publish("app 1.0", USES, "lib!=2.0")
    publish("lib 1.0")
    publish("lib 2.0", HAS)
    publish("lib 3.0", HAS, "more")
    publish("more 1.0")
    assert moves(plan("app 1.0", "lib 1.0")) == {"lib": "2.0"}
    publish("lib 4.0", HAS)
    assert moves(fix(Request(target=str(tmp_path / "venv")))) == {"lib": "4.0"}


def test_what_a_change_requires_comes_along(publish, plan):
    publish("app 1.0", USES, "lib")
    publish("lib 2.0", "", "hub>=3")
    publish("lib 1.0", HAS, "hub<3", "new[more]")
    publish("new 1.0", "", "extra; extra == 'more'")
    for label in ("hub 1.0", "hub 2.0", "hub 3.0", "extra 1.0", "extra 2.0"):
        publish(label)
    assert moves(plan("app 1.0", "lib 2.0", "hub 3.0")) == {"lib": "1.0", "hub": "2.0", "new": "1.0", "extra": "2.0"}


def test_yanked_and_pre_releases_only_when_nothing_else_serves(publish, plan, tmp_path):
    publish("app 1.0", USES, "lib")
    publish("lib 1.0")
    publish("lib 2.0", HAS, yanked=True)
    publish("lib 3.0rc1", HAS)
    assert moves(plan("app 1.0", "lib 1.0")) == {"lib": "2.0"}
    publish("lib 4.0", HAS)
    assert moves(fix(Request(target=str(tmp_path / "venv")))) == {"lib": "4.0"}


def test_a_cure_that_breaks_something_else_is_passed_over(publish, plan):
    publish("app 1.0", USES, "lib")
    publish("other 1.0", "from lib import kept", "lib")
    publish("lib 1.0", "kept = 1")
    publish("lib 2.0", HAS)
    publish("lib 3.0", "thing = kept = 1")
    found = plan("app 1.0", "other 1.0", "lib 1.0")
    assert moves(found) == {"lib": "3.0"}
    assert "kept" in next(one.reason for one in found.rejected if one.version == "2.0")


def test_a_fault_that_was_suspected_before_is_not_new(publish, plan):
    publish(
        "app 1.0",
        {"app/__init__.py": "import lib.part\n__all__ = ['other']", "app/other.py": "from lib import gone"},
        "lib",
    )
    publish("lib 1.0", "def keys():\n    yield 'kept'\nglobals().update({key: 1 for key in keys()})\n")
    publish("lib 2.0", {"lib/__init__.py": "", "lib/part.py": ""})
    found = plan("app 1.0", "lib 1.0")
    assert moves(found) == {"lib": "2.0"}
    assert [finding.symbol for finding in found.remaining] == ["gone"]


def test_or_is_cured_in_its_turn(publish, plan):
    publish("app 1.0", USES, "lib")
    publish("other 1.0", "from lib import kept", "lib")
    publish("other 2.0", "import lib", "lib")
    publish("lib 1.0", "kept = 1")
    publish("lib 2.0", HAS)
    assert moves(plan("app 1.0", "other 1.0", "lib 1.0")) == {"lib": "2.0", "other": "2.0"}


def test_cures_that_all_do_harm_leave_room_for_another_direction(publish, plan):
    publish("app 1.0", "import lib", "lib")
    publish("app 1.1", USES, "lib")
    publish("other 1.0", "from lib import kept", "lib")
    publish("lib 1.0", "kept = 1")
    for number in range(2, 12):
        publish(f"lib {number}.0", HAS)
    assert moves(plan("app 1.1", "other 1.0", "lib 1.0")) == {"app": "1.0"}


def test_one_newer_importer_beats_two_older_providers(publish, plan):
    publish("app 1.0", f"{USES}\nfrom base import thing", "lib", "base")
    publish("app 2.0", "import lib, base", "lib", "base")
    for name in ("lib", "base"):
        publish(f"{name} 1.0", HAS)
        publish(f"{name} 2.0")
    assert moves(plan("app 1.0", "lib 2.0", "base 2.0")) == {"app": "2.0"}


def test_a_release_that_drops_the_whole_feature_cures_no_warning(publish, plan):
    unused = {"app/__init__.py": "", "app/extra/__init__.py": "", "app/extra/use.py": USES}
    publish("app 1.0", unused, "lib")
    publish("app 2.0", "", "lib")
    for number, source in enumerate([HAS, "", ""], 1):
        publish(f"lib {number}.0", source)
    publish("other 1.0", "", "lib>=2")
    assert moves(plan("app 1.0", "lib 3.0", "other 1.0", fail_on="warning")) == {"lib": "1.0"}


def test_a_focused_scan_checks_only_its_entries(publish, installed):
    publish("app 1.0", {"app/__init__.py": "from lib import first", "app/part.py": "from lib import second"}, "lib")
    publish("lib 1.0")
    request = Request(target=str(installed("app 1.0", "lib 1.0")), entries=("app.part",))
    assert {error.symbol for error in scan(request).errors} == {"first", "second"}
    assert {error.symbol for error in scan(replace(request, focus=Focus(modules=request.entries))).errors} == {"second"}


def test_a_focus_on_code_leaves_out_the_checks_of_the_target(publish, installed):
    publish("lib 1.0")
    publish("app 1.0", "from lib import gone", "lib", "absent")
    request = Request(target=str(installed("app 1.0", "lib 1.0")))
    narrow, wide = (scan(replace(request, focus=Focus(modules=("app",), is_code_only=only))) for only in (True, False))
    assert [finding.rule for finding in narrow.findings] == ["missing-name"]
    assert [finding.rule for finding in wide.findings] == ["missing-name", "unmet-requirement"]


def test_a_cure_by_a_patch_far_from_the_fault(publish, plan):
    use = "import lib\nlib.old_name()"
    publish("app 1.0", use, "lib")
    patch = {"app/compat/__init__.py": "import shim.lib2", "app/__init__.py": f"import app.compat\n{use}"}
    publish("app 1.1", patch, "lib", "shim")
    publish("shim 1.0", {"shim/__init__.py": "", "shim/lib2.py": "import lib\nlib.old_name = print"})
    publish("lib 2.0")
    assert moves(plan("app 1.0", "lib 2.0")) == {"app": "1.1", "shim": "1.0"}


def test_a_harm_that_one_finalist_did_is_looked_for_before_the_next_is_scanned(publish, plan, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_SCANS", 2)
    publish("app 1.0", "from lib import name, connect\nconnect(proxies=1)", "lib")
    publish("lib 1.0", "def connect(proxies): ...")
    for version in ("2.0", "3.0"):
        publish(f"lib {version}", "name = 1\ndef connect(): ...")
    publish("lib 4.0", "name = 1\ndef connect(proxies): ...")
    assert moves(plan("app 1.0", "lib 1.0")) == {"lib": "4.0"}


def test_a_search_leaves_its_scans_to_forks(publish, plan, monkeypatch):
    here, link = [], Program.link
    monkeypatch.setattr(forks, "can_fork", lambda: True)  # the index has a thread
    monkeypatch.setattr(Program, "link", lambda *given: here.append(True) or link(*given))
    publish("app 1.0", "import lib\nlib.connect(proxies=1)", "lib")
    publish("lib 1.0", "def connect(proxies=None): ...")
    publish("lib 2.0", "def connect(): ...")
    assert moves(plan("app 1.0", "lib 2.0")) == {"lib": "1.0"}
    assert not here


def test_a_call_is_cured_by_the_release_that_takes_it(publish, plan):
    publish("app 1.0", "import lib\nlib.connect(proxies=1)", "lib")
    for number, parameters in enumerate(["proxies", "proxies", "proxy", "proxy"], 1):
        publish(f"lib {number}.0", f"def connect({parameters}): pass")
    assert moves(plan("app 1.0", "lib 4.0")) == {"lib": "2.0"}


def test_a_known_issue_counts_as_a_new_error(publish, plan, tmp_path):
    (tmp_path / "rules").mkdir()
    (tmp_path / "rules" / "ours.toml").write_text(KNOWN_ISSUE)
    publish("app 1.0", USES, "lib")
    for label, source in (("lib 1.0", ""), ("lib 2.0", HAS), ("lib 3.0", HAS)):
        publish(label, source)
    assert moves(plan("app 1.0", "lib 1.0", rules=(str(tmp_path / "rules"),))) == {"lib": "3.0"}


def test_an_absent_distribution_comes_from_metadata_or_the_rules_and_is_never_guessed(index, publish, plan):
    publish(
        "app 1.0",
        {"app/__init__.py": "import lib", "app/a.py": "", "b.py": "import yaml", "c.py": "import squatted"},
        "lib<2",
    )
    for label in ("lib 1.0", "lib 2.0", "squatted 1.0"):
        publish(label)
    publish("pyyaml 6.0", {"yaml/__init__.py": ""})
    found = plan("app 1.0", entries=("app", "b", "c"))
    assert moves(found) == {"lib": "1.0", "pyyaml": "6.0"}
    assert [finding.module for finding in found.remaining] == ["squatted"]
    assert not any("squatted" in seen.path for seen in index.seen)


def test_a_damaged_distribution_is_reinstalled(index, publish, installed):
    publish("app 1.0", "import lib.part", "lib")
    for label in ("lib 1.0", "lib 2.0"):
        publish(label, {"lib/__init__.py": "", "lib/part.py": ""})
    venv = installed("app 1.0", "lib 1.0")
    (site_packages(venv) / "lib/part.py").unlink()
    found = fix(Request(target=str(venv)))
    assert [(one.name, one.before, one.after) for one in found.changes] == [("lib", "1.0", "1.0")]
    assert "--force-reinstall" in found.command


def test_the_intruder_in_a_clobber_goes_and_its_victim_is_reinstalled(index, publish, installed):
    index.metadata_files = True
    publish("app 1.0", USES, "real-lib")
    publish("real-lib 1.0", {"lib/__init__.py": HAS})
    publish("lib 9.0", "unrelated = 1")
    venv = installed("app 1.0", "real-lib 1.0", "lib 9.0")
    found = fix(Request(target=str(venv)))
    assert (moves(found), found.remaining) == ({"lib": None, "real-lib": "1.0"}, ())
    really_run(found.command)
    assert run_python(venv, "import app").returncode == 0


@pytest.mark.parametrize(("name", "version"), [("torch", "1.0"), ("vllm", "1.0"), ("lib", "1.0+metax"), ("lib", "1.1")])
def test_foundations_and_vendor_builds_change_only_when_allowed(index, publish, installed, name, version):
    publish("app 1.0", f"from {name} import thing", name)
    publish(f"{name} 1.0")
    publish(f"{name} 2.0", HAS, "driver>=2")
    publish("driver 2.0")
    venv = installed("app 1.0")
    install(venv, f"{name} {version}", {f"{name}/__init__.py": ""})
    refused = fix(Request(target=str(venv)))
    assert (refused.changes, len(refused.remaining)) == ((), 1)
    assert f"{name} 2.0 is the first release that has {name}.thing; it needs driver>=2" in refused.advice[0]
    assert "this needs a newer image" in refused.advice[0]
    assert moves(fix(Request(target=str(venv), allow_change=(name.upper(),)))) == {name: "2.0", "driver": "2.0"}


def test_a_cure_that_would_move_torch_is_explained(publish, plan):
    publish("app 1.0", USES, "lib")
    publish("lib 1.0", "", "torch")
    publish("lib 2.0", HAS, "torch>=2")
    publish("torch 1.0")
    publish("torch 2.0")
    found = plan("app 1.0", "lib 1.0", "torch 1.0")
    assert (found.changes, [one.reason for one in found.rejected]) == ((), ["needs torch>=2; torch 1.0 must stay"])
    assert "newer image" in found.advice[0]


@pytest.mark.skipif(sys.version_info >= (3, 14), reason="needs a module that this Python lacks")
def test_where_only_another_python_would_help(publish, plan):
    publish("app 1.0", "import annotationlib")
    found = plan("app 1.0")
    assert found.changes == ()
    assert "Python 3.14" in found.advice[0]


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs a module that this Python has lost")
def test_a_backport_cures_a_fallback_that_fails_too(publish, plan):
    publish("app 1.0", "try:\n    import asyncore\nexcept ImportError:\n    import our_asyncore")
    publish("pyasyncore 1.0", {"asyncore/__init__.py": ""})
    assert moves(plan("app 1.0")) == {"pyasyncore": "1.0"}


def test_warnings_are_cured_on_request(publish, plan, tmp_path):
    publish("app 1.0", "import lib", "lib>=2")
    for label in ("lib 1.0", "lib 2.0", "lib 3.0"):
        publish(label)
    assert plan("app 1.0", "lib 1.0").changes == ()
    assert moves(fix(Request(target=str(tmp_path / "venv")), fail_on="warning")) == {"lib": "2.0"}


def test_the_search_says_when_it_gave_up(publish, plan, monkeypatch):
    monkeypatch.setattr(limits, "SEARCH_CANDIDATES", 2)
    publish("app 1.0", USES, "lib")
    for number in range(1, 9):
        publish(f"lib {number}.0", HAS if number == 8 else "")
    found = plan("app 1.0", "lib 1.0")
    assert (found.changes, len(found.remaining)) == ((), 1)
    assert "after trying 2 releases" in found.gave_up


@pytest.mark.parametrize("status", [404, 503])
def test_with_no_index_at_hand(index, incident, installed, status):
    index.interfere = lambda handler: handler.reply(status)
    venv = installed(*incident)
    outcome = depcheck("fix", venv)
    assert (outcome.code, outcome.out) == (2, "")
    assert "needs a package index" in outcome.err
    with pytest.raises(CannotCheck, match="needs a package index"):
        fix(Request(target=str(venv), offline=True, no_cache=True))


def test_the_command_is_for_the_targets_pip_and_holds_no_credentials(index, publish, plan, tmp_path):
    index.login = "me:secret"
    publish("app 1.0", USES, "lib")
    for label, source in (("lib 1.0", ""), ("lib 2.0", HAS), ("pip 25.0", "")):
        publish(label, source)
    found = plan("app 1.0", "lib 1.0", "pip 25.0", index_url=index.url.replace("://", "://me:secret@"))
    python, *rest = shlex.split(found.command)
    assert os.path.dirname(python) == str(tmp_path / "venv" / "bin")
    assert rest == ["-m", "pip", "install", "--no-deps", "--index-url", index.url, "lib==2.0"]


def test_a_plan_says_that_it_comes_after_a_planned_install(publish, plan):
    for label, source in (("app 1.0", USES), ("lib 1.0", ""), ("lib 2.0", HAS)):
        publish(label, source)
    found = plan("lib 1.0", with_requirements=("app",))
    assert found.command.endswith("--no-deps lib==2.0")
    assert "does not make that install" in found.advice[0]


def test_a_requirements_file_gets_the_lines_to_change(publish, tmp_path):
    publish("app 1.0", USES, "lib")
    publish("lib 1.0", HAS, "new")
    publish("lib 2.0")
    publish("new 1.0")
    (tmp_path / "requirements.txt").write_text("app\nLib[a] >= 2, <3 ; os_name != 'nt'  # why\n")
    found = fix(Request(requirements=("requirements.txt",)))
    assert [(edit.line, edit.after) for edit in found.edits] == [
        (2, "Lib[a]==1.0 ; os_name != 'nt'  # why"),
        (None, "new==1.0"),
    ]


@pytest.mark.parametrize("length", [0, 1, 5, 40, 300])
def test_the_ladder_finds_every_boundary_in_few_tests(length):
    for boundary in range(length + 1):
        tested = []
        place = first_passing(range(length), lambda rung, at=boundary, log=tested: log.append(rung) or rung >= at)
        assert place == (boundary if boundary < length else None)
        assert len(tested) <= 22


@pytest.mark.parametrize("end", [1, 7, 39])
def test_the_ladder_tests_the_rungs_that_it_skips_only_if_the_next_passes(end):
    for boundary in range(41):
        tested = []
        place = first_passing(
            range(40), lambda rung, at=boundary, log=tested: log.append(rung) or rung >= at, skip_to=end
        )
        assert place == (boundary if boundary < 40 else None)
        assert tested[:2] == [0, end][: 1 + (boundary > 0)]
        assert boundary <= end or min(tested[1:]) == end


@pytest.mark.parametrize("boundary", [0, 3, 9, 39, 40])
def test_the_ladder_says_what_it_tests_next_for_as_long_as_each_fails(boundary):
    told, tested = [], []
    first_passing(range(40), lambda rung: tested.append(rung) or rung >= boundary, told.append)
    assert [rungs[0] for rungs in told] == tested
    assert all(now[1:] == after for now, after in pairwise(told) if now[0] < boundary)
