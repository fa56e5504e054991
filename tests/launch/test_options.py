"""Flags and their values, against the installed source."""

import shlex

import pytest
from support.engines import SGLANG, VLLM, make_engines, make_model, read, reasons, refused
from support.miniature import run_python

from depcheck.engines import knowledge
from depcheck.environment.discovery import open_environment
from depcheck.errors import CannotCheck
from depcheck.model import Finding, Package
from depcheck.progress import silent
from depcheck.request import Request

PARSER_CASES = {
    "--port 1 --log-level debug --api-key a b": None,
    "--no-enforce-eager --trust-remote-code --no-enable-auto-tool-choice": None,
    "--tensor 2 -tp=2 -qawq --dtype=bfloat16 --port -1": None,
    "--kernel Deep-GEMM --traces model,worker --model-impl anything": None,
    "--enforce-egaer": "unknown-flag",
    "--no-port": "unknown-flag",
    "-tp2": "unknown-flag",
    "--tool x": "ambiguous-flag",
    "--enforce-eager true": "stray-word",
    "\u2013port": "stray-word",
    "--enforce-eager=true": "takes-no-value",
    "--port --enforce-eager": "needs-value",
    "--api-key": "needs-value",
    "-tp two": "not-a-number",
    "--dtype HALF": "not-a-choice",
    "--log-level loud": "not-a-choice",
    "--kernel other": "not-a-choice",
}


@pytest.mark.parametrize(("arguments", "cause"), PARSER_CASES.items())
def test_vllm_options(engines, arguments, cause):
    assert [each[0] for each in refused(read(engines, f"vllm serve m {arguments}"))] == ([cause] if cause else [])


def test_argparse_gives_the_same_verdicts(engines):
    code = f"""
import argparse
from vllm.entrypoints.openai.cli_args import make_arg_parser
for arguments in {[shlex.split(case) for case in PARSER_CASES]!r}:
    try:
        print(bool(make_arg_parser(argparse.ArgumentParser()).parse_args(["m", *arguments])))
    except SystemExit:
        print(False)
"""
    assert run_python(engines, code).stdout.split() == [str(cause is None) for cause in PARSER_CASES.values()]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--tensor_parallel_size 2 -O3 -O 2", None),
        ("--quantization fp8 --attention-backend flash --reasoning-parser ponderer", None),
        ("""-sc '{"method": "ngram", "cache": 80g}' --structured-outputs-config.backend auto""", None),
        ("--port $UNSET --dtype $UNSET --tool-call-parser $UNSET $UNSET value", None),
        ("--quantization int3", ("not-a-choice", "--quantization", "int3")),
        ("--attention-backend slow", ("not-a-choice", "--attention-backend", "slow")),
        ("--reasoning-parser dreamer", ("not-a-choice", "--reasoning-parser", "dreamer")),
        ("""-sc '{"method": "guess"}'""", ("not-a-choice", "--speculative-config.method", "guess")),
        ("--speculative_config.method=guess", ("not-a-choice", "--speculative-config.method", "guess")),
        ("""--hf-overrides '{"a": 1'""", ("not-json", "--hf-overrides", '{"a": 1')),
    ],
)
def test_vllm_spellings_and_registries(engines, arguments, expected):
    assert refused(read(engines, f"vllm serve m {arguments}")) == ([expected] if expected else [])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--model m --tp 2 --trust --cuda-graph-bs 1 2 --attention-backend late --tool-call-parser auto", None),
        ("--speculative-algo nextn", None),
        ("--speculative-algorithm dflash", None),
        ("$UNSET", None),
        ("--model_path m", "unknown-flag"),
        ("--internal 1", "unknown-flag"),
        ("--derived 1", "unknown-flag"),
        ("--graph-sizes 1", "unknown-flag"),
        ("--model-type llm", "unknown-flag"),
        ("--speculative x", "ambiguous-flag"),
        ("--old-switch", "removed-flag"),
        ("m", "stray-word"),
        ("--attention-backend FA3", "not-a-choice"),
        ("--tool-call-parser plainjson", "not-a-choice"),
        ("--speculative-algorithm GUESS", "not-a-choice"),
    ],
)
def test_sglang_options(engines, arguments, cause):
    launch = read(engines, f"python -m sglang.launch_server {arguments}")
    assert [each[0] for each in refused(launch)] == ([cause] if cause else [])


def test_sglang_serve_may_be_starting_its_other_server(engines, tmp_path):
    assert not read(engines, "sglang serve org/painter --model-type auto --num-frames 8").refusals
    make_model(tmp_path / "m")
    assert refused(read(engines, "sglang serve m --num-frames 8")) == [("unknown-flag", "--num-frames", None)]


