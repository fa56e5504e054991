"""What kind of failure an exception's text describes."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from depcheck.logs.model import Raised
from depcheck.settings.symptoms import Kind, SymptomRule, symptom_rules


@dataclass(frozen=True)
class Symptom:
    rule: SymptomRule
    parts: dict[str, str] = field(default_factory=dict)  # the pattern's named groups

    @property
    def kind(self) -> Kind:
        return self.rule.kind

    def __getitem__(self, name: str) -> str:
        return self.parts.get(name, "")


def symptom_of(raised: Raised) -> Symptom | None:
    """By the first rule that fits."""
    text = f"{raised.exception}: {raised.message}"
    for rule in symptom_rules().symptoms:
        if found := re.search(rule.pattern, text + raised.more if rule.spans_lines else text):
            return Symptom(rule, {name: value for name, value in found.groupdict().items() if value})
    return None
