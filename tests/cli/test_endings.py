"""However a run ends, it ends cleanly, and only a finished scan exits 0 or 1."""

import os
import signal
import subprocess

import pytest
from support.command import COMMAND, MINIATURE, depcheck


@pytest.mark.parametrize("problem", [KeyError("\x1b[2J"), RecursionError(), MemoryError(), SystemExit(0)])
def test_an_internal_error_exits_2_in_one_line(monkeypatch, problem):
    def fail(request, progress):
        raise problem

    monkeypatch.setattr("depcheck.cli.scan.scan", fail)
    outcome = depcheck("scan", MINIATURE, "--fail-on", "never")
    assert (outcome.code, outcome.out) == (2, "")
    assert outcome.err.startswith(f"depcheck: internal error, so there is no verdict: {type(problem).__name__}")
    assert outcome.err.removesuffix("\n").isprintable()
    monkeypatch.setenv("DEPCHECK_DEBUG", "1")
    assert "Traceback" in depcheck("scan", MINIATURE).err


@pytest.mark.parametrize(("fail_on", "code"), [("error", 1), ("never", 0)])
def test_a_closed_pipe_keeps_the_verdict_and_the_files(project, fail_on, code):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*COMMAND, "scan", MINIATURE, "--fail-on", fail_on, "--output", "report.json"]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (done.returncode, done.stderr) == (code, b"")
    assert (project / "report.json").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs Linux's full device")
def test_a_report_that_cannot_be_written_is_no_pass():
    with open("/dev/full", "w") as full:
        done = subprocess.run([*COMMAND, "scan", MINIATURE, "--fail-on", "never"], stdout=full, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (2, b"depcheck: cannot write the report: No space left on device\n")
    assert depcheck("scan", MINIATURE, "--fail-on", "never", "--output", "/dev/full").code == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interruption_ends_with_one_line(project, number):
    os.mkfifo("slow.toml")
    with subprocess.Popen(
        [*COMMAND, "scan", MINIATURE, "--config", "slow.toml"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        with open("slow.toml", "w"):  # returns once the child is reading
            process.send_signal(number)
        assert process.communicate(timeout=60) == (b"", b"depcheck: interrupted\n")
    assert process.returncode == 128 + number