def test_a_tool_parser_is_looked_up_only_when_tools_are_on(engines):
    command = "vllm serve m --tool-call-parser plainjson"
    assert read(engines, command).refusals[0].doubt
    assert read(engines, f"{command} --enable-auto-tool-choice").refusals[0].doubt is None


def test_a_tool_parser_from_a_file(engines, tmp_path):
    command = "vllm serve m --enable-auto-tool-choice --tool-parser-plugin own.py --tool-call-parser"
    absent = read(engines, f"{command} own")
    assert not absent.refusals and "--tool-parser-plugin is not at hand" in reasons(absent)
    (tmp_path / "own.py").write_text('@ToolParserManager.register_module(name="own")\nclass Own: pass')
    present = read(engines, f"{command} own")
    assert (present.refusals, present.roots.sources) == ((), (str(tmp_path / "own.py"),))
    assert refused(read(engines, f"{command} onw")) == [("not-a-choice", "--tool-call-parser", "onw")]


def test_options_from_a_config_file(engines, tmp_path):
    make_model(tmp_path / "m")
    text = "model: m\nport: 1\nenforce_eager: true\ntrust-remote-code: false\napi-key: [a, b]\ndtype: hlaf\n"
    (tmp_path / "serve.yaml").write_text(text + "speculative-config:\n  method: ngram\n", encoding="utf-16")
    launch = read(engines, "vllm serve --config serve.yaml --port 2")
    assert [(each.value, each.line) for each in launch.refusals] == [("hlaf", 6)]
    assert (launch.value("--port"), launch.json("--speculative-config", "method")) == ("2", "ngram")
    assert (launch.has("--enforce-eager"), launch.has("--trust-remote-code"), len(launch.models)) == (True, False, 1)


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("- a", "does not hold a mapping"),
        ("a: [", "not valid YAML"),
        ("a: !!python/name:os.system x", "not valid YAML"),
        ("a: " + "[" * 2000, "not valid YAML"),
        (BOMB, "expands beyond the limit"),
    ],
    ids=["list", "cut", "code", "deep", "aliases"],
)
def test_a_malformed_config_file_leaves_no_verdict(engines, tmp_path, text, reason):
    (tmp_path / "serve.yaml").write_text(text)
    with pytest.raises(CannotCheck, match=f"serve.yaml.*{reason}"):
        read(engines, "vllm serve m --config serve.yaml")


@pytest.mark.parametrize(("given", "reason"), [(" serve.yaml", "not at hand"), ("=serve.yaml", "with a space")])
def test_a_config_file_that_is_not_read_is_unchecked(engines, given, reason):
    launch = read(engines, f"vllm serve m --config{given}")
    assert reason in reasons(launch) and not launch.complete and not launch.refusals


def test_plugins_add_options_and_values(tmp_path):
    plugin = {
        "chip/__init__.py": "def register(): return 'chip.platform.Chip'",
        "chip/names.py": "METHOD = 'chip-int4'\nLATER = ['by-table']",
        "chip/platform.py": """
            from .names import METHOD
            @register_quantization_config(METHOD)
            class Config: pass
            def extend(parser):
                parser.add_argument("-c", "--chip-count", type=int)
                add_attention_backend_choices(["chip"])
        """,
    }
    groups = {group: {"chip": "chip:register"} for group in ("vllm.platform_plugins", "sglang.srt.plugins")}
    venv = make_engines(tmp_path, extra={"chip 1": plugin}, entry_points={"chip": groups})
    launch = read(venv, "vllm serve m --quantization chip-int4 --chip-count 2 --reasoning-parser by-table")
    assert not launch.refusals and all(option.known for option in launch.options)
    assert "by-table: chip.names mentions it" in reasons(launch) and "chip-int4" not in reasons(launch)
    assert not read(venv, "python -m sglang.launch_server --attention-backend chip").refusals
    assert len(read(venv, "vllm serve m --quantization chip-int3 --chip-size 2").refusals) == 2


ARGUMENTS = "vllm/engine/arg_utils.py"
QUANTIZATION = "vllm/model_executor/layers/quantization/__init__.py"


