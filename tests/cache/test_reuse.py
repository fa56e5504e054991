"""A scan that reuses another's results gives the report of an uncached one, whatever has changed in between."""

import os
import random
import shutil
import sqlite3
from dataclasses import replace
from pathlib import Path

import pytest
from support.examples import read_examples
from support.miniature import make_environment, site_packages
from support.package_graphs import wild_graph

from depcheck import limits, pipeline
from depcheck.checks import run
from depcheck.errors import CannotCheck
from depcheck.request import Request

PAGES = sorted(page for page in (Path(__file__).parents[1] / "semantics").glob("*.md") if page.name != "README.md")
EXAMPLES = [example for page in PAGES for example in read_examples(page)]
ROUNDS = int(os.environ.get("DEPCHECK_SEEDS", "0"))


@pytest.fixture(autouse=True)
def files_settle_at_once(monkeypatch):
    monkeypatch.setattr(limits, "CLOCK_GRAIN_NS", 0)


@pytest.fixture
def checked(monkeypatch):
    """The modules whose code has been checked, and not recalled."""
    names, check = [], run._check_module
    monkeypatch.setattr(
        run, "_check_module", lambda context, module: names.append(module.name) or check(context, module)
    )
    return names


def assert_as_if_uncached(request, checked):
    """The second scan takes the facts of files from the cache, to be quick, and nothing else."""
    reused = pipeline.scan(request)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("depcheck.graph.program.setting_of", lambda *given: None)
        patch.setattr("depcheck.pipeline.RememberedScan.report", lambda self: None)
        patch.setattr("depcheck.pipeline.RememberedScan.keep", lambda self, report: None)
        count = len(checked)
        assert reused == pipeline.scan(request)
        del checked[count:]
    return reused


def damaged(text, chance):
    """The text with one statement, or all of them, gone."""
    lines = text.splitlines(keepends=True)
    starts = [index for index, line in enumerate(lines) if line[:1].isalpha() or line[:1] == "_"]
    if not starts or chance.random() < 0.3:
        return chance.choice(["", "import absent_package\n", "def broken(:\n"])
    start = chance.choice(starts)
    return "".join(lines[:start] + lines[next((index for index in starts if index > start), len(lines)) :])


@pytest.mark.parametrize("example", EXAMPLES if ROUNDS else EXAMPLES[::6], ids=lambda example: example.name)
def test_an_example_after_each_of_its_providers_has_changed(example, tmp_path, checked):
    chance = random.Random(f"{example.name} {ROUNDS}")
    changeable = [file for file in example.files if file.path.endswith(".py") and file.owner != "app"]
    for number, file in enumerate([None, *changeable, None]):
        files = (replace(one, text=damaged(one.text, chance)) if one is file else one for one in example.files)
        venv = replace(example, files=tuple(files)).install(tmp_path / str(number))
        try:
            assert_as_if_uncached(example.request(venv), checked)
        except CannotCheck:
            assert file


@pytest.mark.parametrize("seed", range(ROUNDS or 5))
def test_random_packages_as_they_change_one_by_one(seed, tmp_path, checked):
    chance, distributions = random.Random(seed), dict(wild_graph(seed).distributions)
    needs = [label.split()[0] for label in distributions if label != "app 1.0"]
    for number in range(5):
        venv = make_environment(tmp_path / str(number), distributions, requires={"app": needs})
        assert_as_if_uncached(Request(target=str(venv), jobs=1), checked)
        label = chance.choice(sorted(distributions))
        files = dict(distributions.pop(label))
        path = chance.choice(sorted(files))
        files[path] = damaged(files[path], chance)
        if label == "app 1.0" or chance.random() < 0.8:
            distributions[label if label == "app 1.0" else f"{label.split()[0]} {number + 2}.0"] = files


APP = {
    "app/__init__.py": "__all__ = ['uses_lib', 'uses_other']\n",
    "app/uses_lib.py": "from lib import name\n",
    "app/uses_other.py": "from other import x\n",
}
REQUIRES = {"app": ["lib", "other"]}


