"""The GPUs that a library's CUDA kernels were built for.

The section `.nv_fatbin` holds one container for each compiled source file. A container has one image for each
architecture: machine code (a cubin), or PTX for the driver to compile. Only headers are read. NVIDIA does not document
them, so `python -m benchmarks.device_code` compares this reader with `cuobjdump`.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterator
from typing import Literal

import msgspec

from depcheck import limits
from depcheck.facts.elf_headers import sections_named
from depcheck.facts.elf_reader import MalformedBinary, Reader

_CONTAINER = struct.Struct("<I2xHQ")  # magic, header size, size of the rest
# Kind, header size, payload size, minor and major version, architecture, flags, size when expanded.
_IMAGE = struct.Struct("<H2xIQ8xHHI8xQ8xQ")
_MAGIC = 0xBA55ED50
_PTX, _CUBIN = 1, 2
_ONLY_THIS_GPU, _ONLY_THIS_FAMILY = 1 << 20, 1 << 21
_ALIGNMENT = 8
# With CUDA 13, a cubin with no kernel has up to 2,248 bytes, and one with an empty kernel has 2,984 or more.
_SMALLEST_KERNEL_BYTES = 2500


class Image(msgspec.Struct, frozen=True, array_like=True, order=True):
    architecture: int  # 90 for sm_90
    suffix: Literal["", "a", "f"]  # "a" runs on that very architecture, and "f" within its family
    is_ptx: bool
    version: tuple[int, int]  # of the PTX language, or of the cubin's format

    def __str__(self) -> str:
        return f"sm_{self.architecture}{self.suffix}"


class Containers(msgspec.Struct, frozen=True, array_like=True):
    """Those of one library that have the same images."""

    images: tuple[Image, ...]
    has_kernels: bool  # nvcc's link step adds one with none, for its default architecture
    count: int


def device_code(reader: Reader) -> list[Containers]:
    """Raises MalformedBinary."""
    budget = iter(range(limits.GPU_IMAGES))
    sections = sections_named(reader, b".nv_fatbin")
    found = Counter(each for start, size in sections for each in _containers(reader, start, start + size, budget))
    return [Containers(images, has_kernels, count) for (images, has_kernels), count in found.items()]


def _containers(
    reader: Reader, offset: int, end: int, budget: Iterator[int]
) -> Iterator[tuple[tuple[Image, ...], bool]]:
    while offset + _CONTAINER.size <= end:
        magic, header_size, size = _header(reader, _CONTAINER, offset, budget)
        if magic == 0:
            offset += _ALIGNMENT
            continue
        start, offset = offset + header_size, offset + header_size + size
        if magic != _MAGIC or header_size < _CONTAINER.size or offset > end:
            raise MalformedBinary("its GPU code is in a format that is not known")
        if images := list(_images(reader, start, offset, budget)):
            cubins = [size for image, size in images if not image.is_ptx]
            yield tuple(sorted(image for image, _ in images)), not cubins or max(cubins) >= _SMALLEST_KERNEL_BYTES


def _images(reader: Reader, offset: int, end: int, budget: Iterator[int]) -> Iterator[tuple[Image, int]]:
    """Each with its size."""
    while offset < end:
        kind, header_size, size, minor, major, architecture, flags, expanded = _header(reader, _IMAGE, offset, budget)
        offset += header_size + size
        if header_size < _IMAGE.size or offset > end:
            raise MalformedBinary("its GPU code is in a format that is not known")
        if kind in (_PTX, _CUBIN):
            suffix: Literal["", "a", "f"] = "a" if flags & _ONLY_THIS_GPU else "f" if flags & _ONLY_THIS_FAMILY else ""
            yield Image(architecture, suffix, kind == _PTX, (major, minor)), expanded or size


def _header(reader: Reader, layout: struct.Struct, offset: int, budget: Iterator[int]) -> tuple[int, ...]:
    if next(budget, None) is None:
        raise MalformedBinary(f"its GPU code has more than {limits.GPU_IMAGES:,} parts")
    return layout.unpack(reader.at(offset, layout.size))
