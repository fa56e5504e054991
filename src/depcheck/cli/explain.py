"""`depcheck explain`."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Iterator

from depcheck.cli.outputs import outputs_from
from depcheck.errors import CannotCheck
from depcheck.reports.json_report import SCHEMA, dump
from depcheck.reports.lines import Line, field
from depcheck.settings.catalogue import Rule, catalogue
from depcheck.settings.spelling import unknown_name


def run(arguments: Namespace) -> int:
    rules = [_rule(arguments.rule)] if arguments.rule else list(catalogue().values())
    outputs_from(arguments, ("json",)).deliver(
        lambda: _page(rules[0]) if arguments.rule else _index(rules),
        lambda _: dump({"schema": SCHEMA, "rules": [vars(rule) for rule in rules]}),
    )
    return 0


def _rule(text: str) -> Rule:
    # People paste `error[missing-name]` from the report.
    name = text.strip().lower().replace("_", "-").rpartition("[")[2].rstrip("]")
    if name not in catalogue():
        raise CannotCheck(f"unknown rule {unknown_name(name, catalogue())}")
    return catalogue()[name]


def _index(rules: list[Rule]) -> Iterator[Line]:
    width = max(len(rule.name) for rule in rules) + 2
    yield from (Line(rule.name.ljust(width), rule.summary, "bold") for rule in rules)
    yield Line()
    yield Line(text="`depcheck explain RULE` says more.")


def _page(rule: Rule) -> Iterator[Line]:
    yield Line(f"{rule.name}: ", rule.summary, "bold", hang=2)
    yield Line()
    yield field("meaning", rule.meaning)
    yield field("example", rule.example)
    yield field("level", rule.levels)
    yield field("to do", rule.advice)
