"""An image of a real stack: do its findings equal the folder's, and what does reading it cost?

    python -m benchmarks.image [--stack vllm-0.25.0] [--compression gzip|zstd] [--keep]

The image has three layers: this machine's libraries, the base Python, and the stack. It takes about half the
stack's size on disk, and is deleted afterwards unless --keep is given.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import psutil
from isal import igzip

from benchmarks.environments import home, stack, stack_names
from benchmarks.measuring import Run, machine, measure, scan_command
from depcheck.environment.discovery import open_environment
from depcheck.request import Request
from depcheck.trees.image.streams import CHUNK_BYTES, FromOffset, Part, Tap

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_OPEN_ONLY = (
    "import sys, depcheck.environment.discovery as d, depcheck.request as r; "
    "d.open_environment(r.Request(target=sys.argv[1]))"
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--stack", default="vllm-0.25.0", choices=stack_names())
    parser.add_argument("--compression", default="gzip", choices=["gzip", "zstd"])
    parser.add_argument("--keep", action="store_true")
    options = parser.parse_args()
    venv = stack(options.stack)
    image = home() / f"{venv.name}-{options.compression}.tar"
    try:
        if not image.exists():
            build(image, venv, options.compression)
        return report(image, venv, options.compression)
    finally:
        if not options.keep:
            image.unlink(missing_ok=True)


def report(image: Path, venv: Path, compression: str) -> int:
    baseline = decompress(image, compression)
    print(
        f"{machine()}\nimage: {image.stat().st_size / 1e9:.1f} GB; `{compression} -t` of its layers: {baseline:.1f} s\n"
    )
    print("| Work | Seconds | Ratio | Peak memory, MB | Peak temporary disk, MB |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as cache:
        scan = scan_command(image, "--cache-dir", cache)
        piped = ["sh", "-c", 'file=$1; shift; cat "$file" | "$@"', "sh", str(image)]
        commands = {
            "Read the image only": [sys.executable, "-c", _OPEN_ONLY, str(image)],
            "Scan, empty cache": scan,
            "Scan again": scan,
            "Scan from a pipe, empty cache": [*piped, *scan_command(Path("-"), "--no-cache")],
        }
        scans = []
        for label, command in commands.items():
            with watching_disk() as sizes:
                run = measure(command)
            times = f"{run.seconds:.1f} | {run.seconds / baseline:.2f}"
            print(f"| {label} | {times} | {run.megabytes:.0f} | {max(sizes) / 1e6:.0f} |")
            scans += [run] if run.output else []
    folder = comparable(measure(scan_command(venv, "--no-cache")))
    different = sorted(set().union(*(comparable(run) ^ folder for run in scans)))
    print(f"\n{len(folder)} findings in the folder; {len(different)} differ in the image", *different[:20], sep="\n")
    return int(bool(different))


def comparable(run: Run) -> set[str]:
    """Only an image has layers to name."""
    return {json.dumps({**finding, "origin": None}, sort_keys=True) for finding in run.findings}


def build(image: Path, venv: Path, compression: str) -> None:
    """An OCI archive. Each layer streams straight into it, and gets its header once its digest is known."""
    python = open_environment(Request(target=str(venv))).python
    stdlib = Path(python.stdlib or "")
    interpreter = (venv / "bin/python").resolve()
    base = [stdlib, *interpreter.parent.glob("python*"), *stdlib.parent.glob("libpython*")]
    partial = image.with_suffix(".partial")
    with partial.open("wb") as file:
        layers = [add_layer(file, paths, compression) for paths in (system_libraries(), base, [venv])]
        variables = [f"{name}={os.environ[name]}" for name in ("LD_LIBRARY_PATH", "LD_PRELOAD") if name in os.environ]
        config = {
            "os": "linux",
            "architecture": {"x86_64": "amd64", "aarch64": "arm64"}.get(python.machine, python.machine),
            "config": {"Env": [f"PATH={venv}/bin", *variables]},
            "rootfs": {"type": "layers", "diff_ids": [content for content, _ in layers]},
        }
        manifest = {"schemaVersion": 2, "config": add_json(file, config), "layers": [stored for _, stored in layers]}
        add_json(file, {"schemaVersion": 2, "manifests": [add_json(file, manifest)]}, "index.json")
        add_json(file, {"imageLayoutVersion": "1.0.0"}, "oci-layout")
        file.write(bytes(2 * tarfile.BLOCKSIZE))
    partial.rename(image)


def system_libraries() -> list[Path]:
    """What the loader knows of, with the links that lead to it."""
    listed = subprocess.check_output(["/sbin/ldconfig", "-p"], text=True).splitlines()
    libraries = [Path(line.rpartition(" => ")[2]) for line in listed if " => " in line]
    folders = {library.parent for library in libraries}
    links = {
        part.parent.resolve() / part.name for path in folders for part in (path, *path.parents) if part.is_symlink()
    }
    files = {file for folder in folders for file in folder.resolve().glob("*.so*")}
    return sorted({*links, *files, *(file.resolve() for file in files if file.exists()), *Path("/etc").glob("ld.so.*")})


def add_layer(file: BinaryIO, paths: Sequence[Path], compression: str) -> tuple[str, dict[str, object]]:
    start = file.tell()
    file.write(bytes(tarfile.BLOCKSIZE))
    content, stored = hashlib.sha256(), hashlib.sha256()
    command = ["tar", "-cf", "-", "-C", "/", "--exclude=__pycache__", *(str(path.relative_to("/")) for path in paths)]
    compressor = igzip.IGzipFile("", "wb", fileobj=file) if compression == "gzip" else zstd.ZstdFile(file, "w")
    with subprocess.Popen(command, stdout=subprocess.PIPE) as tar, compressor:
        assert tar.stdout is not None
        for chunk in chunks(Tap(tar.stdout, content.update)):
            compressor.write(chunk)
    if tar.returncode:
        raise RuntimeError("tar could not read every file")
    size = file.tell() - start - tarfile.BLOCKSIZE
    file.write(bytes(-size % tarfile.BLOCKSIZE))
    file.flush()
    with open(file.name, "rb") as written:
        for chunk in chunks(Part(FromOffset(written.fileno(), start + tarfile.BLOCKSIZE), size)):
            stored.update(chunk)
    os.pwrite(file.fileno(), header(f"blobs/sha256/{stored.hexdigest()}", size), start)
    return f"sha256:{content.hexdigest()}", {"digest": f"sha256:{stored.hexdigest()}", "size": size}


def add_json(file: BinaryIO, document: object, name: str | None = None) -> dict[str, object]:
    data = json.dumps(document).encode()
    digest = hashlib.sha256(data).hexdigest()
    file.write(header(name or f"blobs/sha256/{digest}", len(data)) + data + bytes(-len(data) % tarfile.BLOCKSIZE))
    return {"digest": f"sha256:{digest}", "size": len(data)}


def header(name: str, size: int) -> bytes:
    info = tarfile.TarInfo(name)
    info.size = size
    return info.tobuf(tarfile.GNU_FORMAT)


def chunks(stream: Tap | Part) -> Iterator[bytes]:
    return iter(lambda: stream.read(CHUNK_BYTES), b"")


def decompress(image: Path, compression: str) -> float:
    """Seconds for the usual tool to decompress every layer once, writing nothing."""
    start = time.perf_counter()
    with tarfile.open(image) as archive, image.open("rb") as file:
        for member in archive.getmembers()[:3]:
            with subprocess.Popen([compression, "-tq"], stdin=subprocess.PIPE) as tool:
                assert tool.stdin is not None
                tool.stdin.writelines(chunks(Part(FromOffset(file.fileno(), member.offset_data), member.size)))
            if tool.returncode:
                raise RuntimeError(f"{compression} refused a layer")
    return time.perf_counter() - start


@contextlib.contextmanager
def watching_disk() -> Iterator[list[int]]:
    """The bytes, over time, in the nameless files that our child processes hold open."""
    sizes, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.05):
            with contextlib.suppress(OSError, psutil.Error):
                children = psutil.Process().children(recursive=True)
                files = [link.stat() for child in children for link in Path(f"/proc/{child.pid}/fd").iterdir()]
                sizes.append(sum({file.st_ino: file.st_blocks * 512 for file in files if not file.st_nlink}.values()))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


if __name__ == "__main__":
    sys.exit(main())
