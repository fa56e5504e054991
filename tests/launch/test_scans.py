"""Whole scans: the command sets the roots, and its faults become findings."""

import pytest
from support.command import depcheck
from support.engines import VLLM, make_engines, make_model, reasons, scan


def errors(report):
    return [(error.rule, error.symbol) for error in report.errors]


@pytest.mark.parametrize(
    ("architecture", "arguments", "missing"),
    [
        ("FinchForCausalLM", "", None),
        ("FinchForCausalLM", "--tool-call-parser plain_json --structured-outputs-config.backend xgrammar", None),
        ("HeronForVision", "", "GoneForHerons"),
        ("EgretForVision", "", "GoneForHerons"),
        ("FinchForCausalLM", "--enable-auto-tool-choice --tool-call-parser cracked", "GoneForTools"),
        ("FinchForCausalLM", "--tool-call-parser $UNSET", "GoneForTools"),
        ("FinchForCausalLM", "--structured-outputs-config.backend brittle-one", "GoneForGrammars"),
    ],
)
def test_only_what_the_command_selects_can_fail_it(engines, tmp_path, architecture, arguments, missing):
    make_model(tmp_path / "m", architecture)
    assert errors(scan(engines, f"vllm serve m {arguments}")) == ([("missing-name", missing)] if missing else [])


def test_a_first_use_fault_that_is_not_ruled_out_stays(tmp_path):
    server = "vllm/entrypoints/openai/api_server.py"
    later = "\n        def answer():\n            from transformers import GoneForAll\n"
    (error,) = scan(make_engines(tmp_path, {server: VLLM[server] + later}), "vllm serve m").errors
    assert (error.symbol, error.when) == ("GoneForAll", "first-use")


def test_a_model_that_is_not_at_hand_is_unchecked(engines):
    report = scan(engines, "vllm serve org/bird")
    assert not report.errors and "model org/bird: its config.json is not at hand" in reasons(report)


def test_sglangs_swallowed_import_error_is_reported_as_itself(engines, tmp_path):
    make_model(tmp_path / "m", "HeronForVision")
    (error,) = scan(engines, "python -m sglang.launch_server --model m").errors
    assert (error.rule, error.file, error.when) == ("missing-name", "sglang/srt/models/heron.py", "startup")


def test_a_platform_plugin_is_a_root(tmp_path):
    plugin = {
        "chip/__init__.py": "def register(): return 'chip.platform.Chip'",
        "chip/platform.py": """
            def choose(config):
                if config.is_special:
                    config.worker = "chip.special.Worker"
                else:
                    config.worker = "chip.worker.Worker"
        """,
        "chip/special.py": "import optional_kernels",
        "chip/worker.py": "from vllm.config import GoneForChips",
    }
    groups = {"chip": {"vllm.platform_plugins": {"chip": "chip:register"}}}
    venv = make_engines(tmp_path, extra={"chip 1": plugin}, entry_points=groups)
    assert errors(scan(venv, "vllm serve m")) == [("missing-name", "GoneForChips")]
    assert errors(scan(venv, "VLLM_PLUGINS=other vllm serve m")) == []


def test_a_models_remote_code_is_a_root(engines, tmp_path):
    files = {
        "net.py": "from .layers import Layer",
        "layers.py": "from transformers import GoneForRemote\nclass Layer: pass",
        "convert.py": "from transformers import GoneForTools",
    }
    make_model(tmp_path / "m", "Invented", files=files, auto_map={"AutoModel": "net.Net"})
    assert errors(scan(engines, "vllm serve m --trust-remote-code")) == [("missing-name", "GoneForRemote")]


def test_each_fault_of_a_command_is_a_finding(engines, tmp_path):
    make_model(tmp_path / "m", "FinchForCausalLm")
    report = scan(engines, "vllm serve m --enforce-egaer --enable-auto-tool-choice --tool-call-parser plainjson")
    assert {error.rule: error.message for error in report.errors} == {
        "unknown-option": "vllm 1.0 has no option --enforce-egaer; did you mean --enforce-eager?",
        "invalid-option-value": "vllm 1.0 has no tool parser 'plainjson' for --tool-call-parser; "
        "did you mean plain_json?",
        "unknown-architecture": "vllm 1.0 does not know the architecture FinchForCausalLm of the model m",
    }
    assert {(str(error.provider), error.when) for error in report.errors} == {("vllm 1.0", "startup")}


@pytest.mark.parametrize(
    ("arguments", "severity", "message"),
    [
        ("--tool x", "error", "several options that begin with --tool: --tool-call-parser, --tool-parser-plugin"),
        ("\u2013enforce-eager", "error", "did you mean --enforce-eager?"),
        ("--port", "error", "needs a value after --port"),
        ("--enforce-eager=1", "error", "takes no value with --enforce-eager"),
        ("-tp two", "error", "needs a number for --tensor-parallel-size, not 'two'"),
        ("--hf-overrides '{\"a\": }'", "error", "needs JSON for --hf-overrides"),
        ("--hf-overrides '{a: 1}'", "warning", "needs JSON for --hf-overrides"),
        ("--tool-call-parser other", "warning", "has no tool parser 'other'"),
    ],
)
def test_the_wording(engines, arguments, severity, message):
    (finding,) = (each for each in scan(engines, f"vllm serve m {arguments}").findings if "option" in each.rule)
    assert finding.severity == severity and message in finding.message


def test_an_unknown_model_type_blames_transformers(engines, tmp_path):
    make_model(tmp_path / "m", model_type="finch2")
    (error,) = scan(engines, "vllm serve m").errors
    assert (error.importer.name, error.provider.name, error.symbol) == ("vllm", "transformers", "finch2")


def test_a_repeated_scan_sees_a_changed_script_and_model(engines, tmp_path):
    def code():
        return depcheck("scan", engines, "--launch-file", "start.sh").code

    make_model(tmp_path / "m")
    (tmp_path / "start.sh").write_text("vllm serve m")
    assert code() == 0
    make_model(tmp_path / "m", "Invented")
    assert code() == 1
    (tmp_path / "start.sh").write_text("vllm serve other")
    assert code() == 0
    (tmp_path / "start.sh").write_text("vllm serve 'other")
    assert code() == 2


def test_a_pass_says_what_it_means(engines, tmp_path):
    make_model(tmp_path / "m")
    text = " ".join(depcheck("scan", engines, "--launch", "vllm serve m").out.split())
    assert "is known to stop this launch. GPU memory and kernels are not checked." in text
