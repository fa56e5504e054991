"""A project's config: `depcheck.toml`, or `[tool.depcheck]` in `pyproject.toml`."""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from depcheck.errors import CannotCheck
from depcheck.model import SEVERITIES, Severity
from depcheck.request import Request
from depcheck.settings.policy import SELECTORS, Ignore, Policy
from depcheck.settings.spelling import unknown_name
from depcheck.settings.text import read_text
from depcheck.settings.toml import tomllib

FailOn = Literal["error", "warning", "never"]
FAIL_ON: tuple[FailOn, ...] = ("error", "warning", "never")
FailOnUnchecked = Literal["essential", "any", "never"]
FAIL_ON_UNCHECKED: tuple[FailOnUnchecked, ...] = ("essential", "any", "never")
SCHEMA = 1

_TARGET_KEYS = ("target", "requirements")
_PART_KEYS = ("extras", "all-extras", "groups")
_ROOT_KEYS = ("packages", "entries", "sources", "all", "launch", "launch-file", "service", "model")
_REQUEST_KEYS = (
    *_TARGET_KEYS,
    *_PART_KEYS,
    *_ROOT_KEYS,
    "gpu",
    "driver",
    "no-deps",
    "python",
    "python-version",
    "python-platform",
    "installer",
    "rules",
    "allow-change",
)
KEYS = ("schema", *_REQUEST_KEYS, "fail-on", "fail-on-unchecked", "baseline", "levels", "ignore")
_PATH_KEYS = ("target", "requirements", "sources", "launch-file", "model", "rules", "baseline")
_Choice = TypeVar("_Choice", bound=str)


@dataclass(frozen=True, kw_only=True)
class Config:
    defaults: Request = field(default_factory=Request)
    fail_on: FailOn = "error"
    fail_on_unchecked: FailOnUnchecked = "essential"
    baseline: str | None = None
    policy: Policy = field(default_factory=Policy)
    notices: tuple[str, ...] = ()

    def complete(self, request: Request) -> Request:
        """Fill in what the command line left open. A target or a root given there replaces all of ours."""
        given = {key for key in _REQUEST_KEYS if getattr(request, _field(key))}
        for group in (_TARGET_KEYS, _ROOT_KEYS, ("extras", "all-extras")):
            if given.intersection(group) - {"model", "service"}:
                given.update(group)
        if not any(map(_may_have_parts, (request if "requirements" in given else self.defaults).requirements)):
            given.update(_PART_KEYS)
        filled = {_field(key): getattr(self.defaults, _field(key)) for key in _REQUEST_KEYS if key not in given}
        return replace(replace(request, **filled), rules=(*self.defaults.rules, *request.rules))


def _may_have_parts(path: str) -> bool:
    return path.lower().endswith((".toml", "uv.lock", "poetry.lock"))


def find_config(start: Path, target: str | None) -> Config:
    """The nearest config at or above `start`, within its repository. What is scanned never configures its own scan."""
    scanned = Path(os.path.realpath(target)) if target and target != "-" else None
    skipped: tuple[str, ...] = ()
    for folder in (start, *start.parents):
        for path in (folder / "depcheck.toml", folder / "pyproject.toml"):
            if not os.path.isfile(path):
                continue
            if scanned and folder.is_relative_to(scanned):
                if path.name == "depcheck.toml" or _mentions_us(path):
                    skipped += (f"{path} is inside the target, so it is not obeyed; --config can name it",)
            elif (table := _table(path)) is not None:
                config = _config(table, path)
                return replace(config, notices=(*skipped, *config.notices))
        if os.path.lexists(folder / ".git") and not (scanned and folder.is_relative_to(scanned)):
            break
    return Config(notices=skipped)


def load_config(path: Path) -> Config:
    table = _table(path)
    if table is None:
        raise CannotCheck(f"{path} has no [tool.depcheck] table")
    return _config(table, path)


def _mentions_us(path: Path) -> bool:
    try:
        return "tool.depcheck" in read_text(path)
    except CannotCheck:
        return False


def _table(path: Path) -> dict[str, Any] | None:
    text = read_text(path)
    shared = path.name == "pyproject.toml"
    if shared and "depcheck" not in text.lower():
        return None

    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as problem:
        raise CannotCheck(f"{path} is not valid TOML: {problem}") from problem
    if not shared and "tool" not in document:
        return document
    tools = _typed(document.get("tool", {}), dict, f"{path}: tool")
    for name in tools:
        if name != "depcheck" and name.lower().startswith("depcheck"):
            raise CannotCheck(f"{path}: unknown table [tool.{name}]; did you mean [tool.depcheck]?")
    return _typed(tools["depcheck"], dict, f"{path}: tool.depcheck") if "depcheck" in tools else None


