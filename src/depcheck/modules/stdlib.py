"""What is known of the standard library where its files do not tell: C modules, and targets with no interpreter."""

from __future__ import annotations

import hashlib
import importlib.util
import os
import sys
from functools import cache
from pathlib import Path

from depcheck.settings.locations import shipped_rules

_COMPILED = frozenset(
    "array atexit audioop binascii builtins cmath errno faulthandler fcntl gc grp itertools marshal math mmap nis "  # noqa: SIM905
    "ossaudiodev parser posix pwd pyexpat readline resource select spwd sys syslog termios time unicodedata "
    "xxsubtype zipimport zlib nt msvcrt winreg winsound".split()
)
_WINDOWS_ONLY = frozenset("nt msvcrt winreg winsound msilib _winapi _overlapped _msi _wmi".split())  # noqa: SIM905
_MACOS_ONLY = frozenset({"_scproxy"})
_POSIX_ONLY = frozenset(
    "fcntl grp nis ossaudiodev posix pwd readline resource spwd syslog termios _posixsubprocess _curses".split()  # noqa: SIM905
)
# Typeshed has dropped the Pythons that had these. Each maps to the last version that did.
_FORGOTTEN = {
    "parser": (3, 9),
    "formatter": (3, 9),
    "symbol": (3, 9),
    "_bootlocale": (3, 9),
    "dummy_threading": (3, 8),
    "_dummy_thread": (3, 8),
    "macpath": (3, 7),
    "_sha256": (3, 11),
    "_sha512": (3, 11),
    "_crypt": (3, 12),
    "_xxsubinterpreters": (3, 12),
    "_xxinterpchannels": (3, 12),
}
_UNDOCUMENTED = frozenset({"_sha2", "_testcapi", "_testinternalcapi", "_testbuffer", "_suggestions", "_sysconfig"})

Version = tuple[int, int]
OLDEST_STUBBED = (3, 10)


@cache
def typeshed_folder() -> str:
    """Found without importing typeshed_client, which takes longer than a small scan."""
    spec = importlib.util.find_spec("typeshed_client")
    assert spec and spec.origin
    return os.path.join(os.path.dirname(spec.origin), "typeshed")


def typeshed_release() -> bytes:
    """Equal for every copy of one release of the stubs, whose version number is in their package's `__init__.py`."""
    folder = Path(typeshed_folder())
    return hashlib.sha256((folder / "VERSIONS").read_bytes() + (folder.parent / "__init__.py").read_bytes()).digest()


@cache
def _lifetimes() -> dict[str, tuple[Version, Version]]:
    def version(text: str) -> Version:
        major, _, minor = text.partition(".")
        return (int(major), int(minor)) if major else (99, 0)

    lifetimes: dict[str, tuple[Version, Version]] = {name: ((3, 0), last) for name, last in _FORGOTTEN.items()}
    with open(os.path.join(typeshed_folder(), "VERSIONS"), encoding="utf-8") as file:
        for line in file:
            name, colon, span = line.partition("#")[0].partition(":")
            if colon and name not in ("_typeshed", "typing_extensions"):
                first, _, last = span.partition(";")[0].strip().partition("-")
                lifetimes[name] = version(first), version(last)
    return lifetimes


def lifetime(name: str) -> tuple[Version, Version] | None:
    """The first and last Python that have a module, where that is recorded."""
    return _lifetimes().get(name)


@cache
def _dated_names() -> dict[str, list[tuple[str, Version, list[str]]]]:
    table: dict[str, list[tuple[str, Version, list[str]]]] = {}
    for line in (shipped_rules() / "standard-names.txt").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            module, bound, version, *names = line.split()
            major, minor = map(int, version.split("."))
            table.setdefault(module, []).append((bound, (major, minor), names))
    return table


def lacks(module: str, name: str, version: Version) -> bool:
    """Whether other Pythons have the name, and this one is known not to."""
    return any(
        name in names and (version < limit if bound == "since" else version > limit)
        for bound, limit, names in _dated_names().get(module, ())
    )


def is_standard(name: str) -> bool:
    """Whether some Python 3 has this top-level module."""
    return name in _lifetimes() or name in sys.stdlib_module_names or name in _UNDOCUMENTED


def is_for_another_platform(name: str, platform: str) -> bool:
    if platform == "win32":
        return name in _POSIX_ONLY or name in _MACOS_ONLY
    return name in _WINDOWS_ONLY or (name in _MACOS_ONLY and platform != "darwin")


def exists_in(name: str, version: Version, platform: str) -> bool:
    span = lifetime(name)
    return not is_for_another_platform(name, platform) and (span is None or span[0] <= version <= span[1])


def may_be_built_in(name: str) -> bool:
    """Whether it may be compiled into the interpreter, and so have no file."""
    return name in _COMPILED or (name.startswith("_") and is_standard(name))


def stub_path(name: str) -> str | None:
    base = os.path.join(typeshed_folder(), *name.split("."))
    return next(filter(os.path.isfile, (f"{base}.pyi", os.path.join(base, "__init__.pyi"))), None)


def is_newer(module: str, python: tuple[int, int]) -> bool:
    """Whether a standard module comes only with a later Python. A function that imports it serves that one."""
    span = lifetime(module)
    return span is not None and span[0] > python
