"""Fuzz the readers of layers and archives: each input must be read as `tarfile` reads it, or be refused.

    python -m benchmarks.fuzz_images [--seconds 60] [--seed 0]

Header checksums are mended after a mutation, and layers get true digests, so that mutations reach past those checks.
"""

from __future__ import annotations

import argparse
import contextlib
import gzip
import io
import random
import sys
import tarfile
import tempfile
import time
from collections import Counter
from pathlib import Path

from depcheck.environment.discovery import open_environment
from depcheck.errors import CannotCheck
from depcheck.request import Request
from depcheck.trees.image.budget import Budget
from depcheck.trees.image.tar import BLOCK, members
from tests.support import images

_SITE = "usr/lib/python3.12/site-packages"
_PIECES = (
    b"\0",
    b" ",
    b"/",
    b"..",
    b"../",
    b".wh.",
    b".wh..wh..opq",
    b"\xff",
    b"\x80",
    b"777",
    b"\n",
    b"-1",
    b"[",
    b'"',
)
_TYPES = b"0123456xgLKS"
_MEMBERS = {
    **images.python_at("/usr"),
    **images.installed(_SITE, "app 1", {"app.py": "x = 1", "a.pth": "b\nimport x", "c.so": b"\x7fELF\2\1\1" * 20}),
    f"{_SITE}/app-1.dist-info/entry_points.txt": "[a]\nb = c:d",
    "long/" * 30 + "x.py": "1",
    "link": images.symlink("t" * 200),
    "hard": images.hardlink(f"{_SITE}/app.py"),
    "usr/.wh.gone": "",
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    chance = random.Random(options.seed)
    seeds = [images.layer(_MEMBERS, form) for form in (tarfile.PAX_FORMAT, tarfile.GNU_FORMAT)]
    outcomes: Counter[str] = Counter()
    deadline = time.monotonic() + options.seconds
    path = Path(tempfile.mkdtemp(prefix="depcheck-fuzz-"), "input.tar")
    print(f"After a failure, the input is {path}", file=sys.stderr)
    while time.monotonic() < deadline:
        layer = mutated(chance.choice(seeds), chance)
        path.write_bytes(layer)
        compare_with_tarfile(layer)
        archive = images.layer(chance.choice([images.docker_members, images.oci_members])([seeds[0], layer]))
        if chance.random() < 0.3:
            archive = mutated(archive, chance)
        path.write_bytes(chance.choice([layer, archive, gzip.compress(archive, 1)]))
        outcomes[read_all(path)] += 1
    path.unlink()
    path.parent.rmdir()
    print(dict(outcomes))
    return 0


def mutated(seed: bytes, chance: random.Random) -> bytes:
    data = bytearray(seed)
    filled = [offset for offset, byte in enumerate(seed) if byte]
    for _ in range(chance.randint(1, 4)):
        offset = chance.choice(filled)
        start = offset - offset % BLOCK
        is_header = data[start + 257 : start + 262] == b"ustar"
        if is_header and chance.random() < 0.3:
            data[start + 156] = chance.choice(_TYPES)
        else:
            piece = chance.choice(_PIECES)
            data[offset : offset + len(piece)] = piece
        if is_header:
            data[start + 148 : start + 156] = b" " * 8
            data[start + 148 : start + 155] = b"%06o\0" % sum(data[start : start + BLOCK])
    return bytes(data[: chance.choice(filled)] if chance.random() < 0.05 else data)


def compare_with_tarfile(layer: bytes) -> None:
    """Where both read a file of one name, the content is the same."""
    try:
        listed = members(io.BytesIO(layer), Budget(), has_end=False)
        ours = [(one.name, one.content.read(len(layer))) for one in listed if one.kind == "file"]
        with tarfile.open(fileobj=io.BytesIO(layer), mode="r:") as tar:
            theirs = [(one.name, file.read()) for one in tar if one.isreg() and (file := tar.extractfile(one))]
    except (CannotCheck, tarfile.TarError):
        return
    names = {name for name, _ in ours} & {name for name, _ in theirs}
    assert [pair for pair in ours if pair[0] in names] == [pair for pair in theirs if pair[0] in names]


def read_all(path: Path) -> str:
    try:
        environment = open_environment(Request(target=str(path)))
    except CannotCheck:
        return "refused"
    with contextlib.closing(environment.tree) as tree:
        assert environment.requirements.keys() == environment.installed.keys()
        for file in tree.walk("/"):
            assert tree.info(file) is not None, file
            environment.owners(file)
            tree.text(file)
    return "read"


if __name__ == "__main__":
    sys.exit(main())
