"""`depcheck scan -r`, from the command line to the findings."""

import pytest
from support.command import depcheck
from support.miniature import make_environment


@pytest.fixture
def scan(index, tmp_path):
    def run(text, *options):
        (tmp_path / "requirements.txt").write_text(text)
        return depcheck("scan", "-r", "requirements.txt", "--format", "json", *options)

    return run


def errors(outcome):
    return [one for one in outcome.json["findings"] if one["severity"] == "error"]


def test_the_finding_is_the_installed_one_and_names_its_line(index, scan, tmp_path):
    packages = {"app 1.0": {"app/__init__.py": "import os\nfrom lib import gone"}, "lib 2.0": {"lib.py": ""}}
    index.add("app 1.0", packages["app 1.0"], requires=["lib"])
    index.add("lib 2.0", packages["lib 2.0"])
    venv = make_environment(tmp_path, packages, requires={"app": ["lib"]})
    installed, remote = depcheck("scan", venv, "--format", "json"), scan("\napp==1.0")
    assert (remote.code, len(errors(remote))) == (1, 1)
    assert [one["id"] for one in errors(remote)] == [one["id"] for one in errors(installed)]
    assert errors(remote)[0]["origin"].startswith("requirements.txt:2: app==1.0")
    assert [one["id"] for one in errors(scan("app", venv))] == [one["id"] for one in errors(installed)]


def test_what_the_file_lists_is_a_root(index, scan):
    index.add("app 1.0", {"app.py": "import lib"}, requires=["lib"])
    lib = {"lib/__init__.py": "def load():\n    import lib.rare\n", "lib/rare.py": "from base import gone"}
    index.add("lib 1.0", lib, requires=["base"])
    index.add("base 1.0", {"base.py": ""})
    assert (scan("app").code, scan("app\nlib").code, scan("app\nlib\nbase", "--no-deps").code) == (0, 1, 0)


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("vendor-lib==1.0+metax", 0),
        ("vendor-lib @ file:///build/elsewhere/work", 0),
        ("vendor-lib==1.0", 2),
        ("vendor-lib @ git+https://vcs.invalid/lib.git", 2),
    ],
)
def test_imports_from_what_cannot_be_had_are_unknown_and_only_a_vendors_build_passes(index, scan, line, code):
    index.add(
        "app 1.0", {"app.py": "from otherwise_named.sub import thing\nimport vendor_lib"}, requires=["vendor-lib"]
    )
    outcome = scan(f"app==1.0\n{line}", "--no-deps")
    assert (outcome.code, [one for one in outcome.json["findings"] if one["severity"] != "note"]) == (code, [])
    assert "vendor-lib" in str(outcome.json["unchecked"])


def test_a_freeze_leaves_out_what_came_with_python_and_hides_nothing_else(index, scan):
    index.add("app 1.0", {"app.py": "import pkg_resources"}, requires=["setuptools"])
    index.add("needy 1.0", {"needy.py": "import absent"}, requires=["absent"])
    assert scan("app==1.0", "--no-deps", "--python-version", "3.11").code == 0
    assert scan("app==1.0", "--no-deps", "--python-version", "3.12").code == 1
    assert scan("needy==1.0", "--no-deps", "--python-version", "3.11").code == 1


def test_an_index_that_is_down_never_looks_clean(index, scan):
    index.interfere = lambda handler: handler.reply(503)
    outcome = scan("app")
    assert (outcome.code, outcome.out) == (2, "")
    assert "cannot reach" in outcome.err
