from dataclasses import replace
from datetime import date
from pathlib import Path

import pytest
from support.command import depcheck
from support.sample_reports import ERROR, NOTE, TARGET

from depcheck.errors import CannotCheck
from depcheck.model import Report
from depcheck.request import Request
from depcheck.settings.config import find_config, load_config
from depcheck.settings.text import decode_text

IGNORE = '[[ignore]]\nimporter = "App"\nsymbol = "go*"\nreason = "\u4e0d\u7528 unused"\n'


def config(text):
    Path("depcheck.toml").write_text(text, encoding="utf-8")
    return load_config(Path("depcheck.toml").absolute())


def test_pyproject_gives_the_target_from_any_folder_of_the_project(broken, project, monkeypatch):
    Path("pyproject.toml").write_text('[tool.depcheck]\ntarget = "../venv"\npackages = ["app"]')
    (project / "deep").mkdir()
    monkeypatch.chdir(project / "deep")
    outcome = depcheck("scan", "--format", "json")
    assert outcome.code == 1
    assert outcome.json["target"]["roots"] == ["app"]
    assert "config from ../pyproject.toml" in outcome.json["target"]["notices"]


def test_the_command_line_replaces_whole_groups():
    ours = config('target = "env"\npackages = "app"\nall = true\npython-version = "3.11"\nrules = ["team"]')
    completed = ours.complete(Request(requirements=("r.txt",), entries=("tool",), rules=("mine",)))
    assert completed == Request(
        requirements=("r.txt",), entries=("tool",), python_version="3.11", rules=("team", "mine")
    )


def test_levels_raise_and_lower_rules(broken):
    config('[levels]\nmissing-name = "Warning"\nunmet-requirement = "error"')
    findings = depcheck("scan", broken, "--format", "json").json["findings"]
    assert [(each["rule"], each["severity"]) for each in findings] == [
        ("unmet-requirement", "error"),
        ("missing-name", "warning"),
    ]


def test_no_level_makes_a_guarded_import_a_fault():
    policy = config('levels.missing-module = "error"').policy
    assert policy.apply(Report(target=TARGET, findings=(NOTE,))).findings == (NOTE,)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "gbk"])
def test_an_ignore_passes_the_scan_however_the_file_was_saved(broken, encoding):
    Path("depcheck.toml").write_bytes(IGNORE.replace("\n", "\r\n").encode(encoding))
    outcome = depcheck("scan", broken, "--format", "json")
    assert outcome.code == 0
    assert [each["reason"] for each in outcome.json["suppressed"]] == ["\u4e0d\u7528 unused"]
    assert depcheck("scan", broken, "--no-config").code == 1


@pytest.mark.parametrize("expires", ["2030-06-01", '"2030-06-01"', '"2030/6/1"', "2030-06-01T09:00:00"])
def test_an_ignore_holds_through_its_last_day(expires):
    policy, report = config(f"{IGNORE}expires = {expires}").policy, Report(target=TARGET, findings=(ERROR,))
    assert policy.apply(report, date(2030, 6, 1)).findings == ()
    late = policy.apply(report, date(2030, 6, 2))
    assert (late.findings, [each.kind for each in late.stale]) == ((ERROR,), ["expired-ignore"])


def test_an_ignore_needs_every_selector_to_match_and_is_reported_otherwise():
    judged = config(IGNORE).policy.apply(Report(target=TARGET, findings=(replace(ERROR, symbol="other"),)))
    assert len(judged.findings) == 1
    assert [each.description for each in judged.stale] == ["importer = App, symbol = go* matches nothing"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('fail_on = "error"', "unknown key 'fail_on'; did you mean 'fail-on'?"),
        ('Pakages = ["a"]', "did you mean 'packages'?"),
        ('levels.missing-nam = "error"', "did you mean 'missing-name'?"),
        ('levels.missing-name = "fatal"', "must be one of error, warning, note"),
        ('[[ignore]]\nrule = "missing-name"', "ignore 1 needs a reason"),
        ('[[ignore]]\nreason = "x"', "would match everything"),
        ('[[ignore]]\nsymbl = "x"\nreason = "x"', "did you mean 'symbol'?"),
        ('[ignore]\nsymbol = "x"', "must be a list"),
        (IGNORE + 'expires = "01/02/2030"', "must be a date"),
        ("python-version = 3.10", "must be text in quotes"),
        ('target = ""', "is empty"),
        ("confirm = true", "only the command line"),
        ("schema = 2", "has the format 2"),
        ("[tool.DepCheck]", "did you mean [tool.depcheck]?"),
        ("target = .venv", "not valid TOML"),
    ],
)
def test_a_bad_config_names_its_file_and_the_cause(text, cause):
    with pytest.raises(CannotCheck, match=r"depcheck\.toml") as caught:
        config(text)
    assert cause in str(caught.value)


@pytest.mark.parametrize("name", ["depcheck.toml", "pyproject.toml"])
def test_config_inside_the_target_is_never_obeyed(broken, monkeypatch, name):
    (broken / name).write_text('[tool.depcheck]\nfail-on = "never"')
    assert depcheck("scan", broken).code == 1
    monkeypatch.chdir(broken / "lib")
    outcome = depcheck("scan", "..")
    assert outcome.code == 1
    assert "is not obeyed" in outcome.out
    assert depcheck("scan", "..", "--config", broken / name).code == 0


def test_the_search_stops_at_the_repository_and_passes_over_other_tools(project):
    (project.parent / "depcheck.toml").write_text('fail-on = "never"')
    Path("pyproject.toml").write_text("[tool.other]\nnot even = toml")
    assert find_config(project, None).fail_on == "error"


@pytest.mark.parametrize(
    ("data", "text"),
    [
        (b"a\r\nb\rc\r\r\n\x1a", "a\nb\nc\n"),
        ("\ufeffa\n\ufeffb\u00a0c\u200b".encode(), "a\nb c"),
        ("# f\xfcr caf\xe9\nflask".encode("cp1252"), "# f\xfcr caf\xe9\nflask"),
        ("# \u4f9d\u8d56\nflask".encode("gbk"), "# \u4f9d\u8d56\nflask"),
        (b"", ""),
    ],
)
def test_saved_text_is_decoded(data, text):
    assert decode_text(data, "file") == text


@pytest.mark.parametrize("data", [b"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00", "flask".encode("utf-16")[:-1]])
def test_binary_or_cut_text_is_refused_by_name(data):
    with pytest.raises(CannotCheck, match=r"^r\.txt "):
        decode_text(data, "r.txt")
