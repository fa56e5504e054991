"""python -m benchmarks.scaling [SHAPE]... [--modules N] [--rounds N]

Scan generated environments of N and of 10 N modules. Exits 1 when time or memory grows more than twelvefold.
"""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
import venv
from collections.abc import Callable
from pathlib import Path

from benchmarks.environments import site_packages
from benchmarks.measuring import Run, machine, measure, median_seconds, peak_megabytes, scan_command

_MOST_GROWTH = 12
_PATIENCE = 15  # a scan that takes this many times as long is stopped, before it fills the memory
_FAULT = "from base import gone\n"

# The source of module `number` of `count`, in the root `app` and in its dependency `lib`.
Shape = Callable[[int, int], tuple[str, str]]


def wide(number: int, count: int) -> tuple[str, str]:
    """Each root module imports and calls one provider module."""
    root = f"from lib.m{number} import f{number}\nimport lib.m{number} as m\ndef use():\n    m.f{number}(1, key=2)\n"
    return root, _definitions(number) + (_FAULT if number == count - 1 else "")


def chain(number: int, count: int) -> tuple[str, str]:
    """One name is passed down a single chain of imports, which every root module enters at its head."""
    link = f"from lib.m{number + 1} import last\n" if number < count - 1 else f"last = 1\n{_FAULT}"
    return "from lib.m0 import last\n", link + _definitions(number)


def star_chain(number: int, count: int) -> tuple[str, str]:
    """Each module star-imports the next, and every root module takes the last one's name from the first."""
    link = f"from lib.m{number + 1} import *\n" if number < count - 1 else _FAULT
    return f"from lib.m0 import f{count - 1}\n", _definitions(number) + link


def star_cycle(number: int, count: int) -> tuple[str, str]:
    """The same, with the last module star-importing the first."""
    root, provider = star_chain(number, count)
    return root, provider + ("from lib.m0 import *\n" if number == count - 1 else "")


def star_names(number: int, count: int) -> tuple[str, str]:
    """The star chain, with every name taken from its first module. CPython's own work grows with the square."""
    return f"from lib.m0 import f{number}\n", star_chain(number, count)[1]


def _definitions(number: int) -> str:
    return f"def f{number}(value, key=None):\n    return value\nclass C{number}:\n    size = {number}\n"


def generate(folder: Path, shape: Shape, modules: int) -> None:
    venv.create(folder, symlinks=True)
    site, count = site_packages(folder), modules // 2
    files: dict[str, dict[str, str]] = {name: {f"{name}/__init__.py": ""} for name in ("app", "lib", "base")}
    for number in range(count):
        files["app"][f"app/m{number}.py"], files["lib"][f"lib/m{number}.py"] = shape(number, count)
    for (name, sources), requires in zip(
        files.items(), ("Requires-Dist: lib\n", "Requires-Dist: base\n", ""), strict=True
    ):
        info = f"{name}-1.0.dist-info"
        sources[f"{info}/METADATA"] = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}"
        sources[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in sources)
        for path, text in sources.items():
            (site / path).parent.mkdir(exist_ok=True)
            (site / path).write_text(text)


def _scan(shape: Shape, modules: int, rounds: int, most_seconds: float | None = None) -> list[Run]:
    with tempfile.TemporaryDirectory() as folder:
        generate(Path(folder), shape, modules)
        runs = [measure(scan_command(Path(folder), "--no-cache"), most_seconds=most_seconds) for _ in range(rounds)]
    errors = [finding["symbol"] for finding in runs[0].findings if finding["severity"] == "error"]
    if errors != ["gone"]:
        raise SystemExit(
            f"{shape.__name__}, {modules} modules: expected the one fault at the far end, got {errors[:5]}"
        )
    return runs


def _cost(runs: list[Run]) -> str:
    return f"{median_seconds(runs):.2f} s, {peak_megabytes(runs):.0f} MB"


def main() -> int:
    shapes = {shape.__name__.replace("_", "-"): shape for shape in (wide, chain, star_chain, star_cycle, star_names)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("shapes", nargs="*", metavar="SHAPE", help=", ".join(shapes))
    parser.add_argument("--modules", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if set(options.shapes) - set(shapes) or options.rounds < 1 or options.modules < 2:
        parser.error(f"the shapes are {', '.join(shapes)}; there must be a round and two modules")
    print(machine())
    print(
        f"| Shape | {options.modules} modules | {options.modules * 10} modules | Time | Memory |\n|---|--:|--:|--:|--:|"
    )
    growths = []
    for name in options.shapes or shapes:
        few = _scan(shapes[name], options.modules, options.rounds)
        try:
            many = _scan(shapes[name], options.modules * 10, options.rounds, _PATIENCE * median_seconds(few))
        except subprocess.TimeoutExpired:
            print(f"| {name} | {_cost(few)} | stopped | over {_PATIENCE}x | |", flush=True)
            growths.append(float(_PATIENCE))
            continue
        growths += [median_seconds(many) / median_seconds(few), peak_megabytes(many) / peak_megabytes(few)]
        print(f"| {name} | {_cost(few)} | {_cost(many)} | {growths[-2]:.1f}x | {growths[-1]:.1f}x |", flush=True)
    return max(growths) > _MOST_GROWTH


if __name__ == "__main__":
    sys.exit(main())
