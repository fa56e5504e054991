"""A cure that the next sync does not undo, and that makes no warning worse."""

import os
import shutil
import subprocess
import sys

import pytest
from support.command import depcheck
from uv import find_uv_bin

from depcheck.repair.workbench import Workbench

DOUBTFUL = "def keys():\n    yield 'kept'\nglobals().update({key: 1 for key in keys()})\n"
SUSPECT = {"app/__init__.py": "import lib.part\n__all__ = ['other']", "app/other.py": "from lib import gone"}


def moves(plan):
    return {change.name: change.after for change in plan.changes}


def edits(plan):
    return [(edit.file, edit.line, edit.before, edit.after) for edit in plan.edits]


def project(*dependencies, more=""):
    return f'[project]\nname = "mine"\nversion = "1"\ndependencies = {list(dependencies)}\n{more}'


@pytest.fixture
def broken(publish, plan, tmp_path):
    """The plan for an environment that lies beside a file, and in which lib 3.0 lacks what app needs."""
    publish("app 1.0", "from lib import thing", "lib")
    publish("lib 2.0", "thing = 1")
    publish("lib 3.0")

    def beside(text, name="pyproject.toml"):
        (tmp_path / name).write_text(text)
        shutil.rmtree(tmp_path / "venv", ignore_errors=True)
        return plan("app 1.0", "lib 3.0")

    return beside


@pytest.mark.parametrize(
    ("name", "text", "edit", "sync"),
    [
        ("pyproject.toml", project("app", "lib>=3"), (4, "lib>=3", "lib==2.0"), "uv sync"),
        ("pyproject.toml", project("app"), (None, None, "lib==2.0"), "uv sync"),
        (
            "pyproject.toml",
            project("app", more='[dependency-groups]\nold = ["lib<2"]\ndev = ["lib>=3"]'),
            (7, "lib>=3", "lib==2.0"),
            "uv sync",
        ),
        (
            "pyproject.toml",
            '[tool.poetry.dependencies]\napp = "*"\nlib = {version = "^3.0", extras = []}',
            (3, 'lib = {version = "^3.0", extras = []}', 'lib = {version = "2.0", extras = []}'),
            "poetry lock",
        ),
        ("requirements.txt", "app\nlib==3.0  # new", (2, "lib==3.0  # new", "lib==2.0  # new"), "pip install -r"),
    ],
)
def test_the_line_to_change_is_shown(broken, name, text, edit, sync):
    found = broken(text, name)
    assert moves(found) == {"lib": "2.0"}
    assert edits(found) == [(name, *edit)]
    assert sync in found.advice[0]


def test_a_plan_within_the_projects_ranges_is_preferred(broken, publish):
    publish("app 1.1", "from lib import thing", "lib")
    publish("app 2.0", "import lib", "lib")
    assert moves(broken("[tool.ruff]")) == {"lib": "2.0"}
    assert moves(broken(project("app", "lib>=3"))) == {"app": "2.0"}


def test_a_project_file_that_says_nothing_or_is_damaged_does_not_stop_the_cure(broken):
    assert (broken("[tool.ruff]").edits, broken("[tool.ruff]").advice) == ((), ())
    found = broken("[project")
    assert moves(found) == {"lib": "2.0"}
    assert "not valid TOML" in found.advice[0]


def test_the_edit_survives_a_real_uv_sync(broken, index, tmp_path):
    index.metadata_files = True
    file = tmp_path / "pyproject.toml"
    file.write_text(project("app", "lib>=3"))
    options = ["-q", "--default-index", index.url, "--python", sys.executable, "--cache-dir", tmp_path / "uv"]
    variables = {name: value for name, value in os.environ.items() if name != "VIRTUAL_ENV"}
    subprocess.run([find_uv_bin(), "sync", *options], check=True, env=variables)
    text = depcheck("fix", ".venv").out
    assert "pyproject.toml:4\n    - lib>=3\n    + lib==2.0" in text
    assert "pyproject.toml requires lib>=3, and the plan has lib 2.0" in text
    (edit,) = depcheck("fix", "-r", "uv.lock", "--format", "json").json["edits"]
    file.write_text(file.read_text().replace(edit["before"], edit["after"]))
    subprocess.run([find_uv_bin(), "sync", *options], check=True, env=variables)
    assert depcheck("scan", ".venv").code == 0


@pytest.fixture
def suspected(publish):
    """lib 2.0 cures the error, and proves the fault that lib 1.0 leaves in doubt."""
    publish("app 1.0", SUSPECT, "lib")
    publish("lib 1.0", DOUBTFUL)
    publish("lib 2.0", {"lib/__init__.py": "", "lib/part.py": ""})


def test_a_plan_that_turns_a_warning_into_an_error_says_so(suspected, plan):
    (sentence, *_) = plan("app 1.0", "lib 1.0").advice
    assert "turns a warning into an error" in sentence
    assert "gone" in sentence


def test_a_plan_that_does_not_is_preferred(suspected, publish, plan):
    publish("lib 3.0", {"lib/__init__.py": DOUBTFUL, "lib/part.py": ""})
    found = plan("app 1.0", "lib 1.0")
    assert (moves(found), found.remaining, found.advice) == ({"lib": "3.0"}, (), ())
    assert "turns a warning into an error" in next(one.reason for one in found.rejected if one.version == "2.0")


def test_releases_that_do_the_same_harm_get_no_whole_scan_and_end_the_search(suspected, publish, plan, monkeypatch):
    for number in range(3, 20):
        publish(f"lib {number}.0", {"lib/__init__.py": "", "lib/part.py": ""})
    scanned, tried, scan = set(), [], Workbench.scan
    monkeypatch.setattr(Workbench, "scan", lambda it, one, **more: scanned.add(one.key) or scan(it, one, **more))
    monkeypatch.setattr(Workbench, "count_candidate", lambda it, release: tried.append(release.version))
    found = plan("app 1.0", "lib 1.0")
    assert moves(found) == {"lib": "2.0"}
    assert scanned == {(), (("lib", "2.0"),)}
    assert tried == ["2.0", "3.0", "4.0"]


def test_a_release_that_closes_the_way_to_the_harm_is_preferred(publish, plan):
    start = "import lib.part\nif lib.MAJOR < 3:\n    import app.other"
    publish("app 1.0", {"app/__init__.py": start, "app/other.py": "from lib import gone"}, "lib")
    publish("lib 1.0", f"MAJOR = 1\n{DOUBTFUL}")
    for major in (2, 3):
        publish(f"lib {major}.0", {"lib/__init__.py": f"MAJOR = {major}", "lib/part.py": ""})
    found = plan("app 1.0", "lib 1.0")
    assert (moves(found), found.remaining) == ({"lib": "3.0"}, ())


def test_or_the_new_error_is_cured_too(suspected, publish, plan):
    publish("app 2.0", {"app/__init__.py": "import lib.part"}, "lib")
    found = plan("app 1.0", "lib 1.0")
    assert (moves(found), found.remaining) == ({"app": "2.0", "lib": "2.0"}, ())
