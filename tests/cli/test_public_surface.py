"""What users script against. Add to these lists freely; a removal or a rename breaks someone.

The JSON is pinned by its published schema, in tests/reports.
"""

import dataclasses
from pathlib import Path

import pytest
from support.command import MINIATURE, REPOSITORY

import depcheck
from depcheck.api import _Options
from depcheck.cli.options import build_parser
from depcheck.request import Request

TARGET = "-r --requirement --python"
SELECTION = (
    "--package --entry --source --all --with --no-deps --extra --all-extras --group --launch --launch-file"
    " --service --model --gpu --driver"
)
RESOLUTION = "--python-version --python-platform --index-url --installer --offline --allow-build --fetch-native"
DISPLAY = "-v --verbose -q --quiet --color"
OUTPUT = f"--format -o --output {DISPLAY}"
SETTINGS = "--fail-on --fail-on-unchecked --rules --config --no-config"
GATE = f"{SETTINGS} --notes --baseline --update-baseline"
RUNNING = "--no-cache --cache-dir -j --jobs"
OPTIONS = {
    "scan": f"{TARGET} {SELECTION} {RESOLUTION} {OUTPUT} {GATE} {RUNNING} --report --confirm",
    "fix": f"{TARGET} {SELECTION} {RESOLUTION} {OUTPUT} {SETTINGS} {RUNNING} --allow-change",
    "why": f"{TARGET} {RESOLUTION} {OUTPUT} {RUNNING} --rules --config --no-config --allow-change --no-plan",
    "diff": f"--python {SELECTION} {RESOLUTION} {OUTPUT} {SETTINGS} {RUNNING}",
    "versions": f"{RESOLUTION} {OUTPUT} {RUNNING}",
    "explain": OUTPUT,
    "hook": f"{SELECTION} {RESOLUTION} {DISPLAY} {GATE} {RUNNING}",
    "cache": f"--cache-dir {OUTPUT}",
    "schema": "",
}


def names(value):
    return {field.name for field in dataclasses.fields(value)}


def test_the_commands_and_their_options():
    found = {
        name: {option for action in command._actions for option in action.option_strings} - {"-h", "--help"}
        for name, command in build_parser()[1].items()
    }
    assert found == {name: set(options.split()) for name, options in OPTIONS.items()}


@pytest.mark.parametrize("command", OPTIONS)
def test_help_ends_with_examples_that_parse(command):
    parser, commands = build_parser()
    for text in (parser.format_help(), commands[command].format_help()):
        examples = text.rpartition("\nexamples:\n")[2].splitlines()
        named = {parser.parse_args(example.split()[1:]).command for example in examples}
    assert named == {command}


def test_the_manual_names_every_option():
    page = (REPOSITORY / "docs" / "command-line.md").read_text()
    assert [option for option in " ".join(OPTIONS.values()).split() if f"`{option}" not in page] == []


def test_the_python_api():
    assert depcheck.__all__ == ["CannotCheck", "Finding", "Report", "diff", "fix", "scan", "why"]
    assert [getattr(depcheck, name).__name__ for name in dir(depcheck)] == depcheck.__all__
    assert names(depcheck.Report) == {"target", "findings", "unchecked", "coverage", "what_if", "suppressed", "stale"}
    assert names(depcheck.Finding) == {
        *("rule", "severity", "when", "message", "importer", "provider", "module", "symbol", "file", "line", "chain"),
        *("function", "source", "raises", "declared", "reason", "hints", "origin", "impact", "confirmation"),
        "affects",
    }


def test_the_api_and_the_command_line_reach_every_field_of_a_request():
    commands = build_parser()[1]
    public = names(Request) - {"sieve", "focus"}
    assert {"target", *_Options.__annotations__} == public
    assert {action.dest for name in ("scan", "fix") for action in commands[name]._actions} >= public


@pytest.mark.parametrize("packages", ["vllm", ["vllm"], iter(["vllm"])])
def test_scan_takes_paths_and_one_or_many_values(packages):
    report = depcheck.scan(MINIATURE, packages=packages)
    assert [finding.symbol for finding in report.errors] == ["normalize_tool_choice"]


def test_scan_raises_when_there_is_no_verdict():
    with pytest.raises(depcheck.CannotCheck, match="absent"):
        depcheck.scan(Path("absent"))
    with pytest.raises(TypeError, match="pakages"):
        depcheck.scan(MINIATURE, pakages=["vllm"])
