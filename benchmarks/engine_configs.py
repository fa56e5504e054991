"""Let vLLM's own config classes judge generated commands. It needs no GPU, no weights and no network.

    python -m benchmarks.engine_configs VENV [FOLDER] [-v]

The commands set numbers, switches and the keys of JSON arguments. A false error is one that vLLM builds a config for.
FOLDER holds another release of vLLM, which takes the place of the installed one.
With -v, the refusals that depcheck misses are printed too.
"""

from __future__ import annotations

import json
import os
import random
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from depcheck.engines.engine_launch import read_engine_launch
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.places import for_user
from depcheck.engines.program_finder import ProgramFinder
from depcheck.engines.reading.code import InstalledCode
from depcheck.engines.reading.fields import fields_of
from depcheck.engines.shell.script import Script
from depcheck.environment.discovery import open_environment
from depcheck.progress import silent
from depcheck.request import Request
from depcheck.settings.engines import load_engines

COMMANDS = 600
_MODEL = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "num_attention_heads": 64,
    "num_key_value_heads": 8,
    "hidden_size": 8192,
    "num_hidden_layers": 4,
    "max_position_embeddings": 4096,
    "torch_dtype": "bfloat16",
}
# Each with the keys that it cannot do without.
_JSON_ARGUMENTS = {
    "--compilation-config": ("CompilationConfig", {}),
    "--speculative-config": ("SpeculativeConfig", {"method": "ngram", "num_speculative_tokens": 3}),
    "--attention-config": ("AttentionConfig", {}),
    "--eplb-config": ("EPLBConfig", {}),
    "--structured-outputs-config": ("StructuredOutputsConfig", {}),
}
_NUMBERS = ("-1", "0", "1", "2", "3", "4", "8", "90", "4096", "0.5")
_VALUES = (True, False, 0, 1, 3, -1, "auto", "none", "FULL", "FULL_DECODE", "full_decode_only", "other", None)
_EVERYDAY = ("--gpu-memory-utilization", "--tensor-parallel-size", "--max-num-seqs", "--enable-auto-tool-choice")
_OFFLINE = {"HF_HUB_OFFLINE": "1", "VLLM_NO_USAGE_STATS": "1", "VLLM_HOST_IP": "127.0.0.1", "VLLM_PLUGINS": ""}


def generate(engine: InstalledEngine, chance: random.Random) -> list[str]:
    flags = engine.options.flags
    plain = sorted(
        {each.name for each in flags.values() if each.field and (each.form == "number" or each.takes == "none")}
    )
    words = []
    for name in [*chance.sample(plain, chance.randint(0, 2)), *chance.sample(_EVERYDAY, chance.random() < 0.3)]:
        words += [name] if flags[name].takes == "none" else [name, chance.choice(_NUMBERS)]
    name, (cls, needed) = chance.choice(list(_JSON_ARGUMENTS.items()))
    config = engine.constants.first([f"vllm.config:{cls}"])
    if config and name in flags and (not words or chance.random() < 0.3):
        key = chance.choice([each for each in fields_of(engine.constants, config) if "model" not in each])
        words += [name, json.dumps({**needed, key[:-1] if chance.random() < 0.2 else key: chance.choice(_VALUES)})]
    return words


def ask_vllm(venv: Path, commands: list[list[str]], folder: str, overlay: str) -> list[str | None]:
    code = Path(__file__).with_name("real_configs.py").read_text(encoding="utf-8")
    variables = {**os.environ, **_OFFLINE, "HOME": folder, "PYTHONPATH": overlay, "PYTHONDONTWRITEBYTECODE": "1"}
    done = subprocess.run(
        [venv / "bin/python", "-c", code],
        input=json.dumps(commands),
        capture_output=True,
        text=True,
        cwd=folder,
        env=variables,
    )
    if done.returncode:
        raise RuntimeError(done.stderr[-2000:])
    answers: list[str | None] = json.loads(done.stdout.splitlines()[-1])
    return answers


def refuses(engine: InstalledEngine, words: list[str]) -> bool:
    target = engine.code.environment
    script = Script(text=shlex.join(["vllm", "serve", *words]), inherited={}, folder="/")
    (program,) = ProgramFinder(target).in_script(script, for_user(target))
    started = program.engine_command()
    assert started is not None and engine.package is not None
    return any(
        not each.doubt for each in read_engine_launch(engine, engine.package, started[1], program, None).refusals
    )


def main() -> int:
    venv, chance = Path(sys.argv[1]).absolute(), random.Random(1)
    overlay = next((os.path.abspath(each) for each in sys.argv[2:] if each != "-v"), "")
    rules = next(rules for rules in load_engines() if rules.distribution == "vllm")
    engine = InstalledEngine(InstalledCode(open_environment(Request(target=overlay or str(venv)), silent)), rules)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.json").write_text(json.dumps(_MODEL), encoding="utf-8")
        commands = [[folder], *([folder, *generate(engine, chance)] for _ in range(COMMANDS))]
        plainest, *answers = ask_vllm(venv, commands, folder, overlay)
        if plainest:
            raise RuntimeError(f"vLLM refuses even a command with no options: {plainest}")
        outcomes = [
            (each[1:], refuses(engine, each), answer) for each, answer in zip(commands[1:], answers, strict=True)
        ]
    false_errors = [words for words, we_refuse, answer in outcomes if we_refuse and not answer]
    found = [we_refuse for _, we_refuse, answer in outcomes if answer]
    print(f"{engine.package}: {len(false_errors)} false errors in {len(outcomes) - len(found)} accepted commands")
    print(f"  {sum(found)} of {len(found)} refused commands found")
    for words, we_refuse, answer in outcomes:
        if we_refuse and not answer:
            print(f"  false error: {shlex.join(words)}")
        elif answer and not we_refuse and "-v" in sys.argv:
            print(f"  missed: {shlex.join(words)}: {' '.join(answer.split())}")
    return int(bool(false_errors))


if __name__ == "__main__":
    sys.exit(main())
