"""A scan within 3 GB and 60 s, of an environment in which `app` imports the missing `lib.gone`."""

from support.command import COMMAND, child

CAPPED = ("sh", "-c", 'ulimit -v 3000000 2>/dev/null; exec "$@"', "sh")


def run_capped(*arguments, under=()):
    return child(*under, *CAPPED, *COMMAND, "scan", *arguments, "--format", "json", timeout=60)


def scan_capped(*arguments, under=()):
    outcome = run_capped(*arguments, under=under)
    assert (outcome.code, outcome.err) == (1, "")
    assert ("app/__init__.py", "gone") in errors(outcome.json)
    return outcome.json


def errors(report):
    return {(finding["file"], finding["symbol"]) for finding in report["findings"] if finding["severity"] == "error"}
