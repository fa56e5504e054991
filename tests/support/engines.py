"""Miniature engines, laid out as `rules/engines` expects. Their parsers really run, so tests can ask them too."""

import json

import depcheck
from depcheck.engines.selection import read_launch
from depcheck.environment.discovery import open_environment
from depcheck.progress import silent
from depcheck.request import Request
from support.miniature import make_environment

TRANSFORMERS = {
    "transformers/__init__.py": "class Kept: pass",
    "transformers/models/auto/auto_mappings.py": """
        from collections import OrderedDict
        CONFIG_MAPPING_NAMES = OrderedDict[str, str]([("finch", "FinchConfig"), ("owl", "OwlConfig")])
    """,
    "transformers/models/auto/configuration_auto.py": """
        from .auto_mappings import CONFIG_MAPPING_NAMES
        CONFIG_MAPPING_NAMES.update({"late": "LateConfig"})
    """,
    "transformers/models/owl/modeling_owl.py": "class OwlForCausalLM(object): _supports_attention_backend = True",
    "transformers/models/owl/modeling_old_owl.py": "class OldOwlForCausalLM(object): pass",
}

VLLM = {
    "vllm/entrypoints/cli/main.py": """
        def main():
            import argparse
            import vllm.entrypoints.cli.serve
            parser = argparse.ArgumentParser()
            subparsers = parser.add_subparsers()
            subparsers.add_parser("chat")
            subparsers.add_parser("bench")
            vllm.entrypoints.cli.serve.ServeSubcommand().subparser_init(subparsers)
            parser.parse_args()
    """,
    "vllm/entrypoints/cli/serve.py": """
        import vllm.entrypoints.openai.api_server
        from vllm.entrypoints.openai.cli_args import make_arg_parser

        class ServeSubcommand:
            def subparser_init(self, subparsers):
                serve = subparsers.add_parser("serve")
                return make_arg_parser(serve)
    """,
    "vllm/entrypoints/openai/api_server.py": """
        def warm_up():
            from vllm.model_executor.models import heron

        def grammar(backend):
            if backend == "brittle-one":
                from vllm.v1.structured_output import backend_brittle_one

        def parse_calls():
            import vllm.tool_parsers.cracked_parser
    """,
    "vllm/entrypoints/openai/cli_args.py": """
        from typing import Literal
        from vllm.engine.arg_utils import EngineArgs, get_kwargs

        class BaseArgs:
            tool_call_parser: str | None = None
            tool_parser_plugin: str = ""
            enable_auto_tool_choice: bool = False

            @classmethod
            def add_cli_args(cls, parser):
                table = get_kwargs(cls)
                group = parser.add_argument_group("Front")
                for name, keywords in table.items():
                    group.add_argument("--" + name.replace("_", "-"), **keywords)
                return parser

        class FrontendArgs(BaseArgs):
            port: int = 8000
            api_key: list[str] | None = None
            log_level: Literal["info", "debug"] = "info"

        def make_arg_parser(parser):
            parser.add_argument("model_tag", nargs="?")
            parser.add_argument("--config")
            return EngineArgs.add_cli_args(FrontendArgs.add_cli_args(parser))
    """,
    "vllm/engine/arg_utils.py": """
        import argparse
        import typing
        from vllm.config import ModelConfig

        def get_kwargs(cls):
            def keywords(hint):
                if typing.IO in typing.get_args(hint):
                    hint = typing.get_args(hint)[0]
                if hint is bool:
                    return {"action": argparse.BooleanOptionalAction}
                if typing.get_origin(hint) is typing.Literal:
                    return {"choices": typing.get_args(hint)}
                return {"nargs": "+"} if "list" in str(hint) else {"type": int} if hint is int else {}
            return {name: keywords(hint) for name, hint in typing.get_type_hints(cls).items()}

        class EngineArgs:
            @staticmethod
            def add_cli_args(parser):
                model = get_kwargs(ModelConfig)
                group = parser.add_argument_group("Model")
                group.add_argument("--model", **model["model"])
                group.add_argument("--model-impl", **model["model_impl"])
                group.add_argument("--dtype", **model["dtype"])
                group.add_argument("--tensor-parallel-size", "-tp", **model["tensor_parallel_size"])
                group.add_argument("--trust-remote-code", **model["trust_remote_code"])
                group.add_argument("--enforce-eager", **{**model["enforce_eager"], "default": None})
                kernel = model["kernel"]
                kernel["type"] = lambda text: text.lower().replace("-", "_")
                group.add_argument("--kernel", **kernel)
                model["traces"]["choices"] += ("model,worker",)
                group.add_argument("--traces", **model["traces"])
                group.add_argument("--hf-overrides", **model["hf_overrides"])
                group.add_argument("--speculative-config", "-sc", **model["speculative_config"])
                group.add_argument("--quantization", "-q")
                for name in ["--revision", "--reasoning-parser", "--attention-backend", "--structured-outputs-config"]:
                    group.add_argument(name)
                return parser
    """,
    "vllm/config/__init__.py": "from vllm.config.model import ModelConfig",
    "vllm/config/model.py": """
        import typing
        from typing import Literal, Optional

        Half = Literal["half", "bfloat16"]
        DType = Literal["auto", Half]
        _SUFFIX_TO_DEFAULTS = [("ForCausalLM", "generate"), ("ForSequenceClassification", "pooling")]

        class ModelConfig:
            model: str
            model_impl: str | Literal["auto", "vllm"]
            dtype: DType | typing.IO
            tensor_parallel_size: int
            trust_remote_code: bool
            enforce_eager: bool
            kernel: Literal["deep_gemm", "triton"]
            traces: Literal["model", "worker"]
            hf_overrides: dict
            speculative_config: Optional[dict]
    """,
    "vllm/config/speculative.py": """
        from typing import Literal
        SpeculativeMethod = Literal["ngram", "eagle", "mtp"]

        def override(config):
            if config.model_type in ("late", "later"):
                config.model_type = "late_mtp"
            if config.model_type == "late_mtp":
                config.update({"architectures": ["LateMTP"]})
    """,
    "vllm/config/structured_outputs.py": """
        from typing import Literal
        StructuredOutputsBackend = Literal["auto", "xgrammar", "brittle-one"]
    """,
    "vllm/v1/structured_output/backend_xgrammar.py": "",
    "vllm/v1/structured_output/backend_brittle_one.py": "from transformers import GoneForGrammars",
    "vllm/v1/attention/backends/registry.py": """
        from enum import Enum
        class AttentionBackendEnum(Enum):
            FLASH = "vllm.v1.attention.backends.flash.Backend"
            CUSTOM = None
    """,
    "vllm/v1/attention/backends/flash.py": "",
    "vllm/tool_parsers/__init__.py": """
        _TOOL_PARSERS_TO_REGISTER = {"plain_json": ("plain_parser", "Plain"), "cracked": ("cracked_parser", "Cracked")}
    """,
    "vllm/tool_parsers/plain_parser.py": "",
    "vllm/tool_parsers/cracked_parser.py": "from transformers import GoneForTools",
    "vllm/reasoning/thinker.py": """
        from vllm.reasoning import ReasoningParserManager
        @ReasoningParserManager.register_module(["thinker", "ponderer"])
        class Thinker: pass
    """,
    "vllm/reasoning/__init__.py": """
        class ReasoningParserManager:
            register_module = staticmethod(lambda name: lambda cls: cls)
    """,
    "vllm/model_executor/layers/quantization/__init__.py": """
        from typing import Literal, get_args
        Methods = Literal["awq", "fp8"]
        QUANTIZATION_METHODS = list(get_args(Methods))
        def register_quantization_config(name): return lambda cls: cls
    """,
    "vllm/model_executor/layers/quantization/awq.py": "",
    "vllm/model_executor/models/registry.py": """
        _TEXT = {"FinchForCausalLM": ("finch", "Finch"), "EagleFinchForCausalLM": ("finch_eagle", "Eagle")}
        _SEEING = {"HeronForVision": ("heron", "Heron"), "EgretForVision": ("egret", "Egret")}
        _VLLM_MODELS = {
            **_TEXT,
            **{name: (module, cls) for name, (module, cls) in _SEEING.items()},
            "LateMTP": ("late_mtp", "Late"),
            "TransformersForCausalLM": ("transformers", "Fallback"),
        }
        _PREVIOUSLY_SUPPORTED_MODELS = {"DodoForCausalLM": "0.9"}
    """,
    "vllm/model_executor/models/finch.py": "",
    "vllm/model_executor/models/finch_eagle.py": "",
    "vllm/model_executor/models/late_mtp.py": "",
    "vllm/model_executor/models/transformers.py": "",
    "vllm/model_executor/models/heron.py": "from transformers import GoneForHerons",
    "vllm/model_executor/models/egret.py": "from . import heron",
    "vllm/transformers_utils/configs/wren.py": """
        class WrenConfig:
            model_type = "wren"
    """,
}

