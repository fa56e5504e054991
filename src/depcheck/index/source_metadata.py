"""What a source project states without being built: its name, version, requirements and entry points."""

from __future__ import annotations

import ast
import configparser
import email.parser
import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from email.message import Message
from typing import Any

from depcheck import limits
from depcheck.environment.declared import from_requires_txt
from depcheck.errors import CannotCheck
from depcheck.index.source_files import SourceFiles
from depcheck.index.toml_file import parse_toml


@dataclass(frozen=True, kw_only=True)
class Statement:
    """What one file says. None is "not stated here"."""

    name: str | None = None
    version: str | None = None
    requires_python: str | None = None
    requirements: tuple[str, ...] | None = None  # as Requires-Dist lines
    entry_points: str | None = None  # as entry_points.txt
    top_level: tuple[str, ...] = ()
    package_folder: str | None = None
    customised: bool = False  # the build runs the project's own steps


def headers_of(text: str) -> Message:
    return email.parser.HeaderParser().parsestr(re.split(r"\n\r?\n", text.lstrip("\ufeff\r\n"), maxsplit=1)[0])


def statements(files: SourceFiles) -> list[Statement]:
    """The most reliable first."""
    found = []
    for read in (_pkg_info, _pyproject, _egg_info, _setup_py, _setup_cfg):
        try:
            found.append(read(files))
        except (CannotCheck, configparser.Error, AttributeError, TypeError, ValueError, KeyError):
            found.append(Statement(customised=True))
    return found


def _text(files: SourceFiles, path: str) -> str:
    return (files.get(path) or b"").decode("utf-8-sig", "replace")


def _pkg_info(files: SourceFiles) -> Statement:
    headers = headers_of(_text(files, "PKG-INFO"))
    dynamic = {str(value).lower() for value in headers.get_all("Dynamic", ())}
    lines = tuple(" ".join(str(line).split()) for line in headers.get_all("Requires-Dist", ()))
    is_static = str(headers.get("Metadata-Version", "")) >= "2.2" and "requires-dist" not in dynamic
    return Statement(
        name=headers.get("Name"),
        version=headers.get("Version"),
        requires_python=headers.get("Requires-Python"),
        requirements=lines if lines or is_static else None,
    )


def _pyproject(files: SourceFiles) -> Statement:
    document = parse_toml(_text(files, "pyproject.toml"), "pyproject.toml")
    project, tools = document.get("project", {}), document.get("tool", {})
    poetry, hatch = tools.get("poetry", {}), tools.get("hatch", {}).get("build", {})
    wheel = hatch.get("targets", {}).get("wheel", {})
    setuptools = tools.get("setuptools", {})
    is_static = bool(project) and "dependencies" not in project.get("dynamic", ())
    listed = [*wheel.get("packages", ()), *(one["include"] for one in poetry.get("packages", ()))]
    listed += [name for key in ("packages", "py-modules") for name in _names(setuptools.get(key))]
    groups = {
        "console_scripts": project.get("scripts", {}),
        "gui_scripts": project.get("gui-scripts", {}),
        **project.get("entry-points", {}),
    }
    system = document.get("build-system", {})
    return Statement(
        name=_string(project.get("name") or poetry.get("name")),
        version=_string(project.get("version") or poetry.get("version")),
        requires_python=_string(project.get("requires-python")),
        requirements=_lines(project.get("dependencies", ()), project.get("optional-dependencies", {}))
        if is_static
        else None,
        entry_points=_entry_points({group: [f"{k} = {v}" for k, v in one.items()] for group, one in groups.items()}),
        top_level=_tops(name.removeprefix("src/") for name in listed),
        package_folder=_string(setuptools.get("package-dir", {}).get("")),
        customised=bool(
            system.get("backend-path")
            or re.search("maturin|meson|scikit|cmake", system.get("build-backend", ""))
            or poetry.get("build")
            or {"cmdclass", "ext-modules"} & setuptools.keys()
            or {"force-include", "sources"} & {*hatch, *wheel}
            or {*hatch.get("hooks", ()), *wheel.get("hooks", ())} - {"vcs", "version"}
            or set(setuptools.get("package-dir", {})) - {""}
        ),
    )


