"""Compare the flags that depcheck reads with an engine's real parser, and time a launch's own work.

    python -m benchmarks.launch vllm-0.25.0 sglang-0.5.12     the pinned stacks
    python -m benchmarks.launch vllm-0.25.0=0.20.2            another release of the engine on the same stack

Commands are generated from the flags, valid and spoilt alike. A false error is one that the real parser accepts.
"""

from __future__ import annotations

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from benchmarks.environments import STACK_PYTHON, environment, home, stack_pins
from depcheck.engines.engine_launch import read_engine_launch
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.places import for_user
from depcheck.engines.program_finder import ProgramFinder
from depcheck.engines.reading.code import InstalledCode
from depcheck.engines.reading.flag import Flag
from depcheck.engines.selection import read_launch
from depcheck.engines.shell.script import Script
from depcheck.environment.discovery import open_environment
from depcheck.progress import silent
from depcheck.request import Request
from depcheck.settings.engines import load_engines

COMMANDS = 600
_START = {"vllm": ("vllm serve", ["model"]), "sglang": ("python -m sglang.launch_server", ["--model-path", "model"])}
_TAKES = {0: "none", None: "one", 1: "one", "?": "optional", "+": "many"}


def generate(flags: Mapping[str, Flag], chance: random.Random) -> list[str]:
    """A few options, as people spell and misspell them."""
    words: list[str] = []
    for spelling in chance.sample(sorted(set(flags) - {"--help", "-h", "--config"}), chance.randint(1, 3)):
        flag = flags[spelling]
        plain = "{}" if flag.form == "json" else "1"
        values = [] if flag.takes == "none" else [chance.choice(flag.choices or (plain,))]
        spoilt = (
            [spelling[:-1], *values],
            [spelling[: len(spelling) // 2 + 2], *values],
            [spelling + "s", *values],
            [spelling[:2] + spelling[2:].replace("-", "_"), *values],
            [f"{spelling}={values[0] if values else 'true'}"],
            [spelling],
            [spelling, *values, "true"],
            [spelling, *(value.swapcase() for value in values)],
            [spelling, chance.choice(["None", "auto", "-1", "", "2k", "{x", "other"])],
        )
        words += chance.choice(spoilt) if chance.random() < 0.4 else [spelling, *values]
    return words


def ask_real_parser(venv: Path, engine: str, commands: list[list[str]], overlay: str | None) -> dict[str, Any]:
    code = Path(__file__).with_name("real_parsers.py").read_text(encoding="utf-8")
    python = [str(venv / "bin/python"), "-X", f"pycache_prefix={home() / 'bytecode'}", "-c", code, engine]
    with tempfile.TemporaryDirectory() as folder:
        variables = {**os.environ, "PYTHONPATH": overlay or "", "HOME": folder}
        done = subprocess.run(
            python, input=json.dumps(commands), capture_output=True, text=True, cwd=folder, env=variables
        )
    if done.returncode:
        raise RuntimeError(done.stderr.strip().splitlines()[-1])
    answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    return answer


def compare(venv: Path, name: str, overlay: str | None = None) -> bool:
    """Print the figures. `overlay` is a folder with another release, which takes the place of the installed one."""
    request = Request(target=overlay or str(venv), launch=shlex.join([*_START[name][0].split(), *_START[name][1]]))
    target = open_environment(request, silent)
    began = time.perf_counter()
    read_launch(request, target)
    seconds = time.perf_counter() - began

    rules = next(rules for rules in load_engines() if rules.distribution == name)
    engine = InstalledEngine(InstalledCode(target), rules)
    ours, chance = engine.options.flags, random.Random(0)
    commands = [_START[name][1] + generate(ours, chance) for _ in range(COMMANDS)]
    answer = ask_real_parser(venv, name, commands, overlay)
    real = answer["flags"]
    both = sorted(ours.keys() & real.keys())
    arity = [each for each in both if ours[each].takes not in ("unknown", _TAKES.get(real[each]["nargs"]))]
    with_choices = [each for each in both if ours[each].choices and not engine.registry_of(ours[each].name)]
    narrow = [each for each in with_choices if not set(real[each]["choices"] or "?") <= set(ours[each].choices or ())]
    refused = [_parser_refuses(engine, f"{_START[name][0]} {shlex.join(command)}") for command in commands]
    outcomes = list(zip(commands, refused, answer["accepted"], strict=True))
    false_errors = [shlex.join(command) for command, we_refuse, accepted in outcomes if we_refuse and accepted]
    caught = [we_refuse for _, we_refuse, accepted in outcomes if not accepted]

    print(f"{engine.package}: {len(both)} of {len(real)} spellings read; the launch's own work took {seconds:.2f} s")
    print(f"  {len(false_errors)} false errors in {len(commands) - len(caught)} accepted commands")
    print(f"  {sum(caught)} of {len(caught)} refused commands found")
    print(f"  spellings let through that the parser lacks: {sorted(ours.keys() - real.keys())}")
    faults = {
        "not read": sorted(real.keys() - ours.keys()),
        "wrong number of values": arity,
        "too few choices": narrow,
        "false errors": false_errors,
    }
    for heading, listed in faults.items():
        if listed:
            print(f"  {heading}: {listed}")
    return not any(faults.values())


def _parser_refuses(engine: InstalledEngine, command: str) -> bool:
    """Registries are left out, since the engine looks some names up only after parsing."""
    target = engine.code.environment
    script = Script(text=command, inherited={}, folder="/")
    (program,) = ProgramFinder(target).in_script(script, for_user(target))
    started = program.engine_command()
    assert started is not None and engine.package is not None
    refusals = read_engine_launch(engine, engine.package, started[1], program, None).refusals
    flags = engine.options.flags
    of_parser = (each for each in refusals if each.cause not in ("unknown-key", "failing-import"))
    return any(
        not each.what or (each.cause == "not-a-choice" and each.subject in flags and flags[each.subject].choices)
        for each in of_parser
    )


def main() -> int:
    agreed = True
    for argument in sys.argv[1:] or ("vllm-0.25.0", "sglang-0.5.12"):
        stack, _, release = argument.partition("=")
        name = stack.partition("-")[0]
        pins = [f"{name}=={release}" if release and pin.startswith(f"{name}==") else pin for pin in stack_pins(stack)]
        agreed &= compare(environment(STACK_PYTHON, pins), name)
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
