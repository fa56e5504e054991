"""The containers in Kubernetes manifests, whichever resource holds them."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import yaml

from depcheck import limits
from depcheck.engines.containers import Container, Gpus
from depcheck.engines.deployments.documents import Node
from depcheck.engines.deployments.workload import Workload, unquoted
from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.engines.shell.slips import Slip
from depcheck.errors import CannotCheck

# Any other resource has an operator, which may add variables, GPUs and nodes.
_BUILT_IN = ("Pod", "Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "ReplicationController", "Job", "CronJob")
_GPU_RESOURCES = ("nvidia.com/gpu", "amd.com/gpu")
_REFERENCE = re.compile(r"\$\$|\$\(([\w.-]+)\)")
_SET_BY_THE_CLUSTER = re.compile(r"JOB_COMPLETION_INDEX|\w+_SERVICE_(HOST|PORT\w*)|\w+_PORT_\d+_\w+")
_OPERATOR_TEMPLATE = re.compile(r"\{\{ ?\.[\w. ]+\}\}")

ConfigMaps = Mapping[tuple[str, str], Mapping[str, Node]]  # by namespace and name


def workloads(documents: list[Node]) -> Iterator[Workload]:
    resources = [item for each in documents for item in (each["items"].items or [each]) if item["kind"]]
    config_maps = {
        (each["metadata.namespace"].text, each["metadata.name"].text): each["data"].mapping
        for each in resources
        if each["kind"].text == "ConfigMap"
    }
    for resource in resources:
        for pod, container in _containers(resource):
            yield _Reader(resource, pod, container, config_maps).workload()


def _containers(resource: Node) -> Iterator[tuple[Node, Node]]:
    """Each container, and what holds it. Some operators have a single one, under a key of their own."""
    for holder in resource.walk():
        for key, value in holder.mapping.items():
            if key in ("containers", "initContainers"):
                yield from ((holder, each) for each in value.items)
            elif value["image"].is_scalar and (value["command"].items or value["args"].items):
                yield holder, value


def _listed(words: Node) -> list[Node]:
    """An item with `: ` in it is a mapping to YAML, unless it is quoted."""
    for odd in [words] if words and not isinstance(words.node, yaml.SequenceNode) else words.items:
        if odd is words or not odd.is_scalar:
            raise CannotCheck(f"{odd.file}, line {odd.line}: a container's command and args must be lists of strings")
    return words.items


@dataclass
class _Reader:
    resource: Node
    pod: Node
    container: Node
    config_maps: ConfigMaps
    variables: dict[str, str] = field(default_factory=dict)
    variable_nodes: dict[str, Node] = field(default_factory=dict)
    may_have_more: bool = False  # variables, from a source that is not in the stream
    size: int = 0

    @property
    def is_built_in(self) -> bool:
        return self.resource["kind"].text in _BUILT_IN

    def workload(self) -> Workload:
        container = self.container
        self.may_have_more = not self.is_built_in
        self._read_variables()
        command, arguments = (_listed(container[key]) for key in ("command", "args"))
        words = tuple(each.argument(self._expanded(each.text)) for each in (*command, *arguments))
        slips = list(unquoted([*command, *arguments, *(each["value"] for each in container["env"].items)]))
        slips += self._unset_references([*command, *arguments])
        mounts, files = self._mounts()
        return Workload(
            name="/".join(filter(None, (self.resource["metadata.name"].text, container["name"].text))),
            container=Container(
                image=container["image"].text,
                arguments=words,
                entrypoint=() if command else None,
                variables=self.variables,
                mounts=mounts,
                folder=container["workingDir"].text or None,
                gpus=self._gpus(),
            ),
            node=container,
            words=(*command, *arguments),
            variable_nodes=self.variable_nodes,
            files=files,
            slips=tuple(slips),
        )

    def _config_map(self, name: Node) -> Mapping[str, Node] | None:
        """A resource with no namespace is given one when it is applied."""
        spaces = (self.resource["metadata.namespace"].text, "")
        return next(
            (self.config_maps[each, name.text] for each in spaces if (each, name.text) in self.config_maps), None
        )

    def _read_variables(self) -> None:
        """A Secret is never read, even when it is in the stream."""
        for source in self.container["envFrom"].items:
            data = self._config_map(source["configMapRef.name"])
            self.may_have_more |= data is None
            for key, held in (data or {}).items():
                self._set(source["prefix"].text + key, held.text, held)
        for each in self.container["env"].items:
            reference, value = each["valueFrom.configMapKeyRef"], self._expanded(each["value"].text)
            if each["valueFrom"]:
                found = (self._config_map(reference["name"]) or {}).get(reference["key"].text)
                value = UNKNOWN if found is None else found.text
            self._set(each["name"].text, value, each)

    def _set(self, name: str, value: str, node: Node) -> None:
        self.variables[name], self.variable_nodes[name] = value, node

    def _expanded(self, text: str) -> str:
        """Kubernetes leaves a reference to an unset variable as it is, which a shell takes for a command."""

        def value(reference: re.Match[str]) -> str:
            name = reference[1]
            found = "$" if name is None else self.variables.get(name, UNKNOWN if name.isupper() else reference[0])
            self.size += len(found)
            if self.size > limits.LAUNCH_FILE_BYTES:
                raise CannotCheck(
                    f"{self.resource.file} expands beyond the limit of {limits.LAUNCH_FILE_BYTES:,} characters"
                )
            return found

        return _REFERENCE.sub(value, text if self.is_built_in else _OPERATOR_TEMPLATE.sub(UNKNOWN, text))

    def _unset_references(self, words: list[Node]) -> Iterator[Slip]:
        for word in () if self.may_have_more else words:
            for name in filter(str.isupper, _REFERENCE.findall(word.text)):
                if name not in self.variables and not _SET_BY_THE_CLUSTER.fullmatch(name):
                    yield Slip("unset-reference", word.file, word.line, (name,))

    def _mounts(self) -> tuple[tuple[tuple[str, str], ...], dict[str, Node]]:
        volumes = {each["name"].text: each for each in self.pod["volumes"].items}
        mounts, files = [], {}
        for mount in self.container["volumeMounts"].items:
            inside, below = mount["mountPath"].text, mount["subPath"].text
            volume = volumes.get(mount["name"].text, mount["volume"])
            if volume["hostPath"] and not mount["subPathExpr"]:
                outside = posixpath.join(volume["hostPath.path"].text, below).rstrip("/")
            else:  # at hand only when the scan itself runs in such a pod
                outside = UNKNOWN if volume["secret"] or volume["projected"] else inside.rstrip("/")
            mounts.append((inside, outside))
            for source in (volume["configMap"], *(each["configMap"] for each in volume["projected.sources"].items)):
                data = self._config_map(source["name"]) or {}
                paths = {each["path"].text: each["key"].text for each in source["items"].items} or {k: k for k in data}
                for path, key in paths.items():
                    if key in data and below in ("", path):
                        files[posixpath.normpath(inside if below else posixpath.join(inside, path))] = data[key]
        return tuple(mount for mount in mounts if mount[0]), files

    def _gpus(self) -> Gpus | None:
        for section in ("limits", "requests"):
            given = self.container["resources"][section].mapping
            for count in (given[name] for name in _GPU_RESOURCES if name in given):
                if re.fullmatch(r"[1-9][0-9]{0,5}", count.text):
                    return Gpus(int(count.text), count.file, count.line, self._way_to_more_gpus())
        return None

    def _way_to_more_gpus(self) -> str | None:
        if self.container["securityContext.privileged"].text.lower() == "true":
            return "a privileged container may see every GPU of its node"
        return None if self.is_built_in else "the operator of this resource may add GPUs or nodes"
