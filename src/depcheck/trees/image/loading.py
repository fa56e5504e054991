"""From an archive, a layout or standard input to a tree."""

from __future__ import annotations

import errno
import os
import stat
import sys
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

from depcheck.errors import CannotCheck
from depcheck.progress import Progress
from depcheck.trees.image.archive import Archive, FolderArchive, read_tar
from depcheck.trees.image.budget import Budget, Damaged
from depcheck.trees.image.layer import Layer, LayerReader, Selector
from depcheck.trees.image.manifests import Image, list_images
from depcheck.trees.image.spool import Spool
from depcheck.trees.image.tree import ImageTree

_MOST_THREADS = 4  # each may hold a library in memory or on disk


def load_image(
    path: str, choose: Callable[[Sequence[Image]], Image], select: Selector, progress: Progress, jobs: int | None = None
) -> tuple[ImageTree, Image | None]:
    """`path` is "-" for standard input. A flat tar file of a file system has no `Image`."""
    try:
        with ExitStack() as on_failure, ExitStack() as sources:
            reader = LayerReader(Spool(), select, Budget(progress))
            tree = ImageTree(reader.spool)
            on_failure.callback(tree.close)
            found = _open(path, reader, sources)
            image = None
            if isinstance(found, Layer):
                tree.apply(found)
            else:
                image = choose(list_images(found))
                _apply_layers(tree, found, image, reader.budget, jobs or os.cpu_count() or 1)
            on_failure.pop_all()
            return tree, image
    except OSError as problem:
        is_full = problem.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = f" in {tempfile.gettempdir()}; set TMPDIR to a folder with more room" if is_full else ""
        raise CannotCheck(f"{problem.strerror or problem}{advice}") from problem


def _open(path: str, reader: LayerReader, sources: ExitStack) -> Archive | Layer:
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise CannotCheck("nothing is piped to it; try `docker save IMAGE | depcheck scan -`")
        return read_tar(sys.stdin.buffer, reader)
    if os.path.isdir(path):
        return FolderArchive(path, reader)
    # A FIFO opened in the usual way waits for a writer, who may never come. This one reads as empty.
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    file = sources.enter_context(os.fdopen(descriptor, "rb"))
    mode = os.fstat(descriptor).st_mode
    if not (stat.S_ISREG(mode) or stat.S_ISFIFO(mode)):
        raise CannotCheck("it is no file or folder")
    os.set_blocking(descriptor, True)
    return read_tar(file, reader)


def _apply_layers(tree: ImageTree, archive: Archive, image: Image, budget: Budget, jobs: int) -> None:
    sizes = {source.blob: archive.size(source.blob) for source in image.layers}
    if absent := [blob for blob, size in sizes.items() if size is None]:
        raise Damaged(f"it lacks the layer {absent[0]}")
    budget.total = sum(filter(None, sizes.values()))
    # Decompression, hashing and copying all release the GIL.
    pool = ThreadPoolExecutor(min(jobs, _MOST_THREADS))
    try:
        reading = {blob: pool.submit(archive.layer, blob) for blob in sizes}
        applied = set()
        for number, source in enumerate(image.layers, 1):
            try:
                layer = reading[source.blob].result()
            except Damaged as problem:
                raise Damaged(f"layer {number} is damaged: {problem}") from problem
            expected = source.stored_digest or (None if layer.was_compressed else source.content_digest)
            if expected and expected.startswith("sha256:") and layer.digest != expected:
                raise Damaged(f"layer {number} is corrupt: it does not match its digest")
            if source.blob in applied:
                for change in layer.changes:
                    budget.member(len(change.name))
            applied.add(source.blob)
            tree.apply(layer)
    finally:
        budget.cancel()
        pool.shutdown(cancel_futures=True)
