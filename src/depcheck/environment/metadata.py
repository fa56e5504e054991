"""Read installed metadata: dist-info, egg-info and the EGG-INFO of an egg."""

from __future__ import annotations

import json
import posixpath
import re
from collections import Counter
from collections.abc import Mapping

from packaging.utils import canonicalize_name

from depcheck import limits
from depcheck.environment.declared import Declared, from_requires_txt
from depcheck.environment.distribution import Distribution, EntryPoint, RecordedFile
from depcheck.environment.ownership import guess_owned_paths
from depcheck.environment.record import Record, looks_whole
from depcheck.errors import CannotCheck
from depcheck.trees.base import Tree

_END_OF_HEADERS = re.compile(r"\n\r?\n")
_HEADER = re.compile(
    r"^(name|version|requires-dist|requires-python|provides-extra):(.*(?:\n[ \t].*)*)", re.IGNORECASE | re.MULTILINE
)
_VALID_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]*")
_OBJECT_REFERENCE = re.compile(r"([\w.-]+)\s*(?::\s*([\w.]+)\s*)?(?:\[([^\]]*)\])?")
_SAMPLED_FILES = 2000


def read_distributions(tree: Tree, folder: str) -> tuple[Distribution, ...]:
    """The distributions whose metadata is in one search-path entry. Damage is kept in each one's `flaws`."""
    found = []
    room = limits.METADATA_FOLDER_BYTES
    for name in sorted(tree.listing(folder)):
        if is_metadata(name) and not is_leftover(name):
            metadata = _Metadata(tree, folder, name)
            found.append(metadata.distribution())
            room -= metadata.bytes_read
            if room < 0:
                raise CannotCheck(
                    f"the metadata in {folder} passes {limits.METADATA_FOLDER_BYTES // limits.MEBIBYTE} MiB"
                )
    copies = Counter(distribution.name for distribution in found)
    # Of two records of one project, the one that describes the files on disk goes first.
    return tuple(sorted(found, key=lambda one: (one.name, -_share_on_disk(tree, one) if copies[one.name] > 1 else 0)))


def is_metadata(name: str) -> bool:
    return name.lower().endswith((".dist-info", ".egg-info")) or name == "EGG-INFO"


def is_leftover(name: str) -> bool:
    """pip renames `numpy` to `~umpy` while it uninstalls, and an interruption leaves that behind."""
    return name.startswith(("~", "-", "."))