SGLANG = {
    "sglang/cli/main.py": "def main(): pass",
    "sglang/cli/serve.py": 'OWN = ["--model-type"]',
    "sglang/launch_server.py": "from sglang.srt.server_args import prepare_server_args",
    "sglang/multimodal_gen/arguments.py": 'def add(parser): parser.add_argument("--num-frames")',
    "sglang/srt/server_args.py": """
        import argparse
        from sglang.srt.fields import A, Arg, add_cli_args_from_dataclass
        from sglang.srt.function_call.function_call_parser import FunctionCallParser

        ATTENTION_CHOICES = ["triton", "fa3"]
        ATTENTION_CHOICES.append("late")
        REMOVED = {"--old-switch": "use --tp-size"}

        def add_attention_backend_choices(choices):
            ATTENTION_CHOICES.extend(choices)

        class ServerArgs:
            model_path: A[str, Arg(aliases=["--model"])]
            trust_remote_code: A[bool, "Run the model's code."]
            attention_backend: A[str | None, Arg(choices=ATTENTION_CHOICES)]
            graph_sizes: A[list[int], Arg(cli_name="--cuda-graph-bs")]
            internal: A[int, Arg(no_cli=True)]
            derived: int

            @staticmethod
            def add_cli_args(parser):
                add_cli_args_from_dataclass(parser, ServerArgs)
                parser.add_argument("--tensor-parallel-size", "--tp-size", type=int)
                parser.add_argument("--config")
                parser.add_argument("--grammar-backend", choices=["xgrammar", "outlines"])
                parser.add_argument("--speculative-algorithm")
                parser.add_argument("--speculative-draft-model-path")
                parsers = list(FunctionCallParser.ToolCallParserEnum.keys())
                parser.add_argument("--tool-call-parser", choices=["auto"] + parsers)
                for flag, advice in REMOVED.items():
                    parser.add_argument(flag, action=Refuse, error_message=f"{flag} is gone; {advice}")

        class Refuse(argparse.Action):
            def __init__(self, *arguments, error_message, **keywords):
                super().__init__(*arguments, **keywords)

        def prepare_server_args(argv):
            parser = argparse.ArgumentParser()
            ServerArgs.add_cli_args(parser)
            return parser.parse_args(argv)
    """,
    "sglang/srt/fields.py": """
        from typing import Annotated
        A = Annotated
        Arg = dict
        def add_cli_args_from_dataclass(parser, cls): pass
    """,
    "sglang/srt/function_call/function_call_parser.py": """
        class Detector: pass
        class FunctionCallParser:
            ToolCallParserEnum: dict = {"plain_json": Detector}
    """,
    "sglang/srt/speculative/spec_info.py": """
        from enum import Enum, auto
        class SpeculativeAlgorithm(Enum):
            EAGLE = auto()
            DFLASH = auto()
    """,
    "sglang/srt/constrained/xgrammar_backend.py": "",
    "sglang/srt/constrained/outlines_backend.py": "from transformers import GoneForGrammars",
    "sglang/srt/configs/model_config.py": """
        def rename(self, is_draft_model):
            if is_draft_model and self.config.architectures[0] in ["FinchForCausalLM", "RobinForCausalLM"]:
                self.config.architectures[0] = "FinchNextN"
    """,
    "sglang/srt/models/finch.py": "class FinchForCausalLM(object): pass\nEntryClass = FinchForCausalLM\n",
    "sglang/srt/models/finch_nextn.py": "class FinchNextN(object): pass\nEntryClass = [\n    FinchNextN,\n]\n",
    "sglang/srt/models/drafts.py": """
        class SwiftDraftModel: pass
        Alias = SwiftDraftModel
        class Helper: pass
        EntryClass = [Alias]  # by the class's own name
    """,
    "sglang/srt/models/heron.py": """
        from transformers import GoneForHerons
        class HeronForVision(object): pass
        EntryClass = HeronForVision
    """,
}


