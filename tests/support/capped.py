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
    """With those that are only warnings because nothing imports their module."""
    proven = (
        each
        for each in report["findings"]
        if each["severity"] == "error" or each["reason"] == "nothing is seen to import this module"
    )
    return {(each["file"], each["symbol"]) for each in proven}
