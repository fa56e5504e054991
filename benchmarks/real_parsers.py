"""Ask an engine's real parser. This file is run by the environment's own Python, and imports the engine.

Standard input is a JSON list of argument lists. The last line of output is the answer.
"""

from __future__ import annotations

import argparse
import contextlib
import importlib
import io
import json
import sys


def _vllm_parser() -> argparse.ArgumentParser:
    platforms = importlib.import_module("vllm.platforms")
    # With no GPU there is no platform, and the parser's defaults need one.
    vars(platforms)["_current_platform"] = importlib.import_module("vllm.platforms.cpu").CpuPlatform()
    serve = importlib.import_module("vllm.entrypoints.cli.serve")
    parser: argparse.ArgumentParser = serve.make_arg_parser(serve.FlexibleArgumentParser())
    return parser


def _sglang_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser()
    importlib.import_module("sglang.srt.server_args").ServerArgs.add_cli_args(parser)
    return parser


def _accepts(parser: argparse.ArgumentParser, arguments: list[str]) -> bool:
    try:
        with contextlib.redirect_stderr(io.StringIO()), contextlib.redirect_stdout(io.StringIO()):
            parser.parse_args(arguments)
    except (SystemExit, Exception):
        return False
    return True


def main() -> None:
    parser = {"vllm": _vllm_parser, "sglang": _sglang_parser}[sys.argv[1]]()
    vars(parser)["format_usage"] = str  # laying out hundreds of flags for each refusal is slow
    flags = {
        spelling: {"nargs": action.nargs, "choices": action.choices and sorted(map(str, action.choices))}
        for spelling, action in parser._option_string_actions.items()
    }
    print(json.dumps({"flags": flags, "accepted": [_accepts(parser, each) for each in json.load(sys.stdin)]}))


if __name__ == "__main__":
    main()
