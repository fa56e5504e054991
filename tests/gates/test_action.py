"""The scan step of the GitHub Action, run by bash."""

import json
import shlex
import shutil
from pathlib import Path

import pytest
from support.action import ACTION, run_step
from support.command import COMMAND, MINIATURE

STEP = ACTION["runs"]["steps"][-1]
REAL = f'exec {shlex.join(COMMAND)} "$@"'


def installed(folder, script=REAL):
    program = folder / "depcheck/bin/depcheck"
    program.parent.mkdir(parents=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    return folder


def outputs(folder):
    return dict(line.split("=", 1) for line in (folder / "outputs").read_text().splitlines())


def test_a_broken_target_fails_the_step_and_leaves_every_output(tmp_path):
    target = shutil.copytree(MINIATURE, installed(tmp_path) / "two words; $(exit)")
    failed = run_step(STEP, tmp_path, {"target": target}, GITHUB_STEP_SUMMARY=tmp_path / "summary")
    assert (tmp_path / "summary").read_text().startswith("## depcheck: Failed\n")
    assert (failed.code, "\n::error " in failed.out) == (1, True), failed.err
    found = outputs(tmp_path)
    assert found.keys() == ACTION["outputs"].keys()
    assert found.pop("exit-code") == "1"
    assert all(Path(path).stat().st_size for path in found.values())

    inputs = {"baseline": "b.json", "args": "--update-baseline\n--package\nvllm\n", "fail-on-unchecked": "never"}
    assert run_step(STEP, tmp_path, {"target": target, **inputs}).code == 0
    assert json.loads(Path(outputs(tmp_path)["json"]).read_text())["summary"]["fail_on_unchecked"] == "never"


def test_a_scan_with_no_report_is_annotated_and_names_no_file(tmp_path):
    outcome = run_step(STEP, installed(tmp_path), {"target": "absent"})
    assert (outcome.code, outputs(tmp_path)) == (2, {"exit-code": "2"})
    assert outcome.out.startswith("::error title=depcheck%3A could not check::")


@pytest.mark.parametrize("name", ["ARGS", "TARGET", "IMAGE", "LAUNCH", "format", "file"])
def test_depcheck_sees_the_job_s_variables_and_none_of_the_action_s(tmp_path, name):
    inputs = {"target": "an input", "args": "an input", "requirements": "an input"}
    run_step(STEP, installed(tmp_path, "env > seen"), inputs, **{name: "the job's"})
    seen = (tmp_path / "seen").read_text()
    assert f"{name}=the job's" in seen.splitlines()
    assert "an input" not in seen


def test_the_node_and_the_cache_are_passed_on(tmp_path):
    inputs = {"gpu": "RTX 4090", "driver": "535.183.01", "cache-dir": "kept"}
    run_step(STEP, installed(tmp_path, 'printf "%s\\n" "$@" > seen'), inputs)
    assert {f"--{name}={value}" for name, value in inputs.items()} <= set((tmp_path / "seen").read_text().splitlines())
