import json
import os
import pty
import shutil
import subprocess
import sys

import pytest
from support.command import COMMAND, MINIATURE, Outcome, child, depcheck
from support.miniature import make_environment, site_packages
from support.sample_reports import assert_fits_schema


def test_the_miniature_starts_and_then_fails_as_reported():
    report = depcheck("scan", MINIATURE, "--format", "json").json
    assert_fits_schema(report, "scan")
    (finding,) = report["findings"]
    assert (finding["severity"], finding["when"], finding["symbol"]) == ("error", "first-use", "normalize_tool_choice")
    code = "from vllm.entrypoints.server import answer, main; main(); answer({'tools': ['t']})"
    real = child(sys.executable, "-B", "-c", code, PYTHONPATH=next(MINIATURE.glob("lib/*/site-packages")))
    assert real.out == "200\n"
    assert finding["raises"] in real.err


@pytest.mark.parametrize(
    ("fail_on", "broken_code", "warned_code"), [("error", 1, 0), ("warning", 1, 1), ("never", 0, 0)]
)
def test_fail_on_sets_the_exit_code(broken, fail_on, broken_code, warned_code):
    assert depcheck("scan", broken, "--fail-on", fail_on).code == broken_code
    (site_packages(broken) / "lib.py").write_text("gone = 1")
    assert depcheck("scan", "--fail-on", fail_on, broken).code == warned_code


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent"], "absent"),
        ([""], "empty"),
        ([MINIATURE, "--package", ""], "empty"),
        ([MINIATURE, "--baseline", ""], "empty"),
        ([MINIATURE, "--jobs", "0"], "from 1 up"),
        ([MINIATURE, "--fail_on", "never"], "did you mean '--fail-on'"),
        ([MINIATURE, "--report", "pdf=a.pdf"], "FORMAT=FILE"),
        ([MINIATURE, "--output", "."], "folder"),
        ([MINIATURE, "--baseline", "b.json", "--update-baseline", "--output", "b.json"], "already uses"),
        ([MINIATURE, MINIATURE], "unrecognized"),
    ],
)
def test_bad_arguments_exit_2_with_the_cause_and_no_report(arguments, cause):
    outcome = depcheck("scan", *arguments)
    assert (outcome.code, outcome.out) == (2, "")
    assert cause in outcome.err


def test_one_run_prints_text_and_writes_other_formats(project):
    outcome = depcheck(
        "scan", MINIATURE, "--format", "sarif", "-o", "out/a", "--report", "json=b", "--report", "html=c"
    )
    assert outcome.code == 1
    assert outcome.out.startswith("error[missing-name]")
    assert json.loads((project / "out/a").read_text())["version"] == "2.1.0"
    assert json.loads((project / "b").read_text())["schema"] == 1
    assert (project / "c").read_text().startswith("<!DOCTYPE html>")


def test_quiet_writes_only_the_file_in_the_format_of_its_suffix(project):
    assert depcheck("scan", MINIATURE, "-q", "-o", "report.xml").out == ""
    assert "<testsuites" in (project / "report.xml").read_text()


def test_the_next_step_repeats_the_selection_but_no_secret(broken):
    out = depcheck("scan", broken, "--package", "app", "--index-url", "http://me:secret@127.0.0.1:9/").out
    assert f"next      depcheck fix {broken} --package app  # with the same --index-url\n" in out
    assert "secret" not in out


def test_a_name_with_escape_codes_or_markup_stays_text(tmp_path):
    source = "from lib import gone  # \x1b]0;owned\x07 [bold]x[/bold]"
    venv = make_environment(tmp_path, {"app 1.0": {"app.py": source}, "lib 1.0": {"lib.py": ""}})
    out = depcheck("scan", venv, "--color", "always").out
    assert "\\x1b]0;owned\\x07 [bold]x[/bold]" in out
    assert "\x1b]" not in out


def test_an_ascii_terminal_gets_the_report(tmp_path):
    target = shutil.copytree(MINIATURE, tmp_path / "\u73af\u5883")
    outcome = child(*COMMAND, "scan", target, PYTHONIOENCODING="ascii")
    assert (outcome.code, outcome.err) == (1, "")
    assert "\\u73af\\u5883" in outcome.out


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_a_terminal_gets_colour_unless_it_declines(variables, coloured):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)  # a scan that prints nothing must fail the test, not hang it
    environment = {**os.environ, "TERM": "xterm", **variables}
    subprocess.run([*COMMAND, "scan", MINIATURE], stdout=theirs, env=environment, check=False)
    assert (b"\x1b[" in os.read(ours, 1 << 16)) == coloured
    os.close(ours)
    os.close(theirs)


def test_progress_goes_to_a_terminal_s_standard_error_only():
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)  # a scan that prints nothing must fail the test, not hang it
    command = [*COMMAND, "scan", MINIATURE, "--format", "json"]
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=theirs, env={**os.environ, "TERM": "xterm"}, check=False
    )
    assert json.loads(done.stdout)["summary"]["errors"] == 1
    assert b"0:00:00" in os.read(ours, 1 << 16)
    os.close(ours)
    os.close(theirs)


def test_python_m_imports_nothing_from_the_working_folder(project):
    for name in ("__future__", "typing", "dataclasses", "argparse", "msgspec"):
        (project / f"{name}.py").write_text("print('ran')")
    assert child(*COMMAND, "scan", MINIATURE, "--quiet", "--output", "a.json") == Outcome(1, "", "")


def test_a_piped_scan_loads_no_library_that_it_does_not_need():
    depcheck("scan", MINIATURE)
    outcome = child(sys.executable, "-X", "importtime", "-m", "depcheck", "scan", MINIATURE)
    loaded = {row.rpartition("|")[2].strip() for row in outcome.err.splitlines()}
    assert "depcheck.pipeline" in loaded
    assert not loaded & {"rich", "libcst", "requests", "elftools", "pip_requirements_parser", "xml"}
