"""Imports in functions that an option's value leads to, or away from. CPython is the judge."""

import pytest
from support.command import depcheck
from support.engines import SGLANG, make_engines, make_model, scan
from support.miniature import run_python

ARGUMENTS = "sglang/srt/server_args.py"
CHANGED = {
    "vllm/entrypoints/openai/api_server.py": "import vllm.tool_parsers.abstract_tool_parser",
    "vllm/tool_parsers/__init__.py": """
        _TOOL_PARSERS_TO_REGISTER = {name: ("parsers", name.title()) for name in ("plain", "tagged", "late")}
    """,
    "vllm/tool_parsers/abstract_tool_parser.py": """
        class ToolParser:
            tag_model = None

            def tag(self):
                if self.tag_model is None:
                    return None
                from vllm.tool_parsers.tags import make
                return make()
    """,
    "vllm/tool_parsers/parsers.py": """
        from vllm.tool_parsers.abstract_tool_parser import ToolParser
        from vllm.tool_parsers.late import Late
        class Plain(ToolParser): pass
        class Tagged(ToolParser): tag_model = "tagged"
    """,
    "vllm/tool_parsers/late.py": """
        from vllm.tool_parsers.abstract_tool_parser import ToolParser
        class Late(ToolParser):
            def __init__(self): self.tag_model = "late"
    """,
    "vllm/tool_parsers/tags.py": "from transformers import GoneForTags as make",
    "vllm/tool_parsers/cracked_parser.py": None,
    "vllm/v1/structured_output/backend_brittle_one.py": "",
    "vllm/v1/rocm_ops.py": "from transformers import GoneForRocm",
    "vllm/v1/__init__.py": "def load(): import vllm.v1.rocm_ops",
    ARGUMENTS: SGLANG[ARGUMENTS].replace(
        'parser.add_argument("--config")', 'parser.add_argument("--torchao-config", type=str, default="")'
    ),
    "sglang/launch_server.py": """
        from sglang.srt.layers.torchao_utils import apply_torchao_config_to_model
        def load(model, arguments): apply_torchao_config_to_model(model, arguments.torchao_config)
    """,
    "sglang/srt/layers/torchao_utils.py": """
        def apply_torchao_config_to_model(model, torchao_config):
            if torchao_config == "" or torchao_config is None:
                return model
            from transformers import GoneForWeights
    """,
}


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    return make_engines(tmp_path_factory.mktemp("selected"), CHANGED)


def shown(report, symbol):
    return [each for each in report.findings if each.symbol == symbol and each.severity != "note"]


@pytest.mark.parametrize("parser", ["plain", "tagged", "late"])
def test_a_tool_parser_meets_the_fault_exactly_when_its_class_leads_there(venv, tmp_path, parser):
    make_model(tmp_path / "m")
    real = run_python(venv, f"from vllm.tool_parsers.parsers import *; {parser.title()}().tag()")
    report = scan(venv, f"vllm serve m --enable-auto-tool-choice --tool-call-parser {parser}")
    assert [each.severity for each in shown(report, "GoneForTags")] == ["error"] * ("GoneForTags" in real.stderr)


@pytest.mark.parametrize(
    ("command", "meets"),
    [
        ("vllm serve m", False),
        ("vllm serve m --tool-call-parser $UNSET", True),
        ("vllm serve m $UNSET", True),
        ("vllm serve m; vllm serve m --tool-call-parser tagged", True),
    ],
)
def test_with_no_tool_parser_there_is_no_instance(venv, tmp_path, command, meets):
    make_model(tmp_path / "m")
    assert bool(shown(scan(venv, command), "GoneForTags")) is meets


@pytest.mark.parametrize("value", ["int8wo", ""])
def test_an_options_value_decides_the_guard_of_its_function(venv, value):
    real = run_python(
        venv, f"from sglang.srt.layers.torchao_utils import *; apply_torchao_config_to_model(1, {value!r})"
    )
    report = scan(venv, "python -m sglang.launch_server --model m" + f" --torchao-config {value}" * bool(value))
    found = [(each.severity, each.when, each.affects) for each in shown(report, "GoneForWeights")]
    assert found == ([("error", "startup", ("--torchao-config",))] if real.returncode else [])


def test_with_no_launch_a_finding_names_what_it_affects(venv):
    report = scan(venv, packages=("vllm", "sglang"))
    affected = {(each.importer.name, each.symbol): each.affects for each in report.findings if each.importer}
    assert affected["vllm", "GoneForTags"] == ("--tool-call-parser tagged", "--tool-call-parser late")
    assert affected["vllm", "GoneForHerons"] == ("model HeronForVision", "model EgretForVision")
    assert affected["vllm", "GoneForRocm"] == ("platform ROCm",)
    assert affected["sglang", "GoneForWeights"] == ("--torchao-config",)
    text = depcheck("scan", venv, "--package", "vllm").out.partition("By what they affect")[2]
    assert "- --tool-call-parser tagged, late: 1 error" in text
