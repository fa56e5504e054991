"""From parsed options and the config to a request, and back to a command that the user can paste."""

from __future__ import annotations

import shlex
from argparse import Namespace
from dataclasses import fields
from pathlib import Path

from depcheck.errors import CannotCheck
from depcheck.request import Request
from depcheck.settings.config import Config, find_config, load_config
from depcheck.settings.quoted_urls import redact
from depcheck.settings.text import STANDARD_INPUT, with_pipes_read


def request_from(arguments: Namespace) -> Request:
    # An unset variable in a script must not turn into a clean scan of something else.
    for name, value in vars(arguments).items():
        if value == "" or (isinstance(value, list) and "" in value):
            raise CannotCheck(f"the value for {name.replace('_', '-')} is empty")
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Request)}
    options = {name: tuple(value) if isinstance(value, list) else value for name, value in given.items() if value}
    return with_pipes_read(Request(**options))  # type: ignore[arg-type]


def config_from(arguments: Namespace) -> Config:
    if arguments.no_config:
        return Config()
    if arguments.config is not None:
        return load_config(Path(arguments.config))
    try:
        return find_config(Path.cwd(), getattr(arguments, "target", None))
    except FileNotFoundError:  # the current folder has been deleted
        return Config()


def fix_command(request: Request, fail_on: str) -> str:
    """The `depcheck fix` for the same target and roots. Options that may hold a secret are named, not repeated."""
    adds_secret = any(redact(each) != each for each in request.with_requirements)
    words = ["depcheck", "fix", *filter(None, [request.target])]
    valued = (
        ("-r", request.requirements),
        ("--extra", request.extras),
        ("--group", request.groups),
        ("--package", request.packages),
        ("--entry", request.entries),
        ("--source", request.sources),
        ("--with", () if adds_secret else request.with_requirements),
        ("--launch-file", [request.launch_file]),
        ("--service", [request.service]),
        ("--model", [request.model]),
        ("--gpu", [request.gpu]),
        ("--driver", [request.driver]),
        ("--python", [request.python]),
        ("--python-version", [request.python_version]),
        ("--python-platform", [request.python_platform]),
        ("--installer", [request.installer]),
        ("--rules", request.rules),
        ("--fail-on", [fail_on if fail_on == "warning" else None]),
    )
    for option, values in valued:
        for value in filter(None, values):
            words += [option, "-" if value == STANDARD_INPUT else redact(value)]
    flags = (
        ("--all-extras", request.all_extras),
        ("--all", request.all),
        ("--no-deps", request.no_deps),
        ("--fetch-native", request.fetch_native),
    )
    words += [flag for flag, given in flags if given]
    secret = (("--launch", request.launch), ("--index-url", request.index_url), ("--with", adds_secret))
    same = [option for option, given in secret if given]
    return shlex.join(words) + (f"  # with the same {' and '.join(same)}" if same else "")
