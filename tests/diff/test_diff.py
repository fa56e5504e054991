import pytest
from native.builder import needs_compiler
from native.test_node import app as app_with_kernels
from support.command import depcheck
from support.engines import VLLM, make_engines
from support.miniature import make_environment
from support.sample_reports import assert_fits_schema

import depcheck as api

APP = {"app/__init__.py": "def one():\n    from lib import name\ndef two():\n    from other import gone\n"}


def make(folder, name, changed):
    distributions = {"app 1.0": APP, "other 1.0": {"other.py": ""}, **changed}
    return make_environment(folder, distributions, requires={"app": ["lib", "other"]}, name=name)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    old = make(folder, "old", {"lib 1.0": {"lib.py": "name = 1"}, "aside 1.0": {"aside.py": ""}})
    return old, make(folder, "new", {"lib 2.0": {"lib.py": ""}, "added 1.0": {"added.py": ""}})


def symbols(document):
    return {name: [one["symbol"] for one in findings] for name, findings in document["findings"].items()}


def test_a_new_fault_fails_and_its_package_leads(pair):
    outcome = depcheck("diff", *pair, "--format", "json")
    assert (outcome.code, symbols(outcome.json)) == (1, {"new": ["name"], "cured": [], "unchanged": ["gone"]})
    assert [(one["name"], one["from"], one["to"], len(one["causes"])) for one in outcome.json["packages"]] == [
        ("lib", "1.0", "2.0", 1),
        ("added", None, "1.0", 0),
        ("aside", "1.0", None, 0),
    ]
    assert_fits_schema(outcome.json, "diff")
    assert depcheck("diff", *pair, "--fail-on", "never").code == 0


def test_the_other_way_it_is_cured_and_the_shared_fault_fails_nothing(pair):
    outcome = depcheck("diff", *reversed(pair), "--no-cache")
    assert outcome.code == 0
    assert outcome.out.endswith("Passed: none new; 1 error cured; 1 error unchanged; 3 packages changed\n")
    assert "other.gone" not in outcome.out


def test_markdown_by_the_suffix_and_the_python_api(pair, tmp_path):
    assert depcheck("diff", *pair, "--output", tmp_path / "comment.md").code == 1
    written = (tmp_path / "comment.md").read_text()
    assert written.startswith("## depcheck diff: Failed\n")
    assert "| `lib` | `1.0 -> 2.0` | `in 1 new finding` |" in written
    assert [finding.symbol for finding in api.diff(*pair).introduced] == ["name"]


@pytest.mark.parametrize(
    ("files", "is_new"),
    [
        ({"app/__init__.py": "from app import moved", "app/moved.py": APP["app/__init__.py"]}, False),
        ({"app/__init__.py": "\n\nfrom other import gone\n"}, True),
    ],
    ids=["to another file", "to start-up"],
)
def test_a_fault_that_moves(pair, tmp_path, files, is_new):
    new = make(tmp_path, "new", {"app 1.0": files, "lib 1.0": {"lib.py": "name = 1"}})
    found = api.diff(pair[0], new, packages="app")
    assert (bool(found.introduced), found.cured) == (is_new, ())
    assert (found.packages[0].name, found.packages[0].before, found.packages[0].after) == ("app", "1.0", "1.0")


def test_requirements_sets_and_an_environment_against_one(pair, index, tmp_path):
    index.add("app 1.0", APP, requires=["lib", "other"])
    index.add("other 1.0", {"other.py": ""})
    for version, source in (("1.0", "name = 1"), ("2.0", "")):
        index.add(f"lib {version}", {"lib.py": source})
        (tmp_path / f"{version}.txt").write_text(f"app\nlib=={version}\n")
    for old in (tmp_path / "1.0.txt", pair[0]):
        found = api.diff(old, tmp_path / "2.0.txt")
        assert ([one.symbol for one in found.introduced], found.packages[0].name) == (["name"], "lib")
    assert [one.symbol for one in api.diff(pair[0], pair[0], with_requirements="lib==2.0").introduced] == ["name"]


@needs_compiler
def test_the_change_in_gpu_and_driver_needs(tmp_path):
    old = make_environment(tmp_path, app_with_kernels("70 80", cuda=12), name="old")
    new = make_environment(tmp_path, app_with_kernels("80", cuda=13), name="new")
    outcome = depcheck("diff", old, new)
    assert outcome.code == 0
    assert "before    the GPU code needs CUDA 12.0: driver 525 or later; sm_70 to sm_80\n" in outcome.out
    assert "after     the GPU code needs CUDA 13.0: driver 580 or later; sm_80\n" in outcome.out
    assert "GPU" not in depcheck("diff", old, old).out
    assert depcheck("diff", old, new, "--gpu", "V100").code == 1


def test_a_side_that_cannot_be_read_exits_2(pair):
    assert [depcheck("diff", pair[0], new).code for new in ("absent", "")] == [2, 2]


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    def release(variable, *renames):
        files = {"vllm/envs.py": f"import os\n# VLLM_IN_A_COMMENT_{len(renames)}\nos.getenv('{variable}')", **VLLM}
        for old, new in renames:
            assert any(old in text for text in files.values())
            files = {path: text.replace(old, new) for path, text in files.items()}
        return files

    old = make_engines(tmp_path_factory.mktemp("old"), release("VLLM_OLD"), {"aside 1.0": {"aside.py": ""}})
    renames = (("FinchForCausalLM", "WrenForCausalLM"), ("port: int", "listen: int"))
    return old, make_engines(tmp_path_factory.mktemp("new"), release("VLLM_NEW", *renames))


def test_what_an_engine_lost_and_gained(engines):
    assert {one.kind: (one.went, one.came) for one in api.diff(*engines).engines} == {
        "flag": (("--port",), ("--listen",)),
        "variable": (("VLLM_OLD",), ("VLLM_NEW",)),
        "model architecture": (
            ("EagleFinchForCausalLM", "FinchForCausalLM"),
            ("EagleWrenForCausalLM", "WrenForCausalLM"),
        ),
    }


def test_a_launch_keeps_only_what_affects_it(engines):
    found = api.diff(*engines, launch="VLLM_OLD=1 vllm serve org/model --port 1")
    assert [(one.went, one.came) for one in found.engines] == [(("--port",), ()), (("VLLM_OLD",), ())]
    assert "--port" in [one.symbol for one in found.introduced]
    assert [one.name for one in found.packages] == ["vllm"]
