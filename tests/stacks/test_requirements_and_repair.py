"""Requirements sets, what-ifs and repairs on the real engines. Run with `pytest -m stacks`."""

import json
import os
import subprocess

import pytest
from uv import find_uv_bin

from benchmarks.environments import FIXTURES, STACK_PYTHON, environment, private_environment, run_code, stack
from benchmarks.real_cases import load_case
from depcheck import pipeline
from depcheck.repair.faults import NATIVE_RULES
from depcheck.repair.search import fix
from depcheck.repair.versions import provider_ranges
from depcheck.request import Request

pytestmark = pytest.mark.stacks

TOOLS = load_case("vllm-xgrammar-normalize-tool-choice")
(BROKEN,) = filter(None, TOOLS.steps)
FITTING = {"0.2.1", "0.2.2", "0.2.3"}


def replaced(*pins):
    names = {pin.partition("==")[0] for pin in pins}
    return [pin for pin in BROKEN if pin.partition("==")[0] not in names] + list(pins)


def moves(plan):
    return {change.name: change.after for change in plan.changes}


def really_run(command):
    path = f"{os.path.dirname(find_uv_bin())}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(command, shell=True, check=True, env={**os.environ, "PATH": path})


def test_one_line_shows_that_a_fresh_install_is_broken(tmp_path):
    (tmp_path / "requirements.txt").write_text("vllm==0.25.0\n")
    report = pipeline.scan(Request(requirements=(str(tmp_path / "requirements.txt"),), python_version="3.12"))
    assert "PixtralRotaryEmbedding" in {error.symbol for error in report.errors}


def test_the_pins_give_the_errors_of_the_installed_stack():
    pins = str(FIXTURES / "stacks" / "vllm-0.25.0.txt")
    remote = pipeline.scan(Request(requirements=(pins,), no_deps=True, python_version=STACK_PYTHON))
    installed = pipeline.scan(Request(target=str(stack("vllm-0.25.0"))))
    assert {error.id for error in remote.errors} == {one.id for one in installed.errors if one.rule not in NATIVE_RULES}


@pytest.mark.parametrize(("version", "broken"), [("0.2.6", {"tilelang"}), ("0.2.1", set())])
def test_what_installing_a_newer_xgrammar_would_do(version, broken):
    report = pipeline.scan(Request(target=str(TOOLS.broken()), with_requirements=(f"xgrammar=={version}",)))
    assert "normalize_tool_choice" in {finding.symbol for finding in report.what_if.cured}
    assert {error.importer.name for error in report.errors if error.id in report.what_if.introduced} == broken


def test_the_plan_cures_tool_calls_and_llava():
    with private_environment(STACK_PYTHON, BROKEN) as venv:
        plan = fix(Request(target=str(venv)))
        assert moves(plan)["xgrammar"] in FITTING
        assert not moves(plan).keys() & {"vllm", "torch", "apache-tvm-ffi", "tilelang"}
        assert "apache-tvm-ffi>=0.1.10" in next(one.reason for one in plan.rejected if one.version == "0.2.6")
        really_run(plan.command)
        assert run_code(venv, f"{TOOLS.trigger}\nimport vllm.model_executor.models.llava").returncode == 0


def test_a_second_engine_does_not_stop_the_cure():
    plan = fix(Request(target=str(environment(STACK_PYTHON, replaced("sglang==0.5.12")))))
    assert moves(plan)["xgrammar"] in FITTING


def test_the_plan_undoes_the_harm_of_the_obvious_cure():
    with private_environment(STACK_PYTHON, replaced("xgrammar==0.2.6", "apache-tvm-ffi==0.1.13.post3")) as venv:
        really_run(fix(Request(target=str(venv))).command)
        assert run_code(venv, f"import tilelang\n{TOOLS.trigger}").returncode == 0


def test_an_unknown_architecture_needs_a_newer_image(tmp_path):
    for name, architecture in (("model", "Qwen3ForCausalLM"), ("draft", "DFlash2DraftModel")):
        (tmp_path / name).mkdir()
        (tmp_path / name / "config.json").write_text(
            json.dumps({"architectures": [architecture], "model_type": "qwen3"})
        )
    launch = f"python -m sglang.launch_server --model-path {tmp_path}/model --speculative-algorithm DFLASH"
    launch += f" --speculative-draft-model-path {tmp_path}/draft"
    plan = fix(Request(target=str(stack("sglang-0.5.12")), launch=launch))
    assert "sglang" not in moves(plan)
    assert "sglang 0.5.19 is the first release that has DFlash2DraftModel; it needs torch==2.13" in plan.advice[0]


def test_the_release_in_which_a_name_arrives():
    history = provider_ranges("xgrammar", "xgrammar.normalize_tool_choice", Request())
    assert next(one.first for one in history.ranges if one.status == "present") == "0.2.1"
