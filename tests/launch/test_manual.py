"""The examples of the launch pages."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from support.command import REPOSITORY
from support.engines import make_model, read, refused
from support.manual import block
from support.miniature import make_environment

from depcheck.settings import engines as settings


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(("dtype", "starts"), [("half", True), ("hlaf", False)])
@pytest.mark.parametrize("form", ['--launch-file "$0"', 'exec "$@"'])
def test_the_one_line_stops_a_bad_launch(engines, tmp_path, form, dtype, starts):
    script = block("docs/launch.md", "sh", form).replace("/opt/conda", str(engines))
    (tmp_path / "start.sh").write_text(script.replace("qwen3_coder", f"plain_json --dtype {dtype}"))
    (tmp_path / "vllm").write_text("#!/bin/sh\necho serving")
    (tmp_path / "vllm").chmod(0o755)
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    command = ["bash", "start.sh", "vllm", "serve", "m", "--hf-overrides", '{"a": "b c"}', "--dtype", dtype]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PATH": path})
    assert (done.returncode == 0, done.stdout.endswith("serving\n")) == (starts, starts), done.stdout + done.stderr


def test_a_new_engine_is_one_rule_file(tmp_path, monkeypatch, request):
    (tmp_path / "engines").mkdir()
    (tmp_path / "engines/kestrel.toml").write_text(block("docs/engine-rules.md", "toml", "kestrel"))
    monkeypatch.setattr(settings, "shipped_rules", lambda: tmp_path)
    settings.load_engines.cache_clear()
    request.addfinalizer(settings.load_engines.cache_clear)
    files = {
        "kestrel/__init__.py": "",
        "kestrel/server.py": "def make_parser(parser): parser.add_argument('--model')",
        "kestrel/models/__init__.py": "MODELS = {'FinchForCausalLM': 'finch'}",
        "kestrel/models/finch.py": "",
    }
    make_model(tmp_path / "m")
    launch = read(make_environment(tmp_path, {"kestrel 1": files}), "python -m kestrel.server --model m --new")
    assert refused(launch) == [("unknown-flag", "--new", None)]
    assert launch.roots.entries == ("kestrel.server", "kestrel.models.finch")


def test_every_key_of_a_rule_file_is_documented():
    page = (REPOSITORY / "docs/engine-rules.md").read_text(encoding="utf-8")
    tables = (settings.Engine, settings.CommandRule, settings.OptionsRule, settings.RegistryRule, settings.ModelsRule)
    tables += (settings.ParallelRule, settings.VariablesRule, settings.CheckRule)
    keys = {field.encode_name for table in tables for field in msgspec.structs.fields(table)}
    assert {key for key in keys if f"`{key}`" not in page and f"{key}]" not in page} == set()
