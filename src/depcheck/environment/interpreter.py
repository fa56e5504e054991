"""Work out an interpreter's version and platform from its files."""

from __future__ import annotations

import platform
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from depcheck import limits
from depcheck.environment.python import TRIPLET_CPUS, Python
from depcheck.trees.base import Tree

_LIBRARY_FOLDER = re.compile(r"python(\d)\.(\d{1,2})(t?)")
_EXTENSION = re.compile(r"\.cpython-(\d)(\d{1,2})([a-z]*)-([\w-]+)\.so$")
_SYSCONFIG = re.compile(r"_sysconfigdata_[a-z]*_linux_([\w-]+)\.py")
_WHEEL_TAG = re.compile(r"^Tag: *(\w+)-(\w+)-(\w+)", re.MULTILINE)
_MACHINES = r"x86_64|amd64|aarch64|arm64|ppc64le|ppc64|s390x|riscv64|loongarch64|armv7l|i686"
_TRIPLET_MACHINES = {cpu: machine for machine, cpu in TRIPLET_CPUS.items()}


def named_python(name: str) -> Python | None:
    """What a name such as `python3.12` or `python3.13t` says."""
    found = _LIBRARY_FOLDER.match(name)
    if found is None:
        return None
    version = (int(found[1]), int(found[2]))
    return Python(version=version, abi_flags=found[3] or ("m" if version < (3, 8) else ""))


def library_folders(tree: Tree, prefix: str) -> dict[str, Python]:
    """Each lib/pythonX.Y of a prefix, newest first. conda's python3.1, a link to python3.12, is not one."""
    found = {}
    for lib in (posixpath.join(prefix, "lib64"), posixpath.join(prefix, "lib")):
        for name, kind in tree.listing(lib).items():
            if kind == "directory" and _LIBRARY_FOLDER.fullmatch(name):
                real = posixpath.basename(tree.resolve(f"{lib}/{name}"))
                if (real == name or not _LIBRARY_FOLDER.fullmatch(real)) and (python := named_python(name)):
                    found[f"{lib}/{name}"] = python
    return dict(sorted(found.items(), key=lambda item: (item[1].version, "/lib64/" not in item[0]), reverse=True))


def is_stdlib(tree: Tree, folder: str) -> bool:
    return not tree.listing(folder).keys().isdisjoint(("os.py", "os.pyc"))


def describe(tree: Tree, python: Python, site_folders: Iterable[str]) -> Python:
    """Add the micro version and the platform to an interpreter of which the version and the paths are known."""
    if (stdlib := python.stdlib) is not None:
        micro = _micro(tree, python, stdlib)
        python = python if micro is None else replace(python, micro=micro)
        if built := _platform_of_stdlib(tree, python, stdlib):
            return built
    return _platform_of_wheels(python, wheel_tags(tree, site_folders)) or on_this_machine(python)


def on_this_machine(python: Python) -> Python:
    return replace(python, platform=sys.platform, machine=platform.machine())


def wheel_tags(tree: Tree, site_folders: Iterable[str]) -> list[tuple[str, str, str]]:
    """The (Python, ABI, platform) tags of what is installed."""
    return [
        tag
        for folder in site_folders
        for name in sorted(tree.listing(folder))
        if name.endswith(".dist-info")
        for tag in _WHEEL_TAG.findall(tree.text(f"{folder}/{name}/WHEEL"))[:1]
    ]


def _platform_of_stdlib(tree: Tree, python: Python, stdlib: str) -> Python | None:
    extensions = filter(None, map(_EXTENSION.search, sorted(tree.listing(f"{stdlib}/lib-dynload"))))
    # Debian keeps the debug build's and other CPUs' extensions in the same folder.
    builds = Counter((found[3], found[4]) for found in extensions)
    configured = filter(None, map(_SYSCONFIG.fullmatch, sorted(tree.listing(stdlib))))
    candidates = sorted(builds, key=lambda build: ("d" in build[0], -builds[build]))
    flags, triplet = next(iter(candidates or [(python.abi_flags, found[1]) for found in configured]), ("", ""))
    if triplet == "darwin":
        return None  # the name does not tell the CPU; the wheels do
    cpu, linux, libc = triplet.partition("-linux-")
    if not linux:
        return None
    return replace(
        python,
        abi_flags=flags,
        triplet=triplet,
        machine=_TRIPLET_MACHINES.get(cpu, cpu),
        libc="musl" if libc.startswith("musl") else "gnu",
    )


def _platform_of_wheels(python: Python, tags: Iterable[tuple[str, str, str]]) -> Python | None:
    votes: Counter[tuple[str, str, str]] = Counter()
    for _, _, tag in tags:
        if machine := re.search(f"({_MACHINES})$", tag):
            system = "win32" if tag.startswith("win") else "darwin" if tag.startswith("macosx") else "linux"
            cpu = machine[1].upper() if system == "win32" else machine[1]
            votes[system, cpu, "musl" if tag.startswith("musl") else "gnu"] += 1
    if not votes:
        return None
    system, cpu, libc = votes.most_common(1)[0][0]
    return replace(python, platform=system, machine=cpu, libc=libc)


def _micro(tree: Tree, python: Python, stdlib: str) -> int | None:
    lib = posixpath.dirname(stdlib)
    short = "{}.{}".format(*python.version)
    header = tree.text(posixpath.join(posixpath.dirname(lib), f"include/python{short}{python.abi_flags}/patchlevel.h"))
    if defined := re.search(r"#\s*define\s+PY_MICRO_VERSION\s+(\d{1,3})\b", header):
        return int(defined[1])
    # With no headers, PY_VERSION is still a string in the interpreter or in its shared library.
    literal = re.compile(re.escape(short).encode() + rb"\.(\d{1,2})(?:(?:a|b|rc)\d)?\+?\0")
    for binary in _binaries(tree, python, lib):
        try:
            if found := literal.search(tree.read(binary, limits.INTERPRETER_BYTES)):
                return int(found[1])
        except OSError:
            continue
    return None


def _binaries(tree: Tree, python: Python, lib: str) -> Iterator[str]:
    if python.executable:
        yield python.executable
    start = "libpython{}.{}".format(*python.version)
    yield from (f"{lib}/{name}" for name in sorted(tree.listing(lib)) if name.startswith(start) and ".so" in name)
