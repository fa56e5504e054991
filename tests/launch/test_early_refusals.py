"""What an engine refuses before argparse sees the words. The miniatures' own code is the judge."""

import shlex

import pytest
from support.engines import SGLANG, make_engines, read
from support.miniature import run_python

PARSER = "vllm/utils/argparse_utils.py"
STRICT_PARSER = """
    import re

    class FlexibleArgumentParser:
        def parse_args(self, args=None):
            if args and args[0] == "serve":
                try:
                    at = next(at for at, word in enumerate(args) if re.match(r"^--model(=.+|$)", word))
                    args = ["serve", args[at + 1], *args[1:at], *args[at + 2 :]]
                except StopIteration:
                    pass
                if args[1].startswith("-") and any(word == "--revision" for word in args):
                    raise ValueError("put the model first")
            assert args.count("--config") <= 1, "one file is enough"
            if "--config" in args:
                self.load(args[args.index("--config") + 1])

        def load(self, path):
            ending = path.split(".")[-1]
            if ending not in ("yaml", "yml"):
                raise ValueError(f"not YAML: {ending}")
"""
LENIENT_PARSER = """
    class FlexibleArgumentParser:
        def parse_args(self, args=None):
            if self.is_strict(args):
                raise ValueError("never")

        def is_strict(self, args):
            return hash(tuple(args)) == 1
"""


@pytest.fixture(scope="module", params=[STRICT_PARSER, LENIENT_PARSER], ids=["strict", "lenient"])
def vllm(request, tmp_path_factory):
    return make_engines(tmp_path_factory.mktemp("vllm"), {PARSER: request.param})


@pytest.mark.parametrize(
    "arguments",
    [
        "m --config c.json",
        "m --config c.yaml",
        "m --config c.yaml --config c.yaml",
        "--revision x --port 8000 /m",
        "--revision x --model /m",
        "/m --revision x",
        "--port 8000 /m",
    ],
)
def test_vllm_is_refused_exactly_when_its_parser_raises(vllm, tmp_path, arguments):
    for name in ("c.json", "c.yaml"):
        (tmp_path / name).write_text('{"port": 1}')
    words = ["serve", *shlex.split(arguments)]
    real = run_python(vllm, f"from vllm.utils.argparse_utils import *; FlexibleArgumentParser().parse_args({words})")
    causes = [refusal.cause for refusal in read(vllm, f"vllm serve {arguments}").refusals]
    assert causes == (["refused-early"] if real.returncode else []), real.stderr


READER = "sglang/srt/server_args_config_parser.py"
ARGUMENTS = "sglang/srt/server_args.py"
STRICT_READER = """
    class ConfigArgumentMerger:
        def words(self, config):
            for key, value in config.items():
                if key in self.unsupported_actions:
                    raise ValueError(key)
                yield from (f"--{key}", str(value))
"""
LENIENT_READER = """
    class ConfigArgumentMerger:
        def words(self, config):
            for key, value in config.items():
                yield from (f"--{key.replace('_', '-')}", str(value))
"""


@pytest.mark.parametrize(
    ("reader", "text", "refused"),
    [
        (STRICT_READER, "model-path: m", []),
        (STRICT_READER, "model_path: m", [("unknown-flag", "--model_path")]),
        (STRICT_READER, "lora-paths: [a]", [("not-in-file", "--lora-paths")]),
        (LENIENT_READER, "model_path: m\nlora-paths: [a]", []),
    ],
    ids=["dashes", "underscores", "own-action", "lenient"],
)
def test_the_keys_of_sglangs_file_go_by_its_reader(tmp_path, reader, text, refused):
    line = 'parser.add_argument("--config")'
    source = SGLANG[ARGUMENTS].replace(line, f'{line}; parser.add_argument("--lora-paths", nargs="*", action=Paths)')
    venv = make_engines(tmp_path, {READER: reader, ARGUMENTS: f"{source}    class Paths(argparse.Action): pass\n"})
    (tmp_path / "c.yaml").write_text(text)
    launch = read(venv, "python -m sglang.launch_server --config c.yaml")
    assert [(each.cause, each.subject) for each in launch.refusals] == refused
