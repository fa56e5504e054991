"""Text files as people save them: requirements, config, baselines and launch scripts."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import replace

from depcheck.errors import CannotCheck
from depcheck.limits import METADATA_FILE_BYTES
from depcheck.request import Request

STANDARD_INPUT = "<stdin>"

# A short file fits dozens of encodings, so the choice is among those that our users' editors write.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("gb18030", "cp1252", "iso8859-1"),
)
# ASCII is the same in every 8-bit encoding, and would drown a file's few Chinese or accented words.
# So the sample keeps only the three characters on each side of any other byte.
_FAR_ASCII = re.compile(rb"(?:\A|(?<=[\x01-\x7f]{3}))[\x01-\x7f]+(?=[\x01-\x7f]{3}|\Z)")


class _Piped(str):
    """The name of a pipe, with the bytes that came through it."""

    data: bytes


def with_pipes_read(request: Request) -> Request:
    """A pipe can be read only once, and `fix` and `--with` go back to their files. `-` is standard input."""
    if [request.target, *request.requirements, request.launch_file].count("-") > 1:
        raise CannotCheck("standard input can stand for only one file")
    return replace(
        request,
        requirements=tuple(map(_read_if_pipe, request.requirements)),
        launch_file=request.launch_file and _read_if_pipe(request.launch_file),
    )


def _read_if_pipe(name: str) -> str:
    if name == "-":
        piped = _Piped(STANDARD_INPUT)
        try:
            piped.data = _within_limit(sys.stdin.buffer.read(METADATA_FILE_BYTES + 1), piped)
        except (OSError, AttributeError):  # sys.stdin is None when it is closed
            raise CannotCheck("cannot read standard input") from None
        return piped
    if os.path.isfile(name) or os.path.isdir(name) or not os.path.exists(name):
        return name
    piped = _Piped(name)
    piped.data = read_bytes(name)
    return piped


def can_be_read_again(name: str) -> bool:
    return isinstance(name, _Piped) or os.path.isfile(name)


def decode_text(data: bytes, name: str) -> str:
    """The text of a file, with "\\n" line ends and without the invisible characters that editors and web pages add."""
    text = decode_as_saved(data, name).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return re.sub("[\ufeff\u200b\u2060]", "", re.sub("[\u00a0\u202f\u3000]", " ", text))


def decode_as_saved(data: bytes, name: str) -> str:
    """With its own line ends and invisible characters, for a file that another program reads as it is."""
    import chardet  # only some scans read such a file

    sample = _FAR_ASCII.sub(b"", data.removesuffix(b"\x1a"))
    encoding = chardet.detect(sample, max_bytes=METADATA_FILE_BYTES, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise CannotCheck(f"{name} is not a text file: it holds null bytes or control characters")
    try:
        # A code page is only a guess, so a byte that does not fit it is no sign of damage.
        text = data.decode(encoding, "strict" if encoding.upper().startswith("UTF") else "replace")
    except UnicodeDecodeError as problem:
        raise CannotCheck(f"{name} starts as {encoding.upper()}, but is damaged at byte {problem.start}") from problem
    if "\0" in text:
        raise CannotCheck(f"{name} is not a text file: it holds null bytes")
    return text.removesuffix("\x1a")


def read_text(path: str | os.PathLike[str]) -> str:
    """The decoded text of a file that the user named. It may be a pipe, as `<(pip freeze)` is."""
    return decode_text(read_bytes(path), os.fspath(path))


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    if isinstance(path, _Piped):
        return path.data
    name = os.fspath(path)
    try:
        with open(name, "rb") as file:
            data = file.read(METADATA_FILE_BYTES + 1)
    except OSError as problem:
        raise CannotCheck(f"cannot read {name}: {problem.strerror}") from problem
    return _within_limit(data, name)


def _within_limit(data: bytes, name: str) -> bytes:
    if len(data) > METADATA_FILE_BYTES:
        raise CannotCheck(f"{name} is larger than the limit of {METADATA_FILE_BYTES:,} bytes")
    return data
