import re
from pathlib import Path

from depcheck.settings.catalogue import catalogue, manual_page

PROJECT = Path(__file__).parents[2]


def test_the_rules_page_is_current():
    assert (PROJECT / "docs/rules.md").read_text(encoding="utf-8") == manual_page(), (
        "run: python -m depcheck.settings.catalogue > docs/rules.md"
    )


def test_every_rule_that_a_check_yields_is_explained():
    sources = "\n".join(path.read_text() for path in (PROJECT / "src/depcheck/checks").rglob("*.py"))
    yielded = set(re.findall(r'(?:\brule=|\bRULE = )"([a-z-]+)"', sources))
    assert yielded
    assert yielded <= set(catalogue())
