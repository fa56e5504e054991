"""What conda and dpkg know of Python packages: their files, and which needs which."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from packaging.utils import canonicalize_name

from depcheck.environment.declared import Declared
from depcheck.environment.distribution import Distribution, RecordedFile
from depcheck.environment.metadata import is_metadata
from depcheck.environment.model import Environment
from depcheck.model import Unchecked
from depcheck.trees.base import Tree

_DPKG = "/var/lib/dpkg"
_PACKAGE_NAME = re.compile(r"[A-Za-z0-9_][\w.+-]*")


@dataclass(frozen=True)
class SystemPackage:
    installer: str
    name: str
    version: str
    record_path: str
    site_folder: str
    files: tuple[str, ...]  # those in the site folder
    depends: tuple[str, ...]  # the names of other packages of its installer

    @property
    def metadata_paths(self) -> set[str]:
        start = len(self.site_folder) + 1
        tops = {path[start:].partition("/")[0] for path in self.files}
        return {f"{self.site_folder}/{top}" for top in tops if is_metadata(top) or top.endswith(".egg")}


def with_system_packages(environment: Environment) -> Environment:
    """Fill in what these installers leave out of the Python metadata. Without it, each package would be a root."""
    tree = environment.tree
    unchecked: list[Unchecked] = []
    packages = [
        package
        for site in environment.site_folders
        for package in (*_conda_packages(tree, site, unchecked), *_debian_packages(tree, site))
    ]
    if not packages and not unchecked:
        return environment
    unlabelled = [_as_distribution(package) for package in packages if _is_unlabelled(environment, package)]
    package_of = {path: package for package in packages for path in (package.record_path, *package.metadata_paths)}
    distributions = [*environment.distributions, *unlabelled]
    projects: dict[str, list[str]] = {}
    for one in distributions:
        if package := package_of.get(one.metadata_path):
            projects.setdefault(package.name, []).append(one.name)
    completed: dict[tuple[str, str], Distribution] = {}
    for one in distributions:
        # pip may have put the same version over conda's since.
        if (package := package_of.get(one.metadata_path)) and not (one.files and one.installer in ("pip", "uv")):
            needed = [project for name in package.depends for project in projects.get(name, ())]
            # Debian ships both a dist-info and an egg-info for some projects. They are one install.
            completed.setdefault((package.record_path, one.name), _completed(one, package, needed))
        else:
            completed[one.metadata_path, one.name] = one
    return replace(environment, distributions=tuple(completed.values()), unchecked=(*environment.unchecked, *unchecked))


def _completed(distribution: Distribution, package: SystemPackage, needed: Sequence[str]) -> Distribution:
    lines = distribution.requirements.lines if isinstance(distribution.requirements, Declared) else ()
    declared = {canonicalize_name(name[0]) for line in lines if ";" not in line and (name := _PACKAGE_NAME.match(line))}
    added = [name for name in dict.fromkeys(needed) if name not in declared and name != distribution.name]
    completed = replace(distribution, installer=package.installer, requirements=Declared([*lines, *added]))
    if len(package.metadata_paths) > 1 and (distribution.files or distribution.owned_paths):
        return completed  # its files are those of several projects
    # The RECORD dates from the build. conda and Debian then strip, patch, move and split what it lists.
    return replace(completed, files=dict.fromkeys(package.files, RecordedFile("", None)), owned_paths=())


def _is_unlabelled(environment: Environment, package: SystemPackage) -> bool:
    """conda has modules with no Python metadata. A record whose modules pip has replaced is stale."""
    if package.installer != "conda" or package.metadata_paths or environment.distribution(package.name):
        return False
    code = [path for path in package.files if path.endswith((".py", ".so"))]
    return bool(code) and environment.tree.kind(code[0]) == "file" and not environment.owners(code[0])


def _as_distribution(package: SystemPackage) -> Distribution:
    return Distribution(
        name=canonicalize_name(package.name),
        version=package.version,
        location=package.site_folder,
        metadata_path=package.record_path,
    )


@dataclass(frozen=True)
class _CondaRecord:
    name: str
    version: str
    files: tuple[str, ...] = ()
    depends: tuple[str, ...] = ()


def _conda_packages(tree: Tree, site: str, unchecked: list[Unchecked]) -> Iterator[SystemPackage]:
    prefix = posixpath.normpath(f"{site}/../../..")
    folder = posixpath.join(prefix, "conda-meta")
    names = sorted(name for name in tree.listing(folder) if name.endswith(".json"))
    if not names:
        return
    import msgspec  # it skips the fields that we do not name, which are nine tenths of a record

    inside = posixpath.relpath(site, prefix) + "/"
    for name in names:
        path = f"{folder}/{name}"
        try:
            record = msgspec.json.decode(tree.read(path), type=_CondaRecord)
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as problem:
            unchecked.append(Unchecked(path, f"conda's record cannot be read: {problem}"))
            continue
        if files := tuple(f"{site}/{file[len(inside) :]}" for file in record.files if file.startswith(inside)):
            depends = tuple(found[0] for line in record.depends if (found := _PACKAGE_NAME.match(line)))
            yield SystemPackage("conda", record.name, record.version, path, site, files, depends)


def _debian_packages(tree: Tree, site: str) -> Iterator[SystemPackage]:
    if site != "/usr/lib/python3/dist-packages":
        return
    lists = tree.listing(f"{_DPKG}/info")
    for paragraph in tree.text(f"{_DPKG}/status").split("\n\n"):
        if "python" not in paragraph:
            continue
        fields = dict(re.findall(r"^(Package|Architecture|Version|Depends): (.*)", paragraph, re.MULTILINE))
        name = fields.get("Package", "")
        listed = {f"{name}.list", f"{name}:{fields.get('Architecture')}.list"} & lists.keys()
        if not listed:
            continue
        path = f"{_DPKG}/info/{min(listed)}"
        paths = [line for line in tree.text(path).splitlines() if line.startswith(site + "/")]
        folders = set(map(posixpath.dirname, paths))
        if files := tuple(file for file in paths if file not in folders):
            choices = (clause for clause in fields.get("Depends", "").split(",") if "|" not in clause)
            depends = tuple(found[0] for clause in choices if (found := _PACKAGE_NAME.match(clause.strip())))
            yield SystemPackage("debian", name, fields.get("Version", ""), path, site, files, depends)