def _config(table: dict[str, Any], path: Path) -> Config:
    if table.get("schema", SCHEMA) != SCHEMA:
        raise CannotCheck(f"{path} has the format {table['schema']!r}, and this depcheck reads {SCHEMA}")
    for key in table:
        if key in ("confirm", "allow-build"):
            raise CannotCheck(f"{path}: {key} runs code, so only the command line can ask for it")
        _require_known(key, KEYS, f"{path}: unknown key")
    options = {_field(key): _option(key, table[key], path) for key in _REQUEST_KEYS if key in table}
    ignores = _typed(table.get("ignore", []), list, f"{path}: ignore")
    return Config(
        defaults=Request(**options),
        fail_on=_choice(table.get("fail-on", "error"), FAIL_ON, f"{path}: fail-on"),
        fail_on_unchecked=_choice(
            table.get("fail-on-unchecked", "essential"), FAIL_ON_UNCHECKED, f"{path}: fail-on-unchecked"
        ),
        baseline=_option("baseline", table["baseline"], path) if "baseline" in table else None,
        policy=Policy(
            levels=_levels(table.get("levels", {}), f"{path}: levels"),
            ignores=tuple(_ignore(item, f"{path}: ignore {number}") for number, item in enumerate(ignores, 1)),
        ),
        notices=(f"config from {os.path.relpath(path)}",),
    )


def _option(key: str, value: object, path: Path) -> Any:
    default, where = getattr(Request, _field(key), None), f"{path}: {key}"
    if default is False:
        return _typed(value, bool, where)
    values = value if default == () and isinstance(value, list) else [value]
    texts = tuple(_typed(item, str, where).strip() for item in values)
    if "" in texts:
        raise CannotCheck(f"{where} is empty")
    if key in _PATH_KEYS:
        texts = tuple(_beside(path, text) for text in texts)
    return texts if default == () else texts[0]


def _beside(config: Path, text: str) -> str:
    text = os.path.expanduser(text)
    return text if os.path.isabs(text) or "://" in text else os.path.relpath(config.parent / text)


def _levels(table: object, where: str) -> tuple[tuple[str, Severity], ...]:
    return tuple(
        (_rule(rule, where), _choice(level, SEVERITIES, f"{where}.{rule}"))
        for rule, level in _typed(table, dict, where).items()
    )


def _ignore(item: object, where: str) -> Ignore:
    table = _typed(item, dict, where)
    for key in table:
        _require_known(key, (*SELECTORS, "reason", "expires"), f"{where}: unknown key")
    selectors = {key: _typed(table[key], str, f"{where}: {key}").strip() for key in SELECTORS if key in table}
    if not selectors:
        raise CannotCheck(f"{where} would match everything; give it one of {', '.join(SELECTORS)}")
    if "rule" in selectors and "*" not in selectors["rule"]:
        selectors["rule"] = _rule(selectors["rule"], where)
    reason = _typed(table.get("reason", ""), str, f"{where}: reason").strip()
    if not reason:
        raise CannotCheck(f"{where} needs a reason")
    expires = _date(table["expires"], f"{where}: expires") if "expires" in table else None
    return Ignore(selectors=tuple(selectors.items()), reason=reason, expires=expires)


def _date(value: object, where: str) -> date:
    if isinstance(value, date):
        return value.date() if isinstance(value, datetime) else value
    if parts := re.fullmatch(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", str(value).strip()):
        try:
            return date(*map(int, parts.groups()))
        except ValueError:
            pass
    raise CannotCheck(f"{where} must be a date such as 2027-01-31, not {value!r}")


def _rule(name: str, where: str) -> str:
    from depcheck.settings.catalogue import catalogue

    _require_known(name.lower(), catalogue(), f"{where}: unknown rule")
    return name.lower()


def _choice(value: object, choices: tuple[_Choice, ...], where: str) -> _Choice:
    for choice in choices:
        if choice == str(value).strip().lower():
            return choice
    raise CannotCheck(f"{where} must be one of {', '.join(choices)}, not {value!r}")


def _typed(value: object, kind: type, where: str) -> Any:
    if not isinstance(value, kind):
        wanted = {str: "text in quotes", bool: "true or false", dict: "a table", list: "a list of [[tables]]"}[kind]
        raise CannotCheck(f"{where} must be {wanted}, not {value!r}")
    return value


def _require_known(name: str, known: Collection[str], complaint: str) -> None:
    if name not in known:
        raise CannotCheck(f"{complaint} {unknown_name(name, known)}")


def _field(key: str) -> str:
    return key.replace("-", "_")
