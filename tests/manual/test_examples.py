"""The manual's examples are run, and its links are followed.

A `console` block is a session: its commands run in a scratch folder that has `fixtures/`, and must print what it shows,
where `...` stands for anything. In an `sh` block, each depcheck command must at least be one that the parser accepts.
"""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest
from support.command import REPOSITORY, child
from support.manual import block, blocks

from depcheck.cli.options import parse
from depcheck.settings.config import KEYS, load_config

PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in (REPOSITORY / "docs").glob("*.md"))]
SESSION_PAGES = [
    "README.md",
    *(f"docs/{name}.md" for name in ("command-line", "reports", "config", "baselines", "why")),
]


def examples(pages, language):
    return [pytest.param(text, id=f"{page}-{n}") for page in pages for n, text in enumerate(blocks(page, language))]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    (tmp_path / "fixtures").symlink_to(REPOSITORY / "fixtures")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    return tmp_path


@pytest.mark.parametrize("session", examples(SESSION_PAGES, "console"))
def test_a_session_prints_what_it_shows(folder, session):
    for step in re.split(r"^\$ ", session, flags=re.MULTILINE)[1:]:
        command, _, shown = step.partition("\n")
        printed = child("sh", "-c", f"exec 2>&1; {command}", COLUMNS="", NO_COLOR=1).out
        assert re.fullmatch(".*".join(map(re.escape, shown.split("..."))), printed, re.DOTALL), printed


@pytest.mark.parametrize("code", examples(SESSION_PAGES, "python"))
def test_python_examples_run(folder, code):
    outcome = child(sys.executable, "-c", code)
    assert outcome.code == 0, outcome.err


def test_every_depcheck_command_is_one_that_the_parser_accepts():
    scripts = [
        text
        for page in PAGES
        for language in ("sh", "bash", "console", "dockerfile")
        for text in blocks(page, language)
    ]
    pattern = r"""\bdepcheck ((?:scan|fix|why|diff|versions|explain|hook|cache)\b(?:"[^"]*"|'[^']*'|[^\n|&;>#])*)"""
    commands = [each for text in scripts for each in re.findall(pattern, text.replace("\\\n", " "))]
    assert len(commands) > 15
    for command in commands:
        assert parse(shlex.split(command)).command == command.split()[0]


def test_the_config_page_has_a_valid_example_and_every_key(folder):
    Path("pyproject.toml").write_text(block("docs/config.md", "toml", "[tool.depcheck]"))
    config = load_config(folder / "pyproject.toml")
    assert (config.defaults.target, len(config.policy.ignores)) == (".venv", 1)
    page = (REPOSITORY / "docs/config.md").read_text()
    assert [key for key in KEYS if f"`{key}`" not in page and f".{key}]" not in page] == []


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    source = REPOSITORY / page
    prose = re.sub(r"```.*?```", "", source.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", prose):
        target = source.parent / path if path else source
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]


def test_the_readme_links_every_page():
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    assert [page for page in PAGES[1:] if f"]({page})" not in readme] == []


def test_ci_and_the_quick_start_use_the_readme_s_commands():
    assert block("README.md", "sh", "pytest").splitlines()[-1] in (REPOSITORY / ".ci/run").read_text()
    assert block("docs/quick-start.zh.md", "sh", "vllm-miniature") in block("README.md", "sh", "vllm-miniature")