def with_packages(files):
    """The files, and an `__init__.py` for each folder."""
    folders = {"/".join(path.split("/")[:depth]) for path in files for depth in range(1, path.count("/") + 1)}
    return {**{f"{folder}/__init__.py": "" for folder in folders}, **files}


def make_engines(folder, changed=None, extra=None, entry_points=None):
    """A venv with both engines. `changed` replaces their files, and `extra` adds distributions."""
    distributions = {"vllm 1.0": VLLM, "sglang 2.0": SGLANG, "transformers 3.0": TRANSFORMERS}
    for label, files in distributions.items():
        own = {path: text for path, text in (changed or {}).items() if path.startswith(label.split()[0] + "/")}
        distributions[label] = with_packages(
            {path: text for path, text in {**files, **own}.items() if text is not None}
        )
    scripts = {
        "vllm": {"console_scripts": {"vllm": "vllm.entrypoints.cli.main:main"}},
        "sglang": {"console_scripts": {"sglang": "sglang.cli.main:main"}},
    }
    return make_environment(
        folder,
        {**distributions, **(extra or {})},
        requires={"vllm": ["transformers"], "sglang": ["transformers"]},
        entry_points={**scripts, **(entry_points or {})},
    )


def make_model(folder, architecture="FinchForCausalLM", model_type="finch", files=None, **config):
    folder.mkdir(parents=True, exist_ok=True)
    content = {"architectures": [architecture], "model_type": model_type, **config}
    for name, text in {"config.json": json.dumps(content, indent=2), **(files or {})}.items():
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def read(venv, command=None, **options):
    request = Request(target=str(venv), launch=command, **{name: str(value) for name, value in options.items()})
    return read_launch(request, open_environment(request, silent))


def scan(venv, command=None, **options):
    return depcheck.scan(venv, launch=command, **options)


def refused(launch):
    return [(refusal.cause, refusal.subject, refusal.value) for refusal in launch.refusals]


def reasons(result):
    return " | ".join(f"{unchecked.subject}: {unchecked.reason}" for unchecked in result.unchecked)
