"""What reading one archive may cost, and how far it has got."""

from __future__ import annotations

import threading

from depcheck import limits
from depcheck.errors import CannotCheck
from depcheck.progress import Progress, silent


class Damaged(CannotCheck):
    """An archive, or a part of one, is cut or corrupt."""


class Budget:
    """Shared by the threads that read layers. Each method raises once a limit is passed."""

    def __init__(self, progress: Progress = silent) -> None:
        self.total: int | None = None
        self._progress = progress
        self._lock = threading.Lock()
        self._read = self._expanded = self._members = self._names = self._headers = 0
        self._cancelled = False

    def cancel(self) -> None:
        self._cancelled = True

    def read(self, data: bytes) -> None:
        """Count bytes as the archive holds them."""
        with self._lock:
            self._stop_if_cancelled()
            self._read += len(data)
            self._progress(
                "Reading the image", self._read // limits.MEBIBYTE, self.total and self.total // limits.MEBIBYTE
            )

    def expanded(self, data: bytes) -> None:
        """Count bytes as a decompressor gives them."""
        with self._lock:
            self._stop_if_cancelled()
            self._expanded += len(data)
            if self._expanded > limits.IMAGE_EXPANSION_ALLOWANCE + self._read * limits.IMAGE_EXPANSION_RATIO:
                raise CannotCheck(f"it expands to more than {limits.IMAGE_EXPANSION_RATIO} times its size")

    def member(self, name_bytes: int) -> None:
        with self._lock:
            self._members += 1
            self._names += name_bytes
            if self._members > limits.IMAGE_MEMBERS:
                raise CannotCheck(f"it has more than {limits.IMAGE_MEMBERS:,} members")
            if self._names > limits.IMAGE_NAMES_BYTES:
                raise CannotCheck(f"its members' names pass {limits.IMAGE_NAMES_BYTES // limits.MEBIBYTE} MiB")

    def header(self, size: int) -> None:
        """Count an extended header, of which each member may have one or two."""
        with self._lock:
            self._headers += max(size, 128)
            if self._headers > limits.IMAGE_NAMES_BYTES:
                raise CannotCheck(f"its extended headers pass {limits.IMAGE_NAMES_BYTES // limits.MEBIBYTE} MiB")

    def _stop_if_cancelled(self) -> None:
        if self._cancelled:
            raise CannotCheck("reading it was cancelled")
