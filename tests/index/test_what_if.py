"""`--with`: the overlay is what pip would really do."""

import json
import subprocess
import sys

import pytest
from support.command import depcheck
from support.miniature import make_environment, site_packages, write_files
from support.package_index import wheel

from depcheck.environment.discovery import open_environment
from depcheck.errors import CannotCheck
from depcheck.index.what_if import apply_changes, plan_install
from depcheck.request import Request

INSTALLED = {
    "app 1.0": {"app/__init__.py": "from grammar import normalize\nfrom ffi import legacy"},
    "grammar 1.0": {"grammar/__init__.py": "", "grammar/old/__init__.py": ""},
    "ffi 1.0": {"ffi.py": "legacy = 1"},
    "tensors 2.0+vendor": {"tensors.py": ""},
    "models 5.0.dev0": {"models.py": ""},
}
KEPT = ["tensors>=1", "models>=4"]


@pytest.fixture
def venv(index, tmp_path):
    index.add("grammar 1.1", {"grammar/__init__.py": "normalize = 1"}, requires=["ffi>=1", *KEPT])
    index.add("grammar 1.2", {"grammar/__init__.py": "normalize = 1"}, requires=["ffi>=1.1", "new", *KEPT])
    for label in ("ffi 1.1", "ffi 1.2", "new 1.0", "new 2.0", "tensors 3.0", "models 4.0", "models 6.0"):
        index.add(label, {f"{label.split()[0]}.py": ""})
    return make_environment(tmp_path, INSTALLED, requires={"app": ["ffi==1.0", "grammar"]})


def planned(venv, *requirements, **options):
    request = Request(target=str(venv), with_requirements=requirements, **options)
    return {one.name: (one.before, one.after) for one in plan_install(open_environment(request), request)}


def test_what_satisfies_stays_and_what_does_not_goes_to_the_newest(venv):
    assert planned(venv, "grammar") == {}
    assert planned(venv, "grammar==1.1") == {"grammar": ("1.0", "1.1")}
    assert planned(venv, "grammar==1.2") == {"grammar": ("1.0", "1.2"), "ffi": ("1.0", "1.2"), "new": (None, "2.0")}
    assert planned(venv, "grammar>1", "ffi", no_deps=True) == {"grammar": ("1.0", "1.2")}


@pytest.mark.parametrize("requirement", ["grammar==1.1", "grammar>1"])
def test_pip_itself_plans_the_same(index, venv, requirement):
    pytest.importorskip("pip")
    command = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "install", "--dry-run", "-q"]
    result = subprocess.run([*command, "--no-cache-dir", "--report", "-", requirement], capture_output=True, check=True)
    by_pip = {one["metadata"]["name"]: one["metadata"]["version"] for one in json.loads(result.stdout)["install"]}
    assert {name: after for name, (_, after) in planned(venv, requirement).items()} == by_pip


@pytest.mark.parametrize("no_deps", [True, False])
def test_what_pip_could_not_install_is_refused(venv, no_deps):
    with pytest.raises(CannotCheck, match=r"grammar(==| )9"):
        planned(venv, "grammar==9", no_deps=no_deps)
    with pytest.raises(CannotCheck, match="not a valid requirement"):
        planned(venv, "grammar=9", no_deps=no_deps)


def test_the_old_files_go_with_their_folders(venv, tmp_path):
    site = site_packages(venv)
    write_files(site, {"grammar/old/__pycache__/__init__.cpython-312.pyc": b"", "grammar/mine.txt": ""})
    write_files(tmp_path, dict([wheel("grammar 7.0", {"grammar/__init__.py": "local = 1"})]))
    request = Request(target=str(venv), with_requirements=("./grammar-7.0-py3-none-any.whl",))
    before = open_environment(request)
    after = apply_changes(before, plan_install(before, request), request)
    assert set(after.tree.entries(f"{site}/grammar")) == {"__init__.py", "mine.txt"}
    assert after.tree.read(f"{site}/grammar/__init__.py") == b"local = 1"
    assert after.tree.info(f"{site}/grammar/old/__init__.py") is None
    assert [one.version for one in after.distributions if one.name == "grammar"] == ["7.0"]
    assert (site / "grammar/old/__init__.py").exists()


def test_a_file_that_several_claim_has_the_owners_that_are_left(index, tmp_path):
    shared = {"shared.py": ""}
    venv = make_environment(tmp_path, {"a 1.0": {**shared, "a.py": ""}, "b 1.0": shared, "c 1.0": shared})
    for label, files in (("a 2.0", {"other.py": ""}), ("b 2.0", shared), ("d 1.0", shared)):
        index.add(label, files)
    environment, site = open_environment(Request(target=str(venv))), site_packages(venv)
    for wanted, owners in (("a==2.0", "b1 c1"), ("d", "d1 b1 c1"), ("b==2.0", "b2 d1 c1")):
        request = Request(target=str(venv), with_requirements=(wanted,))
        environment = apply_changes(environment, plan_install(environment, request), request)
        assert [one.name + one.version[0] for one in environment.owners(f"{site}/shared.py")] == owners.split()
        assert not environment.owners(f"{site}/a.py")


def test_the_report_shows_what_is_cured_and_what_breaks(venv):
    careful = depcheck("scan", venv, "--with", "grammar==1.1", "--format", "json")
    assert (careful.code, [one["symbol"] for one in careful.json["what_if"]["cured"]]) == (0, ["normalize"])
    newest = depcheck("scan", venv, "--with", "grammar==1.2", "--format", "json")
    assert (newest.code, [one["symbol"] for one in newest.json["what_if"]["cured"]]) == (1, ["normalize"])
    assert [one["symbol"] for one in newest.json["findings"] if one["severity"] == "error"] == ["legacy"]


def test_a_plain_scan_stays_off_the_network(index, venv):
    assert depcheck("scan", venv).code == 1
    assert not index.seen
