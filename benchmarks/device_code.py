"""python -m benchmarks.device_code [STACK | VENV]...

Compare the architectures that depcheck reads with `cuobjdump`'s, for every library of the engines' stacks. Then time
what the GPU facts add to a scan with an empty cache, and give the verdict for some nodes.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from benchmarks.environments import stack, stack_names
from benchmarks.measuring import machine
from benchmarks.native import timed_checks
from depcheck.checks import node
from depcheck.checks.context import Context
from depcheck.checks.node_needs import node_needs
from depcheck.facts.deep_stack import with_deep_stack
from depcheck.facts.device_code import device_code
from depcheck.facts.elf_reader import Reader
from depcheck.native.shipped import is_library

NODES = (
    (None, None),
    ("H100", "580.65.06"),
    ("V100", None),
    ("A100", "535.183.01"),
    *((gpu, "580.65.06") for gpu in ("T4", "A100", "L4", "B200", "RTX 5090")),
)


def ours(library: Path) -> Counter[tuple[bool, int]]:
    with library.open("rb") as file:
        groups = device_code(Reader(file))
    return Counter((one.is_ptx, one.architecture) for group in groups for one in group.images * group.count)


def theirs(cuobjdump: Path, library: Path) -> Counter[tuple[bool, int]]:
    """Without the suffixes a and f, which it does not tell apart."""
    listed = subprocess.run([cuobjdump, "-lelf", "-lptx", library], capture_output=True, text=True, check=False).stdout
    return Counter((kind == "ptx", int(number)) for number, kind in re.findall(r"sm_(\d+)[af]?\.(cubin|ptx)\b", listed))


def compare(venv: Path) -> bool:
    cuobjdump = next(venv.glob("lib/*/site-packages/triton/backends/nvidia/bin/cuobjdump"))
    libraries = [path for path in sorted(venv.rglob("*.so*")) if is_library(path.name) and _is_elf(path)]
    readings = {library: (ours(library), theirs(cuobjdump, library)) for library in libraries}
    differing = {library: pair for library, pair in readings.items() if pair[0] != pair[1]}
    with_code = [found for _, found in readings.values() if found]
    images = sum(found.total() for found in with_code)
    print(f"{len(libraries)} libraries, {len(with_code)} with GPU code, {images:,} images; {len(differing)} differ")
    for library, (read, judged) in differing.items():
        print(f"  {library.name}: only we have {dict(read - judged)}; only cuobjdump has {dict(judged - read)}")
    return not differing


def _is_elf(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def verdicts(venv: Path) -> None:
    with tempfile.TemporaryDirectory() as cache:
        _, linked = timed_checks(venv, Path(cache))
    print("| GPU | Driver | Errors | Warnings | Notes | Time |\n|---|---|--:|--:|--:|--:|")
    for gpu, driver in NODES:
        # The store is closed, so each row reads every library afresh.
        request = replace(linked.request, gpu=gpu, driver=driver)
        context = Context(linked.environment, request, linked.program)
        vars(context)["native"] = linked.native
        start = time.perf_counter()
        levels = Counter(finding.severity for finding in node.check(context))
        needs = node_needs(context.devices)
        seconds = time.perf_counter() - start
        print(f"| {gpu} | {driver} | {levels['error']} | {levels['warning']} | {levels['note']} | {seconds:.2f} s |")
    print(*needs)


def main() -> int:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("stacks", nargs="*", default=[one for one in stack_names() if one.startswith(("vllm", "sgl"))])
    print(machine())
    agree = True
    for name in parser.parse_args().stacks:
        venv = Path(name) if Path(name).is_dir() else stack(name)
        print(f"\n{venv.name}")
        agree &= compare(venv)
        with_deep_stack(lambda venv=venv: verdicts(venv))
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
