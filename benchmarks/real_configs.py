"""Ask vLLM's real parser and config classes. This file is run by the environment's own Python, and imports vLLM.

Standard input is a JSON list of argument lists. The last line of output holds, for each, why it is refused, or null.
"""

from __future__ import annotations

import contextlib
import importlib
import io
import json
import os
import sys


def main() -> None:
    # With no GPU there is no platform. The CPU's stands in, less its own changes to the config.
    cpu = importlib.import_module("vllm.platforms.cpu").CpuPlatform
    cpu.check_and_update_config = classmethod(lambda cls, config: None)
    vars(importlib.import_module("vllm.platforms"))["_current_platform"] = cpu()
    serve = importlib.import_module("vllm.entrypoints.cli.serve")
    server = importlib.import_module("vllm.entrypoints.openai.api_server")
    engine_arguments = importlib.import_module("vllm.engine.arg_utils").AsyncEngineArgs
    parser = serve.make_arg_parser(serve.FlexibleArgumentParser())
    vars(parser)["format_usage"] = str
    variables = dict(os.environ)

    def refusal(words: list[str]) -> str | None:
        said = io.StringIO()
        try:
            with contextlib.redirect_stderr(said), contextlib.redirect_stdout(io.StringIO()):
                arguments = parser.parse_args(words)
                arguments.model = arguments.model_tag
                serve.validate_parsed_serve_args(arguments)
                server.validate_api_server_args(arguments)
                engine_arguments.from_cli_args(arguments).create_engine_config()
        except (SystemExit, Exception) as problem:
            return f"{type(problem).__name__}: {problem} {said.getvalue()}"[:400]
        finally:
            os.environ.clear()
            os.environ.update(variables)
        return None

    print(json.dumps([refusal(each) for each in json.load(sys.stdin)]))


if __name__ == "__main__":
    main()
