"""The faults that depcheck exists for, on the real engines. Run with `pytest -m stacks`."""

import pytest
from support.command import depcheck

from benchmarks.accuracy.verdicts import MOST_WARNING_CAUSES
from benchmarks.environments import STACK_PYTHON, environment, stack, stack_names, stack_pins
from benchmarks.real_cases import load_case
from depcheck import pipeline
from depcheck.model import Package
from depcheck.request import Request

pytestmark = pytest.mark.stacks


def scan(venv):
    return pipeline.scan(Request(target=str(venv)))


def beside_ascend(vllm):
    pins = [pin for pin in stack_pins("vllm-0.25.0") if not pin.startswith("vllm==")]
    errors = scan(environment(STACK_PYTHON, [*pins, f"vllm=={vllm}", "vllm-ascend==0.23.0"])).errors
    return [error for error in errors if error.importer.name == "vllm-ascend" and error.provider.name == "vllm"]


def test_a_tool_request_would_fail_after_a_healthy_start():
    venv = load_case("vllm-xgrammar-normalize-tool-choice").broken()
    (error,) = (error for error in scan(venv).errors if error.symbol == "normalize_tool_choice")
    assert (error.file, error.line, error.when) == ("vllm/tool_parsers/structural_tag_registry.py", 12, "first-use")
    assert (error.importer, error.provider) == (Package("vllm", "0.25.0"), Package("xgrammar", "0.2.0"))
    assert ("vllm/tool_parsers/abstract_tool_parser.py", 178) in [(hop.file, hop.line) for hop in error.chain]
    outcome = depcheck("scan", venv)
    assert outcome.code == 1
    assert len(outcome.out.splitlines()) < 150


def test_a_fresh_install_of_vllm_is_broken_in_two_places():
    places = {(error.file, error.line) for error in scan(stack("vllm-0.25.0")).errors}
    assert {("vllm/model_executor/models/pixtral.py", 18), ("lmformatenforcer/integrations/vllm.py", 4)} <= places
    assert ("vllm/env_override.py", 372) not in places


def test_the_ascend_plugin_starts_beside_the_vllm_that_it_was_made_for():
    assert [error for error in beside_ascend("0.23.0") if error.when == "startup"] == []


def test_the_ascend_plugin_fails_beside_a_newer_vllm():
    places = {(error.file, error.line) for error in beside_ascend("0.25.0")}
    assert ("vllm_ascend/patch/platform/patch_deepseek_v4_tool_call_parser.py", 38) in places


@pytest.mark.parametrize("name", stack_names())
def test_the_report_stays_short_enough_to_read(name):
    assert len({warning.cause for warning in scan(stack(name)).warnings}) <= MOST_WARNING_CAUSES
