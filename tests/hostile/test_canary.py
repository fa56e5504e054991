"""A scan runs nothing of its target, and writes nothing into it."""

import pytest
from support.command import COMMAND, child
from support.miniature import install, run_python, site_packages
from support.sizable import sizable_environment

STARTERS = ("canary.pth", "sitecustomize.py", "canary/__init__.py", "canary/inner.py")
# Names that depcheck or its workers import, in case a target's folder gets onto their path.
IMPOSTORS = ("usercustomize.py", "msgspec.py", "packaging/__init__.py", "setup.py")


@pytest.fixture
def trapped(tmp_path):
    venv, songs = sizable_environment(tmp_path), tmp_path / "songs"
    songs.mkdir()

    def sing(file):
        return f"import os; os.makedirs({str(songs / file.replace('/', '-'))!r}, exist_ok=True)\n"

    files = {file: sing(file) for file in STARTERS + IMPOSTORS}
    files["canary/user.py"] = "import canary.inner, msgspec, packaging\nfrom canary.inner import os\n"
    install(venv, "canary 1.0", files, entry_points={"console_scripts": {"canary": "canary.inner:os"}})
    return venv, songs


def snapshot(folder):
    return {path: path.lstat().st_mtime_ns for path in folder.rglob("*")}


def test_the_canary_sings_when_the_code_is_run(trapped):
    venv, songs = trapped
    run_python(venv, "import canary.inner")
    assert {song.name for song in songs.iterdir()} >= {"canary.pth", "canary-__init__.py", "canary-inner.py"}


@pytest.mark.parametrize("target", [".", "bin/python"])
def test_it_stays_silent_in_a_scan(trapped, target):
    venv, songs = trapped
    interpreter = venv / "bin" / "python"
    interpreter.unlink()
    interpreter.write_text(f"#!/bin/sh\nmkdir {songs}/interpreter\n")
    interpreter.chmod(0o755)
    before = snapshot(venv)
    outcome = child(*COMMAND, "scan", venv / target, "--all", "--jobs", "2", "--no-cache", "--format", "json")
    assert (outcome.code, list(songs.iterdir())) == (1, [])
    assert snapshot(venv) == before


@pytest.mark.parametrize("command", [COMMAND, (f"{COMMAND[0].rpartition('/')[0]}/depcheck",)], ids=["module", "script"])
def test_it_stays_silent_when_the_working_folder_is_the_target(trapped, command):
    venv, songs = trapped
    outcome = child(*command, "scan", ".", "--jobs", "2", "--no-cache", cwd=site_packages(venv))
    assert (outcome.code, list(songs.iterdir())) == (1, [])