def _egg_info(files: SourceFiles) -> Statement:
    found = [path for path in files if path.endswith(".egg-info/PKG-INFO") and path.count("/") <= 2]
    if len(found) != 1 or "PKG-INFO" not in files:  # in a checkout, it is left from some earlier build
        return Statement()
    folder = found[0].removesuffix("/PKG-INFO")
    return Statement(
        requirements=tuple(from_requires_txt(_text(files, f"{folder}/requires.txt"))),
        entry_points=_text(files, f"{folder}/entry_points.txt") or None,
        top_level=_tops(_text(files, f"{folder}/top_level.txt").split()),
        package_folder=folder.rpartition("/")[0],
    )


def _setup_py(files: SourceFiles) -> Statement:
    text = _text(files, "setup.py")
    if not text:
        return Statement()
    given = _setup_arguments(text)
    literals = dict(_literals(given or {}))
    folders = literals.get("package_dir", {})
    is_known = (
        given is not None and "**" not in given and ("install_requires" in literals or "install_requires" not in given)
    )
    defers_to_config = "install_requires" in _text(files, "setup.cfg") or "dynamic" in _text(files, "pyproject.toml")
    return Statement(
        name=_string(literals.get("name")),
        version=_string(literals.get("version")),
        requirements=_lines(literals.get("install_requires", ()), literals.get("extras_require", {}))
        if is_known and not defers_to_config
        else None,
        top_level=_tops([*_names(literals.get("packages")), *_names(literals.get("py_modules"))]),
        package_folder=_string(folders.get("")),
        customised=bool(
            re.search(r"\b(ext_modules|cffi_modules|rust_extensions|use_2to3|build_py|build_ext)\b", text)
            or set(folders) - {""}
            or "package_dir" in (given or {}).keys() - literals.keys()
        ),
    )


def _setup_cfg(files: SourceFiles) -> Statement:
    parser = configparser.RawConfigParser(strict=False)
    parser.read_string(_text(files, "setup.cfg"))
    version = parser.get("metadata", "version", fallback=None)
    required = parser.get("options", "install_requires", fallback=None)
    extras = dict(parser.items("options.extras_require")) if parser.has_section("options.extras_require") else {}
    folder = re.fullmatch(r"\s*=\s*(\S+)\s*", parser.get("options", "package_dir", fallback=""))
    return Statement(
        name=parser.get("metadata", "name", fallback=None),
        version=None if version is None or ":" in version else version,
        requirements=None if required is None or required.startswith("file:") else _lines(required, extras),
        package_folder=folder[1] if folder else None,
    )


def _setup_arguments(text: str) -> dict[str, ast.expr] | None:
    if len(text) > limits.MEBIBYTE:
        return None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    calls = [
        node
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and "setup" in (getattr(node.func, "id", ""), getattr(node.func, "attr", ""))
    ]
    return {keyword.arg or "**": keyword.value for keyword in calls[0].keywords} if len(calls) == 1 else None


def _literals(given: Mapping[str, ast.expr]) -> Iterator[tuple[str, Any]]:
    for name, value in given.items():
        try:
            yield name, ast.literal_eval(value)
        except (ValueError, TypeError, SyntaxError, RecursionError):
            continue


def _lines(required: Any, extras: Mapping[str, Any]) -> tuple[str, ...]:
    def listed(value: Any) -> str:
        return value if isinstance(value, str) else "\n".join(value)

    sections = [listed(required), *(f"[{extra}]\n{listed(lines)}" for extra, lines in extras.items())]
    return tuple(from_requires_txt("\n".join(sections)))


def _entry_points(groups: Mapping[str, list[str]]) -> str | None:
    return "".join(f"[{group}]\n" + "\n".join(lines) + "\n" for group, lines in groups.items() if lines) or None


def _names(value: object) -> list[str]:
    return [name for name in value if isinstance(name, str)] if isinstance(value, list | tuple) else []


def _tops(names: Any) -> tuple[str, ...]:
    return tuple(sorted({top for name in names if (top := re.split(r"[./]", name)[0]).isidentifier()}))


def _string(value: object) -> str | None:
    return value if isinstance(value, str) else None
