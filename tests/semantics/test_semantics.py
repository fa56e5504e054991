"""Every example in these pages, judged by CPython and then scanned."""

import platform
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet
from support.cpython import failures
from support.examples import parse_example, read_examples

from depcheck import pipeline

PAGES = sorted(page for page in Path(__file__).parent.glob("*.md") if page.name != "README.md")
EXAMPLES = [example for page in PAGES for example in read_examples(page)]
FAILING = ("error", "warning", "unproven", "fails")
# Their findings stand at what must change, and CPython fails on another line.
AT_A_DISTANCE = (
    "override-mismatch",
    "abstract-method",
    "hook-mismatch",
    "broken-reference",
    "patch-mismatch",
    "class-definition",
)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example, tmp_path):
    for wanted in example.said("python"):
        if not SpecifierSet(wanted).contains(platform.python_version(), prereleases=True):
            pytest.skip(f"needs Python {wanted}")
    venv = example.install(tmp_path)
    disagreements = [*where_cpython_differs(example, venv), *where_depcheck_differs(example, venv)]
    if disagreements:
        pytest.fail("\n".join(disagreements), pytrace=False)


@pytest.mark.parametrize(
    "line", ["from lib import gone", "from lib import kept  # error: missing-name"], ids=["unmarked", "overmarked"]
)
def test_both_judges_reject_a_wrong_example(line, tmp_path):
    example = parse_example("wrong", f"#: app.py\n{line}\n#: lib.py\nkept = 1\n")
    venv = example.install(tmp_path)
    assert list(where_cpython_differs(example, venv))
    assert list(where_depcheck_differs(example, venv))


def where_cpython_differs(example, venv):
    marks = example.marks()
    failed = failures(venv, example.modules(), example.said("run"))
    excused = {mark.place for mark in marks if mark.level in (*FAILING, "note")}
    for failure in failed:
        if not failure.places & excused:
            yield f"CPython fails on no marked line: {failure.action}: {failure.exception} at {sorted(failure.places)}"
    for mark in marks:
        is_distant = mark.rule in AT_A_DISTANCE and any(other.level == "fails" for other in marks)
        if mark.level in FAILING and not is_distant and not any(mark.place in failure.places for failure in failed):
            yield f"CPython does not fail at {mark.file}:{mark.line}"


def where_depcheck_differs(example, venv):
    report = pipeline.scan(example.request(venv))
    marks = {mark.place: mark for mark in example.marks()}
    findings = [finding for finding in report.findings if finding.rule != "unmet-requirement"]
    for finding in findings:
        mark = marks.get((finding.file, finding.line))
        if finding.severity != "note" and not (mark and _allows(mark, finding)):
            yield f"depcheck says too much: {_describe(finding)}"
    for mark in marks.values():
        here = [finding for finding in findings if (finding.file, finding.line) == mark.place]
        if mark.rule and not any(_fulfils(finding, mark) for finding in here):
            wanted = " ".join([mark.level, mark.rule, mark.when or "", *mark.words]).strip()
            yield f"depcheck misses {wanted} at {mark.file}:{mark.line}; it says {[*map(_describe, findings)]}"


def _allows(mark, finding):
    return finding.severity == _level(mark) if mark.rule else finding.severity == "warning" and mark.level != "fails"


def _level(mark):
    return "warning" if mark.level == "silent" else mark.level


def _fulfils(finding, mark):
    return (
        (finding.severity, finding.rule) == (_level(mark), mark.rule)
        and mark.when in (None, finding.when)
        and all(word in repr(finding).replace(repr(finding.source), "") for word in mark.words)
    )


def _describe(finding):
    why = f" ({finding.reason})" if finding.reason else ""
    return f"{finding.severity} {finding.rule} {finding.when} {finding.file}:{finding.line}: {finding.message}{why}"
