"""What each rule means: the text behind `depcheck explain`, SARIF's rule list and docs/rules.md."""

from __future__ import annotations

import sys
import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from types import MappingProxyType

from depcheck.settings.locations import shipped_rules
from depcheck.settings.toml import tomllib


@dataclass(frozen=True, kw_only=True)
class Rule:
    """Each text is one paragraph on one line, with code between backticks."""

    name: str
    summary: str
    meaning: str
    levels: str  # when it is an error, a warning or a note
    example: str  # the failure as Python shows it
    advice: str


@cache
def catalogue() -> Mapping[str, Rule]:
    """Every rule by its name, in the order of the manual."""
    tables = tomllib.loads((shipped_rules() / "catalogue.toml").read_text(encoding="utf-8"))
    return MappingProxyType(
        {
            name: Rule(name=name, **{key: " ".join(text.split()) for key, text in table.items()})
            for name, table in tables.items()
        }
    )


def manual_page() -> str:
    """The text of docs/rules.md."""
    rules = catalogue().values()
    blocks = [
        "<!-- Made from rules/catalogue.toml by `python -m depcheck.settings.catalogue > docs/rules.md`. -->",
        "# Rules",
        "Every finding names one of these rules. `depcheck explain RULE` prints the same text.",
        "| Rule | What it finds |\n|---|---|\n"
        + "\n".join(f"| [`{rule.name}`](#{rule.name}) | {rule.summary} |" for rule in rules),
    ]
    for rule in rules:
        blocks += [
            f"## {rule.name}",
            _wrapped(f"{rule.summary} {rule.meaning}"),
            f"```text\n{rule.example}\n```",
            _wrapped(f"**Level.** {rule.levels}"),
            _wrapped(f"**What to do.** {rule.advice}"),
        ]
    return "\n\n".join(blocks) + "\n"


def _wrapped(paragraph: str) -> str:
    return textwrap.fill(paragraph, 120, break_long_words=False, break_on_hyphens=False)


if __name__ == "__main__":
    sys.stdout.write(manual_page())
