"""What an engine refuses after its parser. Where the miniature's own code can judge, it does."""

import shlex

import pytest
from support.engines import VLLM, make_engines, make_model, read, refused, scan
from support.miniature import run_python

ARGUMENTS, FRONT = "vllm/engine/arg_utils.py", "vllm/entrypoints/openai/cli_args.py"
MORE_FLAGS = """
                cache = get_kwargs(CacheConfig)
                group.add_argument("--share", **cache["share"])
                group.add_argument("--blocks", **cache["blocks"])
                group.add_argument("--graphs", **cache["graphs"])
                group.add_argument("--loose", **cache["loose"])
                group.add_argument("--distributed-executor-backend")
                group.add_argument("--kv-transfer-config")
                return parser
        from vllm.config.cache import CacheConfig

        def adjust(self):
            self.blocks = max(self.blocks, 1)
            if self.share is None:
                self.share = 0.5
"""
CHANGED = {
    ARGUMENTS: VLLM[ARGUMENTS].replace("\n                return parser\n", MORE_FLAGS),
    FRONT: VLLM[FRONT]
    + """
        def validate_parsed_serve_args(args):
            if hasattr(args, "subparser") and args.subparser != "serve":
                return
            if hash(args.model_tag) == 1:
                args.port = 80
            if args.enable_auto_tool_choice and not args.tool_call_parser:
                raise TypeError(f"tools need a parser, {args.api_key}")
            assert args.port != 1 or hash(args.model_tag) % 1 == 0
            assert args.blocks != 0, "never, since `adjust` has run"
    """,
    "vllm/config/model.py": VLLM["vllm/config/model.py"].rstrip()
    + """

            def verify_with_parallel_config(self, parallel_config):
                heads = self.model_arch_config.total_num_attention_heads
                if heads % parallel_config.tensor_parallel_size != 0:
                    raise ValueError(f"{heads} heads do not split {parallel_config.tensor_parallel_size} ways")
    """,
    "vllm/config/cache.py": """
        import enum
        from typing import Literal
        from pydantic import ConfigDict, Field, field_validator
        from pydantic.dataclasses import dataclass

        def config(cls):
            return dataclass(cls, config=ConfigDict(extra="forbid"))

        class Mode(enum.Enum):
            FULL = 1
            PIECES = 2

        @config
        class PassConfig:
            fuse: bool = False

        @config
        class GraphConfig:
            mode: Mode = Mode.FULL
            level: Literal["low", "high"] = "low"
            sizes: list[int] | None = None
            count: int = Field(default=1, ge=1)
            passes: PassConfig | None = None

            @field_validator("mode", mode="before")
            @classmethod
            def by_name(cls, value):
                return Mode[value.upper()] if isinstance(value, str) else value

        @dataclass
        class LooseConfig:
            known: int = 0

        @config
        class CacheConfig:
            share: float = Field(default=0.9, gt=0, le=1)
            blocks: int = Field(default=1, ge=1)
            graphs: GraphConfig | None = None
            loose: LooseConfig | None = None
    """,
    "vllm/envs.py": """
        import os

        def one_of(name, choices):
            def read():
                value = os.getenv(name)
                if value is not None and value not in choices:
                    raise ValueError(f"{value} is no value for {name}")
                return value
            return read

        environment_variables = {
            "VLLM_START_METHOD": one_of("VLLM_START_METHOD", ["spawn", "fork"]),
            "VLLM_FAST": lambda: bool(int(os.environ.get("VLLM_FAST", "0"))),
        }

        def enable_envs_cache():
            return [read() for read in environment_variables.values()], os.getenv("VLLM_ELSEWHERE")  # not VLLM_GONE
    """,
    "vllm/v1/executor/ray_utils.py": """
        try:
            import ray
        except ImportError:
            ray = None

        def assert_ray_available():
            if ray is None:
                raise ValueError("install Ray")
    """,
    "vllm/model_executor/layers/quantization/__init__.py": "QUANTIZATION_METHODS = ['awq', 'bitsandbytes']",
    "vllm/model_executor/layers/quantization/bitsandbytes.py": """
        class BitsAndBytesLinearMethod:
            def __init__(self, config):
                try:
                    import bitsandbytes
                except ImportError as problem:
                    raise ImportError("install it") from problem
    """,
    "vllm/distributed/nixl_utils.py": "def name(is_rocm): return 'rixl' if is_rocm else 'nixl'",
}
# Only the names matter: depcheck never runs them, and the tests that run the miniature need no validation.
PYDANTIC = {
    "pydantic/__init__.py": "ConfigDict = Field = dict\ndef field_validator(*names, mode): return lambda it: it",
    "pydantic/dataclasses.py": "def dataclass(cls, config=None): return cls",
}


