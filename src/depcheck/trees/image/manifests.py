"""The images that an archive holds, from Docker's manifest.json and from OCI's index.json."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TypeVar

import msgspec

from depcheck import limits
from depcheck.trees.image.archive import Archive
from depcheck.trees.image.budget import Damaged

_NAME_ANNOTATIONS = ("io.containerd.image.name", "org.opencontainers.image.ref.name")
_SHA256_IN_NAME = re.compile(r"(?:blobs/sha256/|sha256:)?([0-9a-f]{64})(?:\.json|\.tar\.\w+)?")

Document = TypeVar("Document")


class Settings(msgspec.Struct, frozen=True, rename="pascal"):
    """How a container of the image starts."""

    env: tuple[str, ...] | None = None
    entrypoint: tuple[str, ...] | None = None
    cmd: tuple[str, ...] | None = None
    working_dir: str | None = None
    user: str | None = None


@dataclass(frozen=True)
class LayerSource:
    blob: str  # its name in the archive
    content_digest: str  # of the tar file, uncompressed: what `docker inspect` lists
    step: str | None  # the build step, as the image's history has it

    @property
    def stored_digest(self) -> str | None:
        return _digest_in(self.blob)


@dataclass(frozen=True)
class Image:
    names: tuple[str, ...]
    platform: str  # "linux/amd64"
    settings: Settings
    layers: tuple[LayerSource, ...]


class _Step(msgspec.Struct):
    created_by: str | None = None
    empty_layer: bool | None = None


class _RootFileSystem(msgspec.Struct):
    diff_ids: tuple[str, ...] | None = None


class _Config(msgspec.Struct):
    os: str | None = None
    architecture: str | None = None
    config: Settings | None = None
    rootfs: _RootFileSystem | None = None
    history: tuple[_Step, ...] | None = None


class _Descriptor(msgspec.Struct):
    digest: str
    annotations: dict[str, str] | None = None

    @property
    def blob(self) -> str:
        return "blobs/" + self.digest.replace(":", "/", 1)


class _IndexOrManifest(msgspec.Struct):
    manifests: tuple[_Descriptor, ...] | None = None
    config: _Descriptor | None = None
    layers: tuple[_Descriptor, ...] | None = None


class _DockerEntry(msgspec.Struct, rename="pascal"):
    config: str
    layers: tuple[str, ...] | None = None
    repo_tags: tuple[str, ...] | None = None


def list_images(archive: Archive) -> list[Image]:
    """Recent Dockers write both lists. They differ where the index has more platforms."""
    catalogue = _Catalogue(archive)
    images: dict[str, Image] = {}
    for config, image in (*catalogue.docker_images(), *catalogue.oci_images("index.json", ())):
        first = images.setdefault(config, image)
        images[config] = replace(first, names=tuple(dict.fromkeys(first.names + image.names)))
    if not images:
        raise Damaged("it has no manifest of an image; it may be cut short")
    return list(images.values())


class _Catalogue:
    def __init__(self, archive: Archive) -> None:
        self._archive = archive
        self._documents = 0
        self._bytes = 0

    def docker_images(self) -> Iterator[tuple[str, Image]]:
        if self._archive.size("manifest.json") is not None:
            for entry in self._decode("manifest.json", list[_DockerEntry]):
                yield from self._image(entry.config, entry.layers or (), entry.repo_tags or ())

    def oci_images(self, blob: str, names: tuple[str, ...], depth: int = 0) -> Iterator[tuple[str, Image]]:
        if self._archive.size(blob) is None:  # an index also lists the platforms that were never pulled
            return
        if depth > limits.LINK_DEPTH:
            raise Damaged("its indexes nest without end")
        document = self._decode(blob, _IndexOrManifest)
        for child in document.manifests or ():
            own = tuple(name for key in _NAME_ANNOTATIONS if (name := (child.annotations or {}).get(key)))
            yield from self.oci_images(child.blob, names + own, depth + 1)
        if document.config:
            yield from self._image(document.config.blob, tuple(layer.blob for layer in document.layers or ()), names)

    def _image(self, config_blob: str, blobs: tuple[str, ...], names: tuple[str, ...]) -> Iterator[tuple[str, Image]]:
        config = self._decode(config_blob, _Config)
        if config.rootfs is None or config.os == "unknown":  # a signature, an attestation or another artifact
            return
        if len(blobs) > limits.IMAGE_LAYERS:
            raise Damaged(f"it has more than {limits.IMAGE_LAYERS:,} layers")
        digests = config.rootfs.diff_ids or ()
        if len(digests) != len(blobs):
            raise Damaged(f"its manifest lists {len(blobs)} layers, and its config {len(digests)}")
        steps = [step.created_by for step in config.history or () if not step.empty_layer]
        layers = tuple(map(LayerSource, blobs, digests, steps if len(steps) == len(blobs) else [None] * len(blobs)))
        image = Image(names, f"{config.os or 'linux'}/{config.architecture}", config.config or Settings(), layers)
        yield _digest_in(config_blob) or config_blob, image

    def _decode(self, blob: str, shape: type[Document]) -> Document:
        data = self._archive.document(blob)
        self._documents += 1
        self._bytes += len(data)
        if self._documents > limits.IMAGE_MANIFESTS or self._bytes > 4 * limits.IMAGE_MANIFEST_BYTES:
            raise Damaged("it has more manifests than depcheck reads")
        if _digest_in(blob) not in (None, "sha256:" + hashlib.sha256(data).hexdigest()):
            raise Damaged(f"{blob} is corrupt: it does not match its digest")
        try:
            return msgspec.json.decode(data, type=shape)
        except (msgspec.DecodeError, ValueError, RecursionError) as problem:
            raise Damaged(f"{blob} is not valid: {problem}") from problem


def _digest_in(blob: str) -> str | None:
    found = _SHA256_IN_NAME.fullmatch(blob)
    return f"sha256:{found[1]}" if found else None
