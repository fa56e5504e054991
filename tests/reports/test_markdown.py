"""A CommonMark parser with GitHub's tables is the judge."""

from dataclasses import replace

from markdown_it import MarkdownIt
from support.sample_reports import ERROR, FULL, hostile

from depcheck.reports import formats
from depcheck.reports.view import View


def tokens(report, view):
    blocks = MarkdownIt("commonmark").enable("table").parse(formats.render("markdown", report, view))
    return [token for block in blocks for token in block.children or [block]]


def test_scanned_text_stands_only_in_code():
    odd = [replace(ERROR, severity=level, message="forged ``` | `x` | @all") for level in ("error", "warning")]
    report = hostile(replace(FULL, findings=(*odd, *FULL.findings)))
    for view in (View(notes=True), View(notes=True, verbose=True)):
        found = tokens(report, view)
        holders = [token for token in found if "forged" in token.content or "@all" in token.content]
        assert {token.type for token in holders} == {"code_inline", "fence"}
        assert sum("forged ``` | `x` | @all" in token.content for token in holders) == 2


def test_a_long_report_fits_in_a_comment():
    many = tuple(replace(ERROR, module=f"m{number}", message="x" * 2000) for number in range(500))
    text = formats.render("markdown", replace(FULL, findings=many), View())
    assert len(text) < 65_536
    assert "And 460 more." in text