@pytest.fixture(scope="module")
def vllm(tmp_path_factory):
    return make_engines(tmp_path_factory.mktemp("needs"), CHANGED, {"pydantic 2": PYDANTIC})


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--share 1 --blocks 0", None),
        ("--share 90", ("out-of-range", "--share", "90.0")),
        ("-tp 0.5", ("out-of-range", "--tensor-parallel-size", "0.5")),
        (
            """--graphs '{"mode": "full", "level": "high", "sizes": [1], "count": "2", "passes": {"fuse": "on"}}'""",
            None,
        ),
        ("--graphs.sizes+ 1,2 --graphs.count $UNSET", None),
        ("""--graphs '{"mode": "FUL"}'""", ("not-a-choice", "--graphs.mode", "FUL")),
        ("--graphs.level=mid", ("not-a-choice", "--graphs.level", "mid")),
        ("--graphs.count 0", ("out-of-range", "--graphs.count", "0")),
        ("""--graphs '{"sizes": 1}'""", ("out-of-range", "--graphs.sizes", "1")),
        ("""--graphs '{"passes": {"fuze": true}}'""", ("unknown-key", "--graphs.passes.fuze", None)),
        ("--graphs.passes.fuse maybe", ("out-of-range", "--graphs.passes.fuse", "maybe")),
    ],
)
def test_values_against_their_config_class(vllm, arguments, expected):
    launch = read(vllm, f"vllm serve m {arguments}")
    assert refused(launch) == ([expected] if expected else []) and not any(each.doubt for each in launch.refusals)


def test_a_key_that_the_class_ignores_is_a_warning(vllm):
    (found,) = (each for each in scan(vllm, "vllm serve m --loose.knwon 1").findings if each.rule == "unknown-option")
    assert (found.severity, found.message) == ("warning", "vllm 1.0 has no key knwon in --loose; did you mean known?")


@pytest.mark.parametrize(
    "arguments",
    [
        "--enable-auto-tool-choice --api-key hunter2",
        "--enable-auto-tool-choice --tool-call-parser plain_json",
        "--enable-auto-tool-choice --no-enable-auto-tool-choice",
        "--port 1",
    ],
)
def test_a_launch_is_refused_exactly_when_the_engines_check_raises(vllm, arguments):
    code = f"""
import argparse
from vllm.entrypoints.openai.cli_args import *
validate_parsed_serve_args(make_arg_parser(argparse.ArgumentParser()).parse_args({["m", *shlex.split(arguments)]}))
"""
    real = run_python(vllm, code)
    assert not real.returncode or "tools need a parser" in real.stderr
    expected = [("--enable-auto-tool-choice", "tools need a parser, …")] if real.returncode else []
    assert [(each.subject, each.what) for each in read(vllm, f"vllm serve m {arguments}").refusals] == expected


def test_a_value_that_may_change_before_the_check_is_unknown_to_it(vllm):
    assert not read(vllm, "vllm serve m --blocks 0").refusals
    assert not read(vllm, "vllm serve m --enable-auto-tool-choice $UNSET").refusals


@pytest.mark.parametrize(
    ("size", "heads", "message"), [(3, 64, "64 heads do not split 3 ways"), (4, 64, None), (3, None, None)]
)
def test_heads_against_the_parallel_size(vllm, tmp_path, size, heads, message):
    make_model(tmp_path / "m", text_config={"num_attention_heads": heads}, vision_config={"num_attention_heads": 16})
    assert [each.what for each in read(vllm, f"vllm serve m -tp {size}").refusals] == ([message] if message else [])


SELECTIONS = {
    "bitsandbytes": "-q bitsandbytes",
    "ray": "--distributed-executor-backend ray",
    "nixl": """--kv-transfer-config '{"kv_connector": "NixlConnector"}'""",
}


def test_what_a_launch_selects_must_be_installed(vllm, tmp_path):
    command = f"vllm serve m {' '.join(SELECTIONS.values())}"
    errors = scan(vllm, command).errors
    assert {(each.rule, each.module, each.hints[-1]) for each in errors if each.when == "startup"} == {
        ("missing-module", name, f"pip install {name}") for name in SELECTIONS
    }
    packages = {f"{name} 1": {f"{name}.py": ""} for name in SELECTIONS}
    assert not read(make_engines(tmp_path, CHANGED, packages), command).refusals
    make_model(tmp_path / "quantized", quantization_config={"quant_method": "bitsandbytes"})
    assert [each.what for each in read(vllm, "vllm serve quantized").refusals] == ["bitsandbytes"]


@pytest.mark.parametrize(
    "setting", ["VLLM_START_METHOD=spwan", "VLLM_START_METHOD=spawn", "VLLM_FAST=true", "VLLM_FAST=1"]
)
def test_a_variable_is_refused_exactly_when_reading_it_raises(vllm, setting):
    name, value = setting.split("=")
    real = run_python(vllm, f"import os, vllm.envs; os.environ[{name!r}] = {value!r}; vllm.envs.enable_envs_cache()")
    assert refused(read(vllm, f"{setting} vllm serve m")) == (
        [("refused-variable", name, value)] if real.returncode else []
    )


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("export VLLM_STRAT_METHOD=fork; vllm serve m", "VLLM_STRAT_METHOD; did you mean VLLM_START_METHOD?"),
        ("VLLM_GONE=1 vllm serve m", "VLLM_GONE"),
        ("VLLM_ELSEWHERE=1 VLLM_FAST=$UNSET vllm serve m", None),
        ("VLLM_GONE=1; vllm serve m", None),
        ("export VLLM_MODEL=m; vllm serve $VLLM_MODEL", None),
    ],
)
def test_a_variable_that_is_never_read_is_a_warning(vllm, script, message):
    found = [(each.severity, each.message) for each in scan(vllm, script).findings if each.rule == "unknown-variable"]
    assert found == ([("warning", f"vllm 1.0 never reads the variable {message}")] if message else [])