def scan_with(folder, checked, lib, other="x = 1\n", version="1.0"):
    distributions = {"app 1.0": APP, f"lib {version}": {"lib/__init__.py": lib}, "other 1.0": {"other.py": other}}
    venv = make_environment(folder, distributions, requires=REQUIRES)
    checked.clear()
    return assert_as_if_uncached(Request(target=str(venv), cache_dir=str(folder.parent / "cache")), checked)


def test_a_copy_with_one_package_replaced_checks_only_what_uses_that(tmp_path, checked):
    assert [error.symbol for error in scan_with(tmp_path / "broken", checked, "").errors] == ["name"]
    assert "app.uses_other" in checked
    assert not scan_with(tmp_path / "healed", checked, "name = 1\n", version="2.0").errors
    assert sorted(checked) == ["app.uses_lib", "lib"]


def test_another_spelling_of_the_target_and_another_root_still_reuse_results(tmp_path, checked, monkeypatch):
    distributions = {"app 1.0": APP, "lib 1.0": {"lib.py": "name = 1"}, "other 1.0": {"other.py": "x = 1"}}
    venv = make_environment(tmp_path, distributions, requires=REQUIRES)
    monkeypatch.chdir(venv.parent)
    pipeline.scan(Request(target=venv.name, cache_dir=str(tmp_path / "cache")))
    (metadata := site_packages(venv) / "extra-1.0.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: extra\nVersion: 1.0\n")
    (metadata / "RECORD").write_text("extra.py,,\n")
    (site_packages(venv) / "extra.py").touch()
    checked.clear()
    assert_as_if_uncached(Request(target=str(venv), cache_dir=str(tmp_path / "cache")), checked)
    assert checked == ["extra"]


def test_a_change_that_was_only_tried_leaves_the_earlier_results(tmp_path, checked):
    for number, (lib, other) in enumerate([("1.0", "1.0"), ("2.0", "1.0"), ("3.0", "1.0"), ("1.0", "2.0")]):
        providers = {f"lib {lib}": {"lib.py": f"name = {lib}"}, f"other {other}": {"other.py": f"x = {other}"}}
        venv = make_environment(tmp_path / str(number), {"app 1.0": APP, **providers}, requires=REQUIRES)
        checked.clear()
        assert_as_if_uncached(Request(target=str(venv), cache_dir=str(tmp_path / "cache")), checked)
    assert sorted(checked) == ["app.uses_other", "other"]


def test_a_patch_by_a_third_package_comes_and_goes(tmp_path, checked):
    patching = "x = 1\nimport lib\nlib.name = 1\n"
    for number, (other, errors) in enumerate([("x = 1\n", 1), (patching, 0), ("x = 1\n", 1)]):
        assert len(scan_with(tmp_path / str(number), checked, "", other).errors) == errors


def test_a_script_s_function_comes_and_goes_in_another_package(tmp_path, checked):
    script = {"app-1.0.dist-info/entry_points.txt": "[console_scripts]\napp = app:main\n"}
    app, rules = {"app/__init__.py": "from lib import *\n", **script}, []
    for number, lib in enumerate(("def main(): ...\n", "", "def main(): ...\n")):
        distributions = {"app 1.0": app, f"lib {number}.0": {"lib.py": lib}}
        venv = make_environment(tmp_path / str(number), distributions, requires={"app": ["lib"]})
        report = assert_as_if_uncached(Request(target=str(venv), cache_dir=str(tmp_path / "cache")), checked)
        rules.append([one.rule for one in report.findings])
    assert rules == [[], ["broken-entry-point"], []]


def test_a_version_that_changes_with_no_file_is_seen(tmp_path, checked):
    guard = "x = 1\nfrom importlib.metadata import version\nif version('lib') != '1.0':\n    raise ImportError('no')\n"
    assert not scan_with(tmp_path / "old", checked, "name = 1\n", guard).errors
    assert [one.rule for one in scan_with(tmp_path / "new", checked, "name = 1\n", guard, "2.0").errors] == [
        "version-guard"
    ]


