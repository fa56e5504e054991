"""Launch commands on the real engines. Run with `pytest -m stacks`."""

import pytest
from support.engines import make_model, read, refused, scan

from benchmarks.environments import STACK_PYTHON, environment, stack, stack_pins
from benchmarks.real_cases import load_case

pytestmark = pytest.mark.stacks

TOOLS = "--enable-auto-tool-choice --tool-call-parser qwen3_coder"
GLM = (
    "--tool-call-parser glm45 --reasoning-parser glm45 --enable-auto-tool-choice --enable-expert-parallel "
    "--tensor-parallel-size 2"
)
PROFILED = (
    "--quantization ascend --enable-expert-parallel --trust-remote-code --no-enable-prefix-caching "
    """--additional-config '{"dump_config_path": "config.json"}' """
    """--compilation-config '{"cudagraph_mode":"FULL_DECODE_ONLY"}'"""
)


@pytest.fixture
def qwen(tmp_path):
    return make_model(tmp_path / "qwen", "Qwen3ForCausalLM", "qwen3")


def errors(venv, command):
    return {(error.rule, error.symbol) for error in scan(venv, command).errors}


def test_a_tool_parser_needs_the_right_xgrammar(qwen):
    case = load_case("vllm-xgrammar-normalize-tool-choice")
    assert errors(case.broken(), f"vllm serve {qwen} {TOOLS}") == {("missing-name", "normalize_tool_choice")}
    assert errors(case.healed(), f"vllm serve {qwen} {TOOLS}") == set()


def test_llava_needs_pixtral(tmp_path):
    llava = make_model(tmp_path / "llava", "LlavaForConditionalGeneration", "llava")
    report = scan(load_case("vllm-xgrammar-normalize-tool-choice").healed(), f"vllm serve {llava}")
    assert {error.file for error in report.errors} == {"vllm/model_executor/models/pixtral.py"}


@pytest.mark.parametrize(("architecture", "known"), [("DFlashDraftModel", True), ("DFlash2DraftModel", False)])
def test_an_sglang_draft_model(tmp_path, qwen, architecture, known):
    draft = make_model(tmp_path / "draft", architecture, "qwen3")
    command = f"sglang serve --model-path {qwen} --speculative-algorithm DFLASH --speculative-draft-model-path {draft}"
    assert errors(stack("sglang-0.5.12"), command) == (set() if known else {("unknown-architecture", architecture)})


@pytest.mark.parametrize(("transformers", "known"), [("4.56.0", True), ("4.55.0", False)])
def test_a_model_type_that_came_with_transformers_4_56(tmp_path, transformers, known):
    model = make_model(tmp_path / "glm", "Glm4vMoeForConditionalGeneration", "glm4v_moe")
    venv = environment(STACK_PYTHON, ["vllm==0.10.1", f"transformers=={transformers}"])
    launch = read(venv, f"vllm serve {model} {GLM}")
    assert ([each.value for each in launch.refusals], launch.unchecked) == ([] if known else ["glm4v_moe"], ())


def test_a_profiler_beside_graph_compilation(tmp_path):
    pins = [pin for pin in stack_pins("vllm-0.25.0") if pin.startswith("transformers==")]
    venv = environment(STACK_PYTHON, [*pins, "vllm==0.20.2", "vllm-ascend==0.23.0", "mindstudio-probe==26.1.0"])
    model = make_model(tmp_path / "glm", "GlmMoeDsaForCausalLM", "glm_moe_dsa")
    assert not read(venv, f"vllm serve {model} {PROFILED}").refusals
    assert "known-issue" in {warning.rule for warning in scan(venv, f"vllm serve {model} {PROFILED}").warnings}


@pytest.mark.parametrize(
    "release",
    [
        *(f"vllm=={version}" for version in ("0.10.1", "0.13.0", "0.20.2", "0.25.0", "0.35.0")),
        *(f"sglang=={version}" for version in ("0.5.12", "0.5.19", "1.0.1")),
    ],
)
def test_the_registries_of_a_release(tmp_path, qwen, release):
    venv = environment(STACK_PYTHON, [release])
    start = "vllm serve --enable-auto-tool-choice" if "vllm" in release else "python -m sglang.launch_server"
    good = {
        "--tool-call-parser": "qwen3_coder",
        "--reasoning-parser": "qwen3",
        "--quantization": "fp8",
        "--dtype": "half",
    }
    launch = read(venv, f"{start} --model {qwen} " + " ".join(f"{flag} {value}" for flag, value in good.items()))
    assert not launch.refusals and any(entry.endswith(".models.qwen3") for entry in launch.roots.entries)
    invented = make_model(tmp_path / "invented", "InventedForCausalLM")
    spoilt = " ".join(f"{flag} {value}x" for flag, value in good.items())
    launch = read(venv, f"{start} --model {invented} --trust-remote-cod3 {spoilt}")
    assert {subject for _, subject, _ in refused(launch)} == {*good, "--trust-remote-cod3", "InventedForCausalLM"}


HANGING = (
    "--dtype float16 --mamba-ssm-cache-dtype float16 --enforce-eager "
    """--speculative-config '{"method": "qwen3_5_mtp","num_speculative_tokens":1}' """
    """--compilation-config '{"cudagraph_mode": "FULL_DECODE_ONLY"}' """
    """--additional-config '{"ascend_compilation_config": {"enable_npugraph_ex": false}}'"""
)
# A launch that fails, the cause, and its corrected twin.
EVERYDAY = [
    ("-q bitsandbytes", "needs-module", "-q fp8"),
    ("--distributed-executor-backend ray", "needs-module", "--distributed-executor-backend mp"),
    ("--kv-transfer-config.kv_connector NixlConnector", "needs-module", ""),
    ("--gpu-memory-utilization 90", "out-of-range", "--gpu-memory-utilization 0.9"),
    ("--enable-auto-tool-choice", "refused-value", TOOLS),
    ("-tp 3", "refused-value", "-tp 4"),
    ("-cc.cudagraph_mode FULL_DECODE", "not-a-choice", "-cc.cudagraph_mode FULL_DECODE_ONLY"),
    ("-sc.method ngram -sc.num_spec_tokens 3", "unknown-key", "-sc.method ngram -sc.num_speculative_tokens 3"),
]


@pytest.mark.parametrize("release", ["vllm==0.20.2", "vllm==0.25.0"])
def test_what_the_options_need(tmp_path, release):
    venv = environment(STACK_PYTHON, [release])
    start = f"vllm serve {make_model(tmp_path / 'qwen', 'Qwen3ForCausalLM', 'qwen3', num_attention_heads=64)}"
    for wrong, cause, right in EVERYDAY:
        assert [each.cause for each in read(venv, f"{start} {wrong}").refusals] == [cause]
        assert not read(venv, f"{start} {right}").refusals
    assert [each.value for each in read(venv, f"VLLM_WORKER_MULTIPROC_METHOD=spwan {start}").refusals] == ["spwan"]
    for command in (HANGING, GLM, PROFILED.replace("ascend", "fp8", 1)):
        assert not read(venv, f"VLLM_WORKER_MULTIPROC_METHOD=spawn {start} {command}").refusals
