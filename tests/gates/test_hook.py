import re
import sys
from pathlib import Path

import pytest
from support.command import REPOSITORY, child, depcheck
from support.manual import block
from support.miniature import make_environment

from depcheck.cli.requirement_sets import FILES, affected_sets

BROKEN, SOUND = "flask==2.2.2\nwerkzeug==3.0.0\n", "flask==2.2.2\nwerkzeug==2.3.8\n"
TREE = {
    "requirements.txt": "-c constraints.txt\nflask",
    "constraints.txt": "werkzeug<3",
    "requirements/base.txt": "six",
    "requirements/dev.txt": "--requirement=base.txt\npytest",
    "requirements/ci.txt": "-r dev.txt",
    "requirements/empty.txt": "# nothing yet\n",
    "docs/requirements.in": "sphinx",
    "docs/requirements.txt": "sphinx==8",
    "pyproject.toml": "[tool.ruff]\nline-length = 100",
    "api/pyproject.toml": '[project]\ndependencies = ["six"]',
    "worker/pyproject.toml": '[project]\ndependencies = ["six"]',
    "worker/uv.lock": "version = 1",
    "notes.txt": "flask",
}


@pytest.mark.parametrize(
    ("changed", "scanned"),
    [
        ("constraints.txt", "requirements.txt"),
        ("requirements/base.txt", "requirements/base.txt requirements/ci.txt requirements/dev.txt"),
        ("docs/requirements.in", "docs/requirements.txt"),
        ("api/pyproject.toml worker/pyproject.toml", "api/pyproject.toml worker/uv.lock"),
        ("pyproject.toml requirements/empty.txt", ""),
        ("absent-requirements.txt", "absent-requirements.txt"),
        (
            "",
            "api/pyproject.toml docs/requirements.txt requirements.txt requirements/base.txt requirements/ci.txt "
            "requirements/dev.txt worker/uv.lock",
        ),
    ],
)
def test_a_change_selects_the_sets_that_it_bears_on(repository, changed, scanned):
    repository(TREE)
    assert affected_sets(changed.split()) == scanned.split()


@pytest.mark.parametrize(
    ("changed", "scanned"),
    [
        ("requirements.txt", "requirements-dev.txt requirements.txt"),
        ("requirements/main.txt", "requirements/main.txt requirements/test.txt"),
        ("requirements/limits.txt", "requirements/test.txt"),
    ],
)
def test_a_set_that_also_constrains_another_is_still_scanned(repository, changed, scanned):
    repository(
        {
            "requirements.txt": BROKEN,
            "requirements-dev.txt": "-c requirements.txt\nsix",
            "requirements/main.in": "flask",
            "requirements/main.txt": BROKEN,
            "requirements/limits.txt": "six<2",
            "requirements/test.txt": "-c main.txt\n-c limits.txt\nsix",
        }
    )
    assert affected_sets([changed]) == scanned.split()


def test_pre_commit_and_the_hook_agree_on_the_files():
    assert f"files: '{FILES}'" in (REPOSITORY / ".pre-commit-hooks.yaml").read_text()


def test_with_no_set_the_hook_never_falls_back_to_an_environment(repository):
    repository({"pyproject.toml": "[tool.ruff]"})
    assert depcheck("hook").code == 2
    assert depcheck("hook", "pyproject.toml").out.startswith("Nothing was checked")


def test_each_set_is_scanned_on_its_own_and_one_baseline_holds_them_all(repository):
    repository({"a/requirements.txt": BROKEN, "b/requirements.txt": SOUND})
    outcome = depcheck("hook")
    assert outcome.code == 1
    assert re.findall(r"^(Passed|Failed):", outcome.out, re.MULTILINE) == ["Failed", "Passed"]
    assert depcheck("hook", "b/requirements.txt", "--baseline", "b.json", "--update-baseline").code == 0
    assert depcheck("hook", "--baseline", "b.json").code == 0


def test_a_set_that_cannot_be_checked_does_not_hide_the_next(repository):
    repository({"a/requirements.txt": "flask=2.2", "b/requirements.txt": BROKEN})
    outcome = depcheck("hook")
    assert outcome.code == 2
    assert "could not check a/requirements.txt" in outcome.err
    assert "url_quote" in outcome.out


@pytest.fixture
def pre_commit(repository, release, tmp_path_factory):
    """Run the real pre-commit on the staged files, with the manual's config for one hook."""

    def run(hook, files):
        config = block("docs/gates.md", "yaml", f"- id: {hook}\n")
        config = re.sub(r"rev: .*", "rev: v0", re.sub(r"repo: .*", f"repo: {release}", config))
        repository({".pre-commit-config.yaml": config, **files})
        return child(
            sys.executable, "-m", "pre_commit", "run", PRE_COMMIT_HOME=tmp_path_factory.getbasetemp() / "hooks"
        )

    return run


@pytest.mark.tools
def test_pre_commit_rejects_a_broken_pair_and_accepts_a_sound_one(pre_commit):
    rejected = pre_commit("depcheck", {"requirements.txt": BROKEN})
    assert rejected.code == 1
    assert "url_quote" in rejected.out
    accepted = pre_commit("depcheck", {"requirements.txt": SOUND})
    assert accepted.code == 0, accepted.out
    assert "Passed" in accepted.out


@pytest.mark.tools
def test_pre_commit_checks_the_source_against_its_environment(pre_commit):
    make_environment(Path.cwd(), {"lib 2.0": {"lib.py": "kept = 1"}}, name=".venv")
    rejected = pre_commit("depcheck-source", {"main.py": "from lib import gone\n"})
    assert rejected.code == 1
    assert "main.py:1" in rejected.out
    assert pre_commit("depcheck-source", {"main.py": "from lib import kept\n"}).code == 0
