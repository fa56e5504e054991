import shutil

import pytest
from support.miniature import install, make_environment, run_python, site_packages

from depcheck import pipeline
from depcheck.request import Request

SHARES_ITS_PATH = "import pkgutil\n__path__ = pkgutil.extend_path(__path__, __name__)"


def found(venv, rule, **options):
    report = pipeline.scan(Request(target=str(venv), jobs=1, **options))
    return [finding for finding in report.findings if finding.rule == rule]


def levels(venv, rule, **options):
    return [finding.severity for finding in found(venv, rule, **options)]


def test_two_versions_in_one_folder_and_which_is_on_disk(tmp_path):
    venv = make_environment(tmp_path, {"lib 1.0": {"lib/__init__.py": "old = 1", "lib/dropped.py": ""}})
    shutil.rmtree(site_packages(venv) / "lib")
    install(venv, "lib 2.0", {"lib/__init__.py": "newer = 2"})
    (finding,) = found(venv, "duplicate-distribution")
    assert finding.severity == "warning"
    assert finding.hints == ("the files on disk are those of 2.0; lib-1.0.dist-info is left over",)
    assert found(venv, "missing-file") == found(venv, "clobbered-file") == []


def test_a_shadowed_copy_is_a_note(tmp_path):
    venv = make_environment(tmp_path, {"lib 2.0": {"lib.py": ""}})
    other = make_environment(tmp_path, {"lib 1.0": {"lib.py": ""}}, name="other")
    (site_packages(venv) / "more.pth").write_text(str(site_packages(other)))
    (finding,) = found(venv, "duplicate-distribution")
    assert finding.severity == "note"
    assert "lib 2.0" in finding.message.partition("hides")[0]


def clobbered(tmp_path, use, intruder="theirs = 22", requires=("real",)):
    distributions = {
        "app 1": {"app.py": use},
        "real 1": {"name/__init__.py": "wanted = 1"},
        "intruder 1": {"name/__init__.py": intruder},
    }
    return make_environment(tmp_path, distributions, requires={"app": list(requires)})


@pytest.mark.parametrize("intruder", ["theirs = 22", "theirs = 2"], ids=["by size", "by hash"])
def test_the_record_tells_who_won_and_a_failed_use_makes_an_error(tmp_path, intruder):
    venv = clobbered(tmp_path, "from name import wanted", intruder)
    (finding,) = found(venv, "clobbered-file")
    assert (finding.severity, finding.importer.name, finding.provider.name) == ("error", "real", "intruder")
    assert finding.raises in run_python(venv, "import app").stderr


def test_overwriting_that_breaks_no_use_is_a_warning(tmp_path):
    assert levels(clobbered(tmp_path, "import name"), "clobbered-file") == ["warning"]


def test_a_use_that_wanted_the_winner_is_not_blamed_on_the_overwriting(tmp_path):
    assert levels(clobbered(tmp_path, "from name import neither", requires=["intruder"]), "clobbered-file") == [
        "warning"
    ]


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ({"same.py": "x = 1"}, {"same.py": "x = 1"}, []),
        ({"tests/__init__.py": "a", "README": "a"}, {"tests/__init__.py": "bb", "README": "bb"}, ["note"]),
        ({"ns/__init__.py": "# a", "ns/a/x.py": ""}, {"ns/__init__.py": "# bb", "ns/b/x.py": ""}, ["note"]),
        ({"ns/__init__.py": "# a", "ns/a.py": ""}, {"ns/__init__.py": SHARES_ITS_PATH, "ns/b.py": ""}, ["note"]),
        ({"build_backend.py": "x = 1"}, {"build_backend.py": "x = 22"}, ["note"]),
    ],
)
def test_harmless_sharing(tmp_path, first, second, expected):
    assert levels(make_environment(tmp_path, {"a 1": first, "b 1": second}), "clobbered-file") == expected