class _Metadata:
    """One metadata folder, or the single file that distutils wrote in place of one."""

    def __init__(self, tree: Tree, folder: str, name: str) -> None:
        self._tree = tree
        self._folder = folder
        self._path = posixpath.join(folder, name)
        self._is_wheel = name.lower().endswith(".dist-info")
        self._flaws: list[str] = []
        self.bytes_read = 0

    def distribution(self) -> Distribution:
        headers = self._headers()
        name, version = self._identity(headers)
        requires_txt = self._text("requires.txt")
        requirements = self._requirements(headers.get("requires-dist") or from_requires_txt(requires_txt))
        files = self._files()
        return Distribution(
            name=name,
            version=version,
            location=self._folder,
            metadata_path=self._path,
            requirements=requirements,
            extras=tuple(headers.get("provides-extra") or re.findall(r"^\[([^:\]\n]+)", requires_txt, re.MULTILINE)),
            requires_python=next(iter(headers.get("requires-python", ())), None),
            entry_points=self._entry_points(),
            files={} if files is None else files,
            owned_paths=guess_owned_paths(self._tree, self._folder, name, self._path) if files is None else (),
            installer=self._text("INSTALLER").strip().partition("\n")[0] or None,
            editable=self._is_editable(),
            flaws=tuple(self._flaws),
        )

    def _text(self, name: str) -> str:
        return self._read(f"{self._path}/{name}") if name in self._tree.listing(self._path) else ""

    def _read(self, path: str) -> str:
        is_list = path.endswith(("/entry_points.txt", "/requires.txt"))
        try:
            data = self._tree.read(path, limits.METADATA_LIST_BYTES if is_list else limits.METADATA_FILE_BYTES)
        except OSError as problem:
            self._flaws.append(f"its {posixpath.basename(path)} cannot be read: {problem.strerror or problem}")
            return ""
        self.bytes_read += len(data)
        return data.decode("utf-8-sig", "surrogateescape")

    def _requirements(self, lines: list[str]) -> Declared:
        if len(lines) > limits.DECLARED_REQUIREMENTS:
            self._flaws.append(f"only the first {limits.DECLARED_REQUIREMENTS:,} of its requirements were read")
        declared = Declared(lines[: limits.DECLARED_REQUIREMENTS])
        self._flaws += [f"its requirement {line[:200]!r} is not valid" for line in declared.invalid]
        return declared

    def _headers(self) -> dict[str, list[str]]:
        if self._tree.kind(self._path) == "file":
            text = self._read(self._path)
        else:
            text = self._text("METADATA") or self._text("PKG-INFO")
        headers: dict[str, list[str]] = {}
        for key, value in _HEADER.findall(_END_OF_HEADERS.split(text.lstrip(), maxsplit=1)[0]):
            if unfolded := " ".join(value.split()):
                headers.setdefault(key.lower(), []).append(unfolded)
        return headers

    def _identity(self, headers: Mapping[str, list[str]]) -> tuple[str, str]:
        name, version = (headers.get(key, [""])[0] for key in ("name", "version"))
        name = name.replace(" ", "-")  # as setuptools files it
        if not _VALID_NAME.fullmatch(name) or not version:
            self._flaws.append("its metadata gives no name and version, so its requirements may be missing too")
            label = posixpath.basename(self._folder if self._path.endswith("/EGG-INFO") else self._path)
            labelled_name, labelled_version, *_ = [*label.rpartition(".")[0].split("-"), ""]
            name = name if _VALID_NAME.fullmatch(name) else labelled_name or label
            version = version or labelled_version or "unknown"
        return canonicalize_name(name), version

    def _files(self) -> Mapping[str, RecordedFile] | None:
        if "RECORD" in self._tree.listing(self._path):
            if looks_whole(record := self._text("RECORD")):
                return Record(self._folder, record)
            self._flaws.append("its RECORD is damaged, so its files are known only by their names")
        elif not self._is_wheel and (lines := self._text("installed-files.txt").splitlines()):
            paths = (posixpath.normpath(f"{self._path}/{line}") for line in lines if line and not line.endswith("/"))
            return dict.fromkeys(paths, RecordedFile("", None))
        return None

    def _entry_points(self) -> tuple[EntryPoint, ...]:
        found = []
        group = None
        damaged = []
        for line in map(str.strip, self._text("entry_points.txt").splitlines()):
            if not line or line.startswith(("#", ";")):
                continue
            if line.startswith("[") and line.endswith("]"):
                group = line[1:-1].strip()
                continue
            name, _, value = line.partition("=")
            if group is None or not (reference := _OBJECT_REFERENCE.fullmatch(value.strip())):
                damaged.append(line)
                continue
            module, attribute, extras = reference.groups()
            found.append(EntryPoint(group, name.strip(), module, attribute, tuple(_VALID_NAME.findall(extras or ""))))
        if damaged:
            more = f", nor are {len(damaged) - 1} more" if damaged[1:] else ""
            self._flaws.append(f"its entry point {damaged[0][:200]!r} is not valid{more}")
        return tuple(found)

    def _is_editable(self) -> bool:
        try:
            return json.loads(self._text("direct_url.json"))["dir_info"]["editable"] is True
        except (ValueError, LookupError, TypeError, RecursionError):
            return False


def _share_on_disk(tree: Tree, distribution: Distribution) -> float:
    """How much of its recorded code is there at the recorded size."""
    code = [path for path in distribution.files if path.endswith((".py", ".so"))][:_SAMPLED_FILES]
    if not code:
        return 0 if distribution.flaws else 0.5
    sizes = ((tree.info(path), distribution.files[path].size) for path in code)
    return sum(info is not None and size in (None, info.size) for info, size in sizes) / len(code)
