"""Check the commands and the deployments in an engine's own documents.

    python -m benchmarks.documented TARGET FOLDER...

Each fenced block of the Markdown files that starts the target's engine is one launch, and so is each YAML file.
Every error is printed, for a reader to judge: documents have mistakes, and some are written for another release.
"""

from __future__ import annotations

import os
import re
import sys
import tempfile
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from depcheck.engines.selection import read_launch
from depcheck.environment.discovery import open_environment
from depcheck.errors import CannotCheck
from depcheck.progress import silent
from depcheck.request import Request

_FENCE = re.compile(r"^( *)``` ?(\w*)[^\n]*\n(.*?)^\1```", re.MULTILINE | re.DOTALL)
_LANGUAGES = ("bash", "sh", "shell", "console", "yaml", "")
_COMMAND = re.compile(r"vllm serve|openai\.api_server|vllm-openai|sglang\.launch_server|sglang serve")
_PIPED_MANIFEST = re.compile(r"<<EOF.*?\n(apiVersion.*)^EOF", re.MULTILINE | re.DOTALL)


def examples(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*")):
        if path.suffix in (".md", ".yaml"):
            text = path.read_text(encoding="utf-8", errors="replace")
            fenced = [textwrap.dedent(body) for _, language, body in _FENCE.findall(text) if language in _LANGUAGES]
            blocks = fenced if path.suffix == ".md" else [text]
            for block in filter(_COMMAND.search, blocks):
                piped = _PIPED_MANIFEST.search(block)
                yield str(path.relative_to(folder)), piped[1] if piped else re.sub(r"(?m)^\$ ", "", block)


def main() -> None:
    target, *folders = (Path(each).absolute() for each in sys.argv[1:])
    environment = open_environment(Request(target=str(target)), silent)
    counts: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name, text in (each for folder in folders for each in examples(folder)):
            Path("example").write_text(text, encoding="utf-8")
            try:
                launch = read_launch(Request(target=str(target), launch_file="example"), environment)
            except CannotCheck as problem:
                counts["blocks not read"] += 1
                print(f"{name}: not read: {problem}")
                continue
            assert launch is not None
            counts["deployments" if launch.workload else "scripts"] += 1
            counts["commands"] += len(launch.commands)
            for each in launch.refusals:
                level = "doubt" if each.doubt or each.cause == "idle-gpus" else "ERROR"
                counts[level] += 1
                print(f"{name}: {level}: {each.cause} {each.subject} {each.value or ''} {each.what or ''}")
    print(dict(counts))


if __name__ == "__main__":
    main()
