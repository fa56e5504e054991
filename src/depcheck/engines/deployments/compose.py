"""The services of a compose file."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from depcheck.engines.containers import Container, Gpus
from depcheck.engines.deployments.documents import Node
from depcheck.engines.deployments.interpolation import Interpolator, read_variables, split_command
from depcheck.engines.deployments.workload import Workload, unquoted
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.engines.shell.script import Argument
from depcheck.errors import CannotCheck
from depcheck.model import Unchecked
from depcheck.settings.text import read_text

_DEFAULT_NAME = re.compile(r"((?:docker-)?compose)\.ya?ml")
_MERGE_FIRST = "pipe the output of `docker compose config` to --launch-file -"


def workloads(document: Node, folder: str) -> Iterator[Workload]:
    """`folder` is the compose file's own."""
    variables = {**_variables_in(os.path.join(folder, ".env"), os.environ), **os.environ}
    for name, service in document["services"].mapping.items():
        yield _Reader(document, _layers(document, service), folder, Interpolator(variables)).workload(name)


def other_files(document: Node, folder: str) -> Iterator[Unchecked]:
    """Those that Compose would merge into this one."""
    file = document.file
    if document["include"] or any(each["extends.file"] for each in document["services"].mapping.values()):
        yield Unchecked(file, f"the files that it includes or extends were not read; {_MERGE_FIRST}", True, "launch")
    if default := _DEFAULT_NAME.fullmatch(os.path.basename(file)):
        for override in (f"{default[1]}.override.{ending}" for ending in ("yaml", "yml")):
            if os.path.isfile(os.path.join(folder, override)):
                yield Unchecked(file, f"{override} was not merged into it; {_MERGE_FIRST}", True, "launch")


def _variables_in(path: str, outer: Mapping[str, str]) -> dict[str, str]:
    return read_variables(read_text(path), outer) if UNKNOWN not in path and os.path.isfile(path) else {}


def _layers(document: Node, service: Node) -> list[Node]:
    """The services that it extends, and then itself."""
    layers, services = [service], document["services"].mapping
    while not layers[0]["extends.file"]:
        base = services.get(layers[0]["extends"].text or layers[0]["extends.service"].text)
        if base is None or base in layers:
            break
        layers.insert(0, base)
    return layers


@dataclass
class _Reader:
    document: Node
    layers: list[Node]
    folder: str
    expand: Interpolator

    def workload(self, name: str) -> Workload:
        entrypoint, command = self._last("entrypoint"), self._last("command")
        variables, nodes = self._variables()
        mounts, files = self._mounts()
        container = Container(
            image=self.expand(self._last("image").text),
            arguments=(*self._words(entrypoint), *self._words(command)),
            entrypoint=() if entrypoint else None,
            variables=variables,
            mounts=mounts,
            folder=self.expand(self._last("working_dir").text) or None,
            gpus=self._gpus(),
        )
        return Workload(
            name=name,
            container=container,
            node=self.layers[-1],
            words=(entrypoint, command),
            variable_nodes=nodes,
            files=files,
            substituted=self.expand.used,
            slips=unquoted([*entrypoint.items, *command.items]),
        )

    def _last(self, key: str) -> Node:
        return next((layer[key] for layer in reversed(self.layers) if layer[key].node), self.layers[-1][key])

    def _all(self, key: str) -> list[Node]:
        return [item for layer in self.layers for item in layer[key].items or [layer[key]] if item.text or item.mapping]

    def _path(self, node: Node) -> str:
        path = self.expand(node.text)
        return path if UNKNOWN in path else os.path.normpath(os.path.join(self.folder, os.path.expanduser(path)))

    def _words(self, node: Node) -> list[Argument]:
        for odd in (each for each in node.items or [node] if each.mapping):
            raise CannotCheck(f"{odd.file}, line {odd.line}: a service's command must be a string or a list of strings")
        if not node.is_scalar:
            return [each.argument(self.expand(each.text)) for each in node.items]
        try:
            return [node.argument(word)._replace(shape="words") for word in split_command(self.expand(node.text))]
        except ValueError as problem:
            raise CannotCheck(
                f"{node.file}, line {node.line}: Compose refuses the unpaired or unquoted {problem}"
            ) from None

    def _variables(self) -> tuple[dict[str, str], dict[str, Node]]:
        variables: dict[str, str] = {}
        nodes: dict[str, Node] = {}
        for file in self._all("env_file"):
            found = _variables_in(self._path(file["path"] or file), {**variables, **self.expand.variables})
            variables, nodes = variables | found, nodes | dict.fromkeys(found, file)
        for layer in self.layers:
            given = [
                (key, self.expand(each.text) if each else None, each)
                for key, each in layer["environment"].mapping.items()
            ]
            for each in layer["environment"].items:
                key, sign, text = self.expand(each.text).partition("=")
                given.append((key, text if sign else None, each))
            for key, value, each in given:
                variables[key], nodes[key] = self.expand.variables.get(key, UNKNOWN) if value is None else value, each
        return variables, nodes

    def _mounts(self) -> tuple[tuple[tuple[str, str], ...], dict[str, Node]]:
        mounts: dict[str, str] = {}
        files: dict[str, Node] = {}
        for volume in self._all("volumes"):
            source, target = self.expand(volume["source"].text), self.expand(volume["target"].text)
            if volume.is_scalar:
                source, target, *_ = [*self.expand(volume.text).split(":"), ""]
            is_folder = UNKNOWN not in source and (source[:1] in (".", "/", "~") or volume["type"].text == "bind")
            outside = os.path.normpath(os.path.join(self.folder, os.path.expanduser(source))) if is_folder else UNKNOWN
            mounts[target] = outside
        for config in self._all("configs"):
            name = (config["source"] or config).text
            held, target = self.document["configs"].mapping.get(name), config["target"].text or f"/{name}"
            mounts[target] = self._path(held["file"]) if held and held["file"] else UNKNOWN
            if held and held["content"]:
                files[target] = held["content"].with_text(self.expand(held["content"].text))
        return tuple(mount for mount in mounts.items() if mount[0]), files

    def _gpus(self) -> Gpus | None:
        if self._last("gpus").text:  # `gpus: all`, which adds to any reservation
            return None
        reserved = self._last("deploy.resources.reservations.devices").items
        asked = [each for each in reserved if "gpu" in (kind.text for kind in each["capabilities"].items)]
        asked += self._last("gpus").items
        counts = [str(len(each["device_ids"].items) or self.expand(each["count"].text)) for each in asked]
        named = [self.expand(name.text) for each in asked for name in each["device_ids"].items]
        if not asked or not all(re.fullmatch(r"[1-9][0-9]{0,5}", count) for count in counts):
            return None
        if not all(re.fullmatch(r"\d+|GPU-[\w-]+", name) for name in named):
            return None
        is_privileged = self._last("privileged").text.lower() == "true"
        doubt = "a privileged container may see every GPU of its machine" if is_privileged else None
        return Gpus(sum(map(int, counts)), asked[0].file, asked[0].line, doubt)
