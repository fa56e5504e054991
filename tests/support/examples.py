"""The examples in the semantics pages. tests/semantics/README.md describes their form."""

import importlib.machinery
import importlib.util
import marshal
import re
import shlex
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import pytest

from depcheck.request import Request
from support.miniature import make_environment

_SECTION = re.compile(r"^## (?P<title>[^\n]+)\n(?P<body>.*?)(?=^## |\Z)", re.MULTILINE | re.DOTALL)
_BLOCK = re.compile(r"^```python\n(.*?)^```$", re.MULTILINE | re.DOTALL)
_MARK = re.compile(r"  # (?P<level>error|warning|note|unproven|unsure|fails|silent)\b:?(?P<rest>.*)$")
_MOMENTS = ("startup", "first-use")


@dataclass(frozen=True)
class Mark:
    """What a comment expects of its line."""

    file: str
    line: int
    level: str
    rule: str | None
    when: str | None
    words: tuple[str, ...]

    @property
    def place(self):
        return self.file, self.line


@dataclass(frozen=True)
class File:
    path: str
    owner: str
    text: str


@dataclass(frozen=True)
class Example:
    name: str
    files: tuple[File, ...]
    directives: tuple[str, ...]

    def marks(self):
        return [
            _mark(file.path, number, found)
            for file in self.files
            for number, line in enumerate(file.text.splitlines(), 1)
            if (found := _MARK.search(line))
        ]

    def said(self, *opening):
        """The rest of each directive that opens with these words."""
        prefix = " ".join(opening) + " "
        return [line.removeprefix(prefix) for line in self.directives if line.startswith(prefix)]

    def install(self, folder):
        contents = defaultdict(dict)
        for file in self.files:
            path, content = _installed_form(file)
            contents[file.owner][path] = content
        for name in self.said("include"):
            contents[name] = _sources_of(name)
        requires = {name: self.said(name, "requires") for name in contents}
        declared = requires.get("app") or [name for name in contents if name != "app"]
        requires["app"] = [line for line in declared if line != "nothing"]
        labelled = {f"{name} {(self.said(name, 'version') or ['1.0'])[0]}": files for name, files in contents.items()}
        entry_points = {name: self._entry_points(name) for name in contents}
        return make_environment(folder, labelled, requires=requires, entry_points=entry_points)

    def request(self, venv):
        entries, packages = (tuple(self.said("scan", option)) for option in ("--entry", "--package"))
        everything = "scan --all" in self.directives
        return Request(target=str(venv), entries=entries, packages=packages, all=everything, jobs=1)

    def modules(self):
        """What CPython is to import."""
        paths = [file.path for file in self.files if file.owner == "app" and file.path.endswith(".py")]
        names = [path.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for path in paths]
        return self.said("scan", "--entry") or names

    def _entry_points(self, owner):
        groups = defaultdict(dict)
        for line in self.said(owner, "entry-point"):
            group, name, _, value = line.split(maxsplit=3)
            groups[group][name] = value
        return groups


def read_examples(page):
    for section in _SECTION.finditer(page.read_text(encoding="utf-8")):
        (block,) = _BLOCK.findall(section["body"])
        title = re.sub(r"\W+", "-", section["title"].lower()).strip("-")
        yield parse_example(f"{page.stem}/{title}", block)


def parse_example(name, block):
    files, directives = [], []
    for part in re.split(r"^#: ", block, flags=re.MULTILINE)[1:]:
        header, _, text = part.partition("\n")
        path, *rest = header.split()
        if "." in path and rest[:1] in ([], ["in"]):
            files.append(File(path, rest[1] if rest else re.split(r"[./]", path)[0], text))
        else:
            assert not text.strip(), f"{name}: code follows the directive {header!r}"
            directives.append(header)
    return Example(name, tuple(files), tuple(directives))


def _mark(file, line, found):
    rule, *rest = shlex.split(found["rest"]) or [None]
    when = next((word for word in rest if word in _MOMENTS), None)
    return Mark(file, line, found["level"], rule, when, tuple(word for word in rest if word not in _MOMENTS))


def _installed_form(file):
    if file.path.endswith(".pyc"):
        return file.path, importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(compile(file.text, file.path, "exec"))
    if file.path.endswith(".so"):
        original = importlib.util.find_spec(Path(file.path).stem)
        if not original.has_location:
            pytest.skip(f"this Python has {original.name} built in")
        suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
        return file.path.removesuffix(".so") + suffix, Path(original.origin).read_bytes()
    return file.path, file.text.encode()


def _sources_of(name):
    origin = Path(importlib.util.find_spec(name).origin)
    if origin.stem == name:
        return {origin.name: origin.read_bytes()}
    return {str(file.relative_to(origin.parents[1])): file.read_bytes() for file in origin.parent.rglob("*.py")}