@pytest.mark.parametrize(
    ("changed", "arguments"),
    [
        ({"vllm/entrypoints/cli/serve.py": "def moved(): pass"}, "--new"),
        ({ARGUMENTS: None}, "--new"),
        ({ARGUMENTS: "def broken(:"}, "--new"),
        ({ARGUMENTS: VLLM[ARGUMENTS].replace('group.add_argument("--quantization", "-q")', "add(group)")}, "--new"),
        ({ARGUMENTS: VLLM[ARGUMENTS].replace('"--quantization", "-q"', "name_of()")}, "--new"),
        ({ARGUMENTS: VLLM[ARGUMENTS].replace('["--revision",', "more() + [")}, "--new"),
        ({ARGUMENTS: VLLM[ARGUMENTS].replace("return parser", "return parser.parse_known_args()")}, "--new"),
        ({ARGUMENTS: VLLM[ARGUMENTS].replace('"-q"', '"-q", choices=computed()'), QUANTIZATION: ""}, "-q new"),
        ({QUANTIZATION: "QUANTIZATION_METHODS = ['awq', computed()]"}, "-q new"),
        ({QUANTIZATION: "QUANTIZATION_METHODS = ['awq']\nfor n in more(): QUANTIZATION_METHODS.append(n)"}, "-q new"),
        ({QUANTIZATION: "QUANTIZATION_METHODS = A\nA = QUANTIZATION_METHODS"}, "-q new"),
        ({QUANTIZATION: "QUANTIZATION_METHODS = ['awq']\nALIASES = {'new': 'awq'}"}, "-q new"),
        ({QUANTIZATION: "from vllm.model_executor.layers.quantization import QUANTIZATION_METHODS"}, "-q new"),
    ],
)
def test_a_layout_that_is_not_recognised_is_unchecked(tmp_path, changed, arguments):
    make_model(tmp_path / "m")
    launch = read(make_engines(tmp_path, changed), f"vllm serve m {arguments}")
    assert not launch.refusals and launch.unchecked


def test_a_release_that_pairs_enable_with_disable(engines, tmp_path):
    action = "class EnableDisableAction:\n    _inverse_prefixes = {'--enable-': '--disable-'}"
    command = "vllm serve m --disable-auto-tool-choice"
    assert read(engines, command).refusals
    assert not read(make_engines(tmp_path, {"vllm/utils/argparse_utils.py": action}), command).refusals


def test_a_release_that_gathers_its_fields_from_several_classes(tmp_path):
    path = "sglang/srt/server_args.py"
    more = "\n        class Memory:\n            page_size: A[int, 'Pages.']\n        _INPUT_NAMESPACES = [Memory]\n"
    venv = make_engines(tmp_path, {path: SGLANG[path] + more})
    assert not read(venv, "python -m sglang.launch_server --page-size 1").refusals


@pytest.mark.parametrize(
    ("rule", "provider", "symbol", "known"),
    [
        ("unknown-option", "sglang", "--tp-size", True),
        ("unknown-option", "sglang", "--old-switch", False),
        ("unknown-option", "vllm", "--new", False),
        ("unknown-option", "absent", "--new", None),
        ("invalid-option-value", "vllm", "--tool-call-parser=cracked", True),
        ("invalid-option-value", "vllm", "--speculative-config.method=guess", False),
        ("invalid-option-value", "vllm", "--port=two", None),
        ("unknown-architecture", "sglang", "SwiftDraftModel", True),
        ("unknown-architecture", "vllm", "OwlForCausalLM", False),
        ("unknown-architecture", "transformers", "late", True),
        ("unknown-architecture", "transformers", "later", False),
    ],
)
def test_whether_a_release_knows_the_subject_of_a_finding(engines, rule, provider, symbol, known):
    finding = Finding(rule=rule, severity="error", message="", provider=Package(provider), symbol=symbol)
    assert knowledge.knows_subject(open_environment(Request(target=str(engines)), silent), finding) is known


@pytest.mark.parametrize(
    "source",
    [
        "QUANTIZATION_METHODS = ['awq']\n# 'new' was dropped",
        "def names(): return [name.lower() for name in ('AWQ',)]\nQUANTIZATION_METHODS = names()",
        "import enum\nclass M(enum.Enum): A = 'awq'\nQUANTIZATION_METHODS = [each.value for each in M]",
        "import sys\nQUANTIZATION_METHODS = ['awq']\nif sys.version_info < (3,): QUANTIZATION_METHODS += ['n' + 'ew']",
    ],
    ids=["comment", "function", "enumeration", "dead-branch"],
)
def test_a_table_is_what_cpython_makes_of_it(tmp_path, source):
    venv = make_engines(tmp_path, {QUANTIZATION: source})
    real = run_python(venv, "from vllm.model_executor.layers.quantization import *; print(*QUANTIZATION_METHODS)")
    (refusal,) = read(venv, "vllm serve m -q new").refusals
    assert [name for name in refusal.accepted if name != "None"] == real.stdout.split()


@pytest.mark.parametrize(
    ("source", "is_refused"),
    [
        ('# parser.add_argument("--chips")', True),
        ('def extend(parser):\n    parser.add_argument(  # how many\n        "--chips")', False),
    ],
    ids=["comment", "call"],
)
def test_only_a_plugins_code_declares_an_option(tmp_path, source, is_refused):
    groups = {"chip": {"vllm.general_plugins": {"chip": "chip:extend"}}}
    launch = read(
        make_engines(tmp_path, extra={"chip 1": {"chip.py": source}}, entry_points=groups), "vllm serve m --chips 2"
    )
    assert bool(launch.refusals) is is_refused and "--chips" not in reasons(launch)
