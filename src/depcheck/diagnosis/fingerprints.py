"""Which releases of a distribution have a traceback's lines."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from depcheck import limits
from depcheck.diagnosis.history import Shelf
from depcheck.diagnosis.stack import bare, is_same_line, spellings
from depcheck.index.parallel import in_parallel
from depcheck.index.releases import Release
from depcheck.index.remote_file import Unavailable
from depcheck.logs.model import Frame
from depcheck.repair.versions import readable

_SAMPLES = 12
_STEP = 4  # releases that are read at once on each side of a fit
_FRAMES = 6  # the innermost; each may cost a request for each release


class _Distance(NamedTuple):
    """From a release to the traceback. Code drifts, so releases near the right one have its lines nearly in place."""

    lost: int  # frames whose text is nowhere in their file
    lines: int  # how far the others have moved

    @property
    def fits(self) -> bool:
        return not self.lost and not self.lines


def fitting_releases(shelf: Shelf, name: str, frames: Sequence[Frame]) -> list[Release]:
    """Oldest first. Samples all through the history, then reads outwards from the nearest, within a bound."""
    releases = shelf.releases(name)
    frames = list(dict.fromkeys(frame for frame in frames if frame.text))[-_FRAMES:]
    paths = sorted({file for frame in frames for file in spellings(frame.path)})
    distances: dict[int, _Distance] = {}

    def measure(place: int) -> _Distance:
        try:
            return _distance(frames, shelf.catalogue.files(readable(releases[place]), paths))
        except Unavailable:
            return _Distance(len(frames), 0)

    # Recent releases are the likelier ones, so the samples lie closer together there.
    last = len(releases) - 1
    batch = sorted({last - round(last * (step / (_SAMPLES - 1)) ** 2) for step in range(_SAMPLES)})
    while frames and releases and batch and len(distances) < limits.FINGERPRINT_RELEASES:
        measured = in_parallel(measure, batch, f"Comparing the frames with {name}", shelf.progress)
        distances.update(zip(batch, measured, strict=True))
        batch = _next_batch(distances, len(releases), len(frames))
    return [releases[place] for place in sorted(distances) if distances[place].fits]


def _next_batch(distances: Mapping[int, _Distance], count: int, frames: int) -> list[int]:
    unread = [place for place in range(count) if place not in distances]
    if fitting := [place for place, distance in distances.items() if distance.fits]:
        near = (place for place in unread if any(abs(place - one) <= _STEP for one in fitting))
        return sorted(near, reverse=True)[:_SAMPLES]
    if all(distance.lost == frames for distance in distances.values()):
        return []  # another project has the name, or the code is a fork's
    # Halve the gaps beside the nearest releases first. Once those are read whole, the next nearest get their turn.
    read, batch = sorted(distances), list[int]()
    for place in sorted(read, key=lambda place: (distances[place], -place)):
        at = read.index(place)
        beside = read[max(at - 1, 0) : at + 2]
        batch += [middle for other in beside if (middle := (place + other) // 2) in unread and middle not in batch]
        if len(batch) >= _STEP:
            break
    return batch


def _distance(frames: Sequence[Frame], files: Mapping[str, bytes]) -> _Distance:
    lost = moved = 0
    for frame in frames:
        source = next((files[file] for file in spellings(frame.path) if file in files), b"")
        if is_same_line(frame, source) and _has_function(frame, source):
            continue
        wanted, lines = bare(frame.text), source.decode(errors="replace").split("\n")
        gaps = [abs(number - frame.line) for number, line in enumerate(lines, 1) if bare(line) == wanted]
        lost, moved = (lost, moved + max(min(gaps), 1)) if gaps else (lost + 1, moved)
    return _Distance(lost, moved)


def _has_function(frame: Frame, source: bytes) -> bool:
    name = frame.function.strip("_")
    return not name.isidentifier() or any(name.encode() in line for line in source.splitlines()[: frame.line])