def test_a_file_that_does_not_compile_stays_reported(tmp_path, checked):
    for version in ("1.0", "2.0"):
        report = scan_with(tmp_path / version, checked, "name = 1\n", "def broken(:\n", version)
        assert [(one.rule, one.file) for one in report.findings] == [("syntax-error", "other.py")]
    assert "app.uses_other" not in checked


def test_a_copy_with_a_file_of_the_same_size_edited(tmp_path, checked):
    assert not scan_with(tmp_path / "first", checked, "name = 1\n").errors
    (venv,) = (path.parent for path in (tmp_path / "first").rglob("pyvenv.cfg"))
    copy = shutil.copytree(venv, tmp_path / "copy", symlinks=True)
    (site_packages(copy) / "lib/__init__.py").write_text("nome = 1\n")
    assert assert_as_if_uncached(Request(target=str(copy), cache_dir=str(tmp_path / "cache")), checked).errors


def test_a_copy_behind_a_link_with_a_large_binary_is_not_checked_again(tmp_path, checked, monkeypatch):
    monkeypatch.setattr(limits, "SOURCE_FILE_BYTES", 200_000)
    lib = {"lib/__init__.py": "from lib.core import name\n", "lib/core.so": "x" * 300_000, "lib/parts/one.py": ""}
    app = {"app/__init__.py": "from lib.core import name\nimport lib.parts.one\n"}
    venv = make_environment(tmp_path / "real", {"app 1.0": app, "lib 1.0": lib}, requires={"app": ["lib"]})
    (link := tmp_path / "link").symlink_to(venv)
    pipeline.scan(Request(target=str(link)))
    checked.clear()
    pipeline.scan(Request(target=str(shutil.copytree(venv, tmp_path / "copy", symlinks=True))))
    assert not checked


def test_a_cache_that_cannot_be_written_still_serves_a_copy(tmp_path, checked, monkeypatch):
    scan_with(tmp_path / "built", checked, "")
    stored, connect = (tmp_path / "cache/facts.sqlite").read_bytes(), sqlite3.connect
    # As on a read-only mount. File modes would not stop root.
    monkeypatch.setattr(sqlite3, "connect", lambda path, **given: connect(f"file:{path}?mode=ro", uri=True, **given))
    assert [error.symbol for error in scan_with(tmp_path / "launched", checked, "").errors] == ["name"]
    assert not checked
    assert (tmp_path / "cache/facts.sqlite").read_bytes() == stored


def test_an_import_hook_that_only_quotes_a_package_is_no_input_of_its_users(tmp_path, checked):
    hook = "import sys\nclass Finder:\n    def find_spec(self, name, path): return name == 'other'\n"
    app = {**APP, "app/uses_other.py": "import other\nother.x\nother.gone\n"}
    for number, lib in enumerate((f"{hook}sys.meta_path.append(Finder())\n", ""), 1):
        packages = {f"lib {number}.0": {"lib.py": f"{lib}name = 1\n"}, "other 1.0": {"other/__init__.py": "x = 1\n"}}
        venv = make_environment(tmp_path / str(number), {"app 1.0": app, **packages}, requires=REQUIRES)
        checked.clear()
        assert assert_as_if_uncached(Request(target=str(venv), cache_dir=str(tmp_path / "cache")), checked).errors
    assert "app.uses_other" not in checked


def test_a_requirement_that_edits_the_path_counts_only_for_what_it_bundles(tmp_path, checked):
    app = {**APP, "app/uses_other.py": "import bundled\n"}
    editing = {"lib/__init__.py": "import sys\nsys.path.append(__path__[0] + '/vendor')\nname = 1\n"}
    redone, findings = [], []
    for number, more in enumerate(({}, {"lib/more.py": ""}, {"lib/vendor/bundled.py": ""}), 1):
        distributions = {"app 1.0": app, f"lib {number}.0": {**editing, **more}}
        venv = make_environment(tmp_path / str(number), distributions, requires={"app": ["lib"]})
        checked.clear()
        report = assert_as_if_uncached(Request(target=str(venv), cache_dir=str(tmp_path / "cache")), checked)
        redone.append("app.uses_other" in checked)
        findings.append(len(report.findings))
    assert (redone, findings) == ([True, False, True], [1, 1, 0])
