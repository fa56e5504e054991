"""An environment with enough source that a scan starts its workers, and faults spread through it."""

import contextlib
from pathlib import Path

from support.miniature import make_environment

MODULES = 60
_PADDING = "".join(f"def helper_{number}(value):\n    return '{'x' * 1000}'\n" for number in range(60))


def sizable_environment(folder):
    """`app.mN` imports `goneN`, which `lib` lacks."""
    app = {f"app/m{number}.py": f"from lib import kept, gone{number}\n{_PADDING}" for number in range(MODULES)}
    exports = f"__all__ = {[f'm{number}' for number in range(MODULES)]}\n"
    distributions = {"app 1.0": {"app/__init__.py": exports, **app}, "lib 1.0": {"lib.py": "kept = 1\n"}}
    return make_environment(folder, distributions, requires={"app": ["lib"]})


def children_of(pid):
    """The processes that one has started, from Linux's /proc."""
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return children
