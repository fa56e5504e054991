"""The search path, with the real interpreter as its judge."""

import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from support.miniature import make_environment, site_packages, write_files

ASK = """
import importlib.machinery as m, json, platform, sys
print(json.dumps([sys.path[1:], platform.python_version(), platform.machine(), m.EXTENSION_SUFFIXES]))
"""
OTHER_PYTHONS = [*Path("/usr/bin").glob("python3"), *Path.home().glob(".pyenv/versions/3.*/bin/python")]


def assert_agrees(environment, interpreter):
    answer = subprocess.run([interpreter, "-B", "-c", ASK], capture_output=True, check=True).stdout
    path, version, machine, suffixes = json.loads(answer)
    existing = dict.fromkeys(os.path.realpath(entry) for entry in path if os.path.exists(entry))
    assert [os.path.realpath(entry) for entry in environment.search_path] == list(existing)
    python = environment.python
    assert (python.full_version, python.machine, list(python.extension_suffixes)) == (version, machine, suffixes)


@pytest.mark.parametrize("interpreter", [sys.executable, *map(str, OTHER_PYTHONS)])
def test_an_installed_python(opened, tmp_path, interpreter):
    for minor in range(6, 20):
        (tmp_path / f"home/.local/lib/python3.{minor}/site-packages").mkdir(parents=True)
    assert_agrees(opened(interpreter), interpreter)


@pytest.mark.parametrize("interpreter", [sys.executable, *map(str, OTHER_PYTHONS[:2])])
@pytest.mark.parametrize("options", [[], ["--system-site-packages"], ["--copies"]])
def test_a_venv_with_a_user_site_and_odd_pth_files(opened, tmp_path, interpreter, options):
    venv = tmp_path / "venv"
    subprocess.run([interpreter, "-m", "venv", "--without-pip", *options, venv], check=True)
    [site] = venv.glob("lib/*/site-packages")
    for name in ("b", "a", "crlf", " spaced", "hidden", "bom", "import", "#comment", "nested/deeper"):
        (site / name).mkdir(parents=True)
    write_files(tmp_path, {f"home/.local/lib/{site.parent.name}/site-packages/user.py": "", "far/x.py": ""})
    files = {
        "2.pth": b"a\n\n#comment\nabsent\nb\nimport os\nimport\n../site-packages\n",
        "1.pth": f"b  \n{tmp_path}/far\n spaced\nnested".encode(),
        "3.pth": b"crlf\r\n",
        "4.pth": b"\xef\xbb\xbfbom\n",
        ".5.pth": b"hidden\n",
        "nested/not-a-site.pth": b"deeper\n",
    }
    write_files(site, files)
    environment = opened(venv)
    assert_agrees(environment, venv / "bin/python")
    assert (str(site / "2.pth"), "import os") in environment.startup_lines


def test_pythonpath_applies_to_the_active_environment_alone(opened, tmp_path, monkeypatch):
    active, other = (make_environment(tmp_path, {}, name=name) for name in ("active", "other"))
    (tmp_path / "extra").mkdir()
    monkeypatch.chdir(active / "bin")
    monkeypatch.setenv("VIRTUAL_ENV", str(active))
    monkeypatch.setenv("PYTHONPATH", f":{tmp_path}/extra:{tmp_path}/absent")
    assert_agrees(opened(), active / "bin/python")
    assert_agrees(opened(active), active / "bin/python")
    assert str(tmp_path / "extra") not in opened(other).search_path


def test_a_zipped_egg_is_a_folder(opened, tmp_path):
    venv = make_environment(tmp_path, {})
    egg = site_packages(venv) / "old-1.0-py3.egg"
    with zipfile.ZipFile(egg, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("old/__init__.py", "name = 1\n")
        archive.writestr("../escaped.py", "")
        archive.writestr("EGG-INFO/PKG-INFO", "Name: old\nVersion: 1.0\n")
    write_files(egg.parent, {"easy-install.pth": f"./{egg.name}\n"})
    environment = opened(venv)
    assert_agrees(environment, venv / "bin/python")
    assert environment.tree.entries(str(egg)) == {"old": "directory", "EGG-INFO": "directory"}
    assert environment.tree.read(f"{egg}/old/__init__.py") == b"name = 1\n"
    assert [str(owner.package) for owner in environment.owners(f"{egg}/old/__init__.py")] == ["old 1.0"]


def test_a_cut_egg_is_unchecked(opened, tmp_path):
    venv = make_environment(tmp_path, {})
    write_files(site_packages(venv), {"easy-install.pth": "./cut.egg\n", "cut.egg": b"PK\x03\x04"})
    [unchecked] = opened(venv).unchecked
    assert unchecked.subject.endswith("cut.egg")
    assert "not a readable zip file" in unchecked.reason


def test_no_line_of_a_pth_file_runs(opened, tmp_path):
    canary = tmp_path / "canary"
    venv = make_environment(tmp_path, {"app 1": {"app.pth": f"import os; os.mkdir({str(canary)!r})\n"}})
    assert opened(venv).startup_lines
    assert not canary.exists()
