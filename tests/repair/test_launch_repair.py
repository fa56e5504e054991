"""`fix` with a launch command cures that launch, or names the engine release that would."""

import pytest
from support.engines import SGLANG, TRANSFORMERS, VLLM, make_engines, make_model, with_packages

from depcheck.repair.search import fix
from depcheck.request import Request


@pytest.fixture
def launch(publish, tmp_path):
    publish("transformers 3.0", with_packages(TRANSFORMERS))
    publish("vllm 1.0", with_packages(VLLM), "transformers")
    publish("sglang 2.0", with_packages(SGLANG), "transformers")
    venv = make_engines(tmp_path, extra={"torch 2.10": {"torch.py": ""}})
    return lambda command, **options: fix(Request(target=str(venv), launch=command, **options))


def test_only_what_the_launch_needs_is_cured(launch, publish, tmp_path):
    publish("transformers 2.0", with_packages({**TRANSFORMERS, "transformers/__init__.py": "GoneForHerons = 1"}))
    assert launch(f"vllm serve {make_model(tmp_path / 'finch')}").changes == ()
    plan = launch(f"vllm serve {make_model(tmp_path / 'heron', 'HeronForVision')}")
    assert ([(one.name, one.after) for one in plan.changes], plan.remaining) == ([("transformers", "2.0")], ())


def test_the_first_release_with_an_architecture_and_what_it_forces(launch, publish, tmp_path):
    swan = {"sglang/srt/models/swan.py": "class SwanForCausalLM(object): pass\nEntryClass = SwanForCausalLM\n"}
    for minor in range(1, 10):
        publish(f"sglang 2.{minor}", with_packages({**SGLANG, **(swan if minor >= 7 else {})}), "torch==2.13")
    publish("torch 2.13")
    command = f"sglang serve --model-path {make_model(tmp_path / 'swan', 'SwanForCausalLM')}"
    plan = launch(command)
    assert (plan.changes, [finding.rule for finding in plan.remaining]) == ((), ["unknown-architecture"])
    assert plan.advice[0].startswith(
        "sglang 2.7 is the first release that has SwanForCausalLM; it needs torch==2.13 (2.10 is installed)."
    )
    held_back = launch(command, allow_change=("sglang",))
    assert (held_back.changes, "--allow-change torch" in held_back.advice[0]) == ((), True)
    allowed = launch(command, allow_change=("sglang", "torch"))
    assert [(one.name, one.after) for one in allowed.changes] == [("sglang", "2.7"), ("torch", "2.13")]


def test_a_flag_that_came_later_and_one_that_never_did(launch, publish, tmp_path):
    path = "sglang/srt/server_args.py"
    publish("sglang 2.1", with_packages({**SGLANG, path: SGLANG[path].replace("--grammar-backend", "--sampler")}))
    command = f"sglang serve --model-path {make_model(tmp_path / 'finch')}"
    assert "sglang 2.1 is the first release that has --sampler" in launch(f"{command} --sampler xgrammar").advice[0]
    assert "check its spelling" in launch(f"{command} --invented 1").advice[0]
