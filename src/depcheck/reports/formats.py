"""The report formats. Each is a module here with `render(report, view) -> str`, loaded only when asked for."""

from __future__ import annotations

import os
from dataclasses import dataclass
from importlib import import_module

from depcheck.model import Report
from depcheck.reports.view import View


@dataclass(frozen=True)
class Format:
    name: str
    module: str
    suffixes: tuple[str, ...] = ()


FORMATS = (
    Format("text", "text"),
    Format("json", "json_report", (".json",)),
    Format("sarif", "sarif", (".sarif", ".sarif.json")),
    Format("junit", "junit", (".xml",)),
    Format("github", "github"),
    Format("markdown", "markdown", (".md",)),
    Format("html", "html_page", (".html", ".htm")),
)
FORMAT_NAMES = tuple(each.name for each in FORMATS)


def render(name: str, report: Report, view: View) -> str:
    module = import_module(f"{__package__}.{FORMATS[FORMAT_NAMES.index(name)].module}")
    text: str = module.render(report, view)
    return text


def format_for(path: str) -> str:
    """The format that a file's name suggests."""
    name = os.path.basename(path).lower()
    fitting = [(len(suffix), each.name) for each in FORMATS for suffix in each.suffixes if name.endswith(suffix)]
    return max(fitting, default=(0, "text"))[1]