@pytest.mark.parametrize(
    ("removed", "expected"),
    [
        ("lib/used.py", ["error"]),
        ("lib/inner.py", ["error"]),
        ("lib/spare.py", ["warning"]),
        ("lib/optional.py", ["warning"]),
        ("lib/tests/test_it.py", []),
        ("lib/data.json", []),
    ],
)
def test_a_lost_file_is_an_error_when_an_import_fails_for_it(tmp_path, removed, expected):
    files = dict.fromkeys(["lib/used.py", "lib/inner.py", "lib/spare.py", "lib/optional.py", removed], "")
    files["lib/__init__.py"] = "from . import inner\ntry:\n    import lib.optional\nexcept ImportError:\n    pass"
    venv = make_environment(
        tmp_path, {"app 1": {"app.py": "import lib.used"}, "lib 1": files}, requires={"app": ["lib"]}
    )
    (site_packages(venv) / removed).unlink()
    findings = found(venv, "missing-file")
    assert [(finding.severity, finding.file) for finding in findings] == [(level, removed) for level in expected]
    assert bool(run_python(venv, "import app").returncode) == (expected == ["error"])


def test_a_module_compiled_in_place_is_not_lost(tmp_path):
    venv = make_environment(tmp_path, {"lib 1": {"lib.py": ""}})
    (site_packages(venv) / "lib.py").rename(site_packages(venv) / "lib.pyc")
    assert found(venv, "missing-file") == []


@pytest.mark.parametrize(
    ("group", "value", "required", "expected"),
    [
        ("console_scripts", "tool.cli:main", False, []),
        ("console_scripts", "tool.cli:Tool.run", False, []),
        ("console_scripts", "tool.cli:gone", False, ["error"]),
        ("console_scripts", "tool.cli:Tool.gone", False, ["error"]),
        ("console_scripts", "tool.gone:main", False, ["error"]),
        ("console_scripts", "tool.gone:main", True, ["warning"]),
        ("console_scripts", "tool.gone:main [fancy]", False, ["note"]),
        ("host.plugins", "tool.gone:main", False, ["warning"]),
        ("host.plugins", "tool.tests.gone:main", False, ["note"]),
        ("host.settings", "enabled", False, ["note"]),
        ("vllm.general_plugins", "tool.cli:gone", True, ["error"]),
    ],
)
def test_entry_points(tmp_path, group, value, required, expected):
    files = {"tool/__init__.py": "", "tool/cli.py": "def main(): pass\nclass Tool:\n    def run(): pass"}
    venv = make_environment(
        tmp_path,
        {"tool 1": files, "vllm 1": {"vllm.py": ""}},
        requires={"vllm": ["tool"] * required},
        entry_points={"tool": {group: {"tool": value}}},
    )
    assert levels(venv, "broken-entry-point") == expected
    load = "import importlib.metadata as m; [e.load() for e in m.distribution('tool').entry_points]"
    assert bool(run_python(venv, load).returncode) == bool(expected)


@pytest.mark.parametrize(
    ("requires", "version", "declared"),
    [
        (["Lib<3,>=2.1"], "2.0", "app requires lib>=2.1,<3"),
        (["absent"], "2.0", "app requires absent"),
        (["lib>=2"], "2.1.dev3+vendor", None),
        (["lib==2.0"], "2.0+cu126", None),
        (["lib>=2"], "not_a_version", None),
        (["lib>=3; sys_platform == 'plan9'"], "2.0", None),
        (["lib>=3; extra == 'more'"], "2.0", None),
    ],
)
def test_declared_requirements(tmp_path, requires, version, declared):
    venv = make_environment(
        tmp_path, {"app 1": {"app.py": ""}, f"lib {version}": {"lib.py": ""}}, requires={"app": requires}
    )
    findings = found(venv, "unmet-requirement")
    assert [(finding.severity, finding.declared) for finding in findings] == [("warning", declared)] * bool(declared)


def test_an_extra_that_a_requirer_asks_for_and_requires_python_count(tmp_path):
    venv = make_environment(
        tmp_path,
        {"app 1": {"app.py": ""}, "lib 1": {"lib.py": ""}, "apart 1": {"apart.py": ""}},
        requires={"app": ["lib[more]"], "lib": ["absent; extra == 'more'"]},
        metadata={"app": ["Requires-Python: <3"]},
    )
    assert {finding.declared for finding in found(venv, "unmet-requirement")} == {
        "app requires python<3",
        "lib requires absent",
    }
    assert levels(venv, "unmet-requirement", packages=("apart",)) == ["note", "note"]
