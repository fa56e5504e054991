"""Follow a path's links inside one root, as the kernel does under chroot."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from depcheck import limits

Node = TypeVar("Node")


class Link(NamedTuple):
    target: str


def follow(root: Node, path: str, child: Callable[[Node, str], Node | Link | None]) -> tuple[str, Node] | None:
    """The real path and the node that `path` leads to, or None when it leads nowhere or in a circle."""
    names: list[str] = []
    nodes = [root]
    pending = path.split("/")[::-1]
    links = 0
    for _ in range(limits.PATH_STEPS):
        if not pending:
            return "/" + "/".join(names), nodes[-1]
        name = pending.pop()
        if name == "..":
            if names:
                del names[-1], nodes[-1]
        elif name and name != ".":
            found = child(nodes[-1], name)
            if found is None:
                return None
            if not isinstance(found, Link):
                names.append(name)
                nodes.append(found)
                continue
            links += 1
            if links > limits.LINK_DEPTH or not found.target:
                return None
            if found.target.startswith("/"):
                del names[:], nodes[1:]
            pending += found.target.split("/")[::-1]
    return None
