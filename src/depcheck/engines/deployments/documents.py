"""YAML documents, with the line of every value. Nothing is constructed, so every scalar stays the text that it is."""

from __future__ import annotations

import copy
import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from depcheck import limits
from depcheck.engines.option_file import require_small, yaml_cause
from depcheck.engines.shell.script import Argument
from depcheck.engines.shell.slips import INVISIBLE, SPACES
from depcheck.errors import CannotCheck

_TEMPLATE = re.compile(r"^[^#\n]*?\{\{(?:[^}\n]*\.(?:Values|Release|Chart)\b|-? *include \")", re.MULTILINE)
_ODD_LAYOUT = re.compile(rf"^ *(?:- *)?(?:[\w./-]+:)?[{SPACES}{INVISIBLE}]", re.MULTILINE)
# PyYAML has more ways to write a number or a truth value than the parsers of Compose and Kubernetes.
_NOT_TEXT = re.compile(r"[-+]?\d+(\.\d*)?|true|false|True|False")


@dataclass(frozen=True)
class Node:
    """A part that is absent, or has another shape than is asked for, is empty."""

    node: yaml.Node | None
    file: str

    def __bool__(self) -> bool:
        return self.node is not None and not self.node.tag.endswith((":null", "!reset"))

    def __getitem__(self, path: str) -> Node:
        """`node["a.b"]` is the value of `b` in the value of `a`."""
        key, _, rest = path.partition(".")
        found = self.mapping.get(key, Node(None, self.file))
        return found[rest] if rest else found

    @property
    def mapping(self) -> dict[str, Node]:
        pairs = self.node.value if isinstance(self.node, yaml.MappingNode) else ()
        own = {Node(key, self.file).text: Node(value, self.file) for key, value in pairs}
        merged = own.pop("<<", Node(None, self.file))
        bases = reversed(merged.items or [merged]) if merged else ()
        return {key: value for base in bases for key, value in base.mapping.items()} | own

    @property
    def items(self) -> list[Node]:
        return [Node(item, self.file) for item in self.node.value] if isinstance(self.node, yaml.SequenceNode) else []

    @property
    def is_scalar(self) -> bool:
        return isinstance(self.node, yaml.ScalarNode)

    @property
    def text(self) -> str:
        return str(self.node.value).replace("\0", "") if self and isinstance(self.node, yaml.ScalarNode) else ""

    @property
    def is_unquoted_number(self) -> bool:
        """Or a truth value."""
        is_plain = isinstance(self.node, yaml.ScalarNode) and not self.node.tag.endswith(":str")
        return is_plain and bool(_NOT_TEXT.fullmatch(self.text))

    @property
    def line(self) -> int:
        """Where its text starts: a block starts below its `|` or `>`."""
        return self.node.start_mark.line + 1 + (getattr(self.node, "style", None) in ("|", ">")) if self.node else 1

    @property
    def last_line(self) -> int:
        return self.node.end_mark.line + bool(self.node.end_mark.column) if self.node else 1

    def argument(self, text: str) -> Argument:
        return Argument(text, self.file, self.line, "word")

    def with_text(self, text: str) -> Node:
        node = copy.copy(self.node)
        if node:
            node.value = text
        return Node(node, self.file)

    def walk(self) -> Iterator[Node]:
        """Itself and all that it holds, in the file's order."""
        yield self
        for inner in (*self.mapping.values(), *self.items):
            yield from inner.walk()


def read_documents(text: str, file: str) -> list[Node]:
    if len(text) > limits.DEPLOYMENT_FILE_BYTES:
        raise CannotCheck(f"{file} is longer than the limit of {limits.DEPLOYMENT_FILE_BYTES:,} characters")
    if _TEMPLATE.search(text):
        raise CannotCheck(f"{file} is a Helm template: pipe the output of `helm template` to --launch-file -")
    text = text.lstrip("\ufeff")
    try:
        roots = list(yaml.compose_all(text.replace("\t", " ") if text[:1] == "{" else text, yaml.SafeLoader))
    except (yaml.YAMLError, RecursionError) as problem:
        raise CannotCheck(f"{file} is not valid YAML: {odd_layout(text) or yaml_cause(problem)}") from None
    require_small(roots, file, limits.DEPLOYMENT_FILE_BYTES)
    documents = [Node(root, file) for root in roots]
    keys = (key for document in documents for node in document.walk() for key in node.mapping)
    if any(re.match(f"[{SPACES}{INVISIBLE}]", key) for key in keys):
        raise CannotCheck(f"{file} is not read as it looks: {odd_layout(text) or 'a key begins with an odd space'}")
    return documents


def odd_layout(text: str) -> str | None:
    """Text that is copied from a web page often has these."""
    found = _ODD_LAYOUT.search(text)
    line = text.count("\n", 0, found.start()) + 1 if found else None
    return f"line {line} has a no-break space or an invisible character in place of a space" if line else None
