"""`docker run … IMAGE ARGUMENTS`, taken apart."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from depcheck.engines.shell.expansion import UNKNOWN
from depcheck.engines.shell.script import Argument, Invocation

RUNTIMES = ("docker", "podman", "nerdctl")

# Every other option of `run` and `exec` takes a value.
_SWITCHES = re.compile(
    "--(detach|disable-content-trust|env-host|help|init|interactive|no-healthcheck|no-hosts|oom-kill-disable|"
    "privileged|publish-all|quiet|read-only|replace|rm|rmi|sig-proxy|tty|use-api-socket)"
)
_SHORT_SWITCHES = "diPqt"
_LONG_NAMES = {"-e": "--env", "-v": "--volume", "-w": "--workdir"}


class Gpus(NamedTuple):
    """How many a container is given, and where that is written."""

    number: int
    file: str | None = None
    line: int | None = None
    doubt: str | None = None  # why it may have more


@dataclass(frozen=True, kw_only=True)
class Container:
    image: str
    arguments: tuple[Argument, ...]
    entrypoint: tuple[str, ...] | None  # None when it is the image's own
    variables: Mapping[str, str]
    mounts: tuple[tuple[str, str], ...]  # a folder in the container, and the one on this machine
    folder: str | None
    gpus: Gpus | None = None


def read_container(invocation: Invocation, inherited: Mapping[str, str]) -> Container | None:
    """None for any command but `run` and `exec`."""
    words = invocation.words
    at = 2 if words[1:2] == ["container"] else 1
    if words[at : at + 1] not in (["run"], ["exec"]):
        return None
    options: list[tuple[str, str]] = [("--entrypoint", "")] if words[at] == "exec" else []
    at += 1
    while at < len(words) and (words[at].startswith("-") or _holds_options(words, at)):
        name, value, used = _option(words[at], words[at + 1] if at + 1 < len(words) else "")
        options.append((_LONG_NAMES.get(name, name), value))
        at += used
    if at >= len(words):
        return None
    last = dict(options)
    outer = {**inherited, **invocation.variables}
    passed = (value.partition("=") for name, value in options if name == "--env")
    mounts = (_mount(name, value) for name, value in options if name in ("--volume", "--mount"))
    return Container(
        image=words[at],
        arguments=invocation.arguments[at + 1 :],
        entrypoint=tuple(filter(None, [last["--entrypoint"]])) if "--entrypoint" in last else None,
        variables={name: value if sign else outer.get(name, UNKNOWN) for name, sign, value in passed},
        mounts=tuple((inside, posixpath.join(invocation.folder, outside)) for inside, outside in mounts if inside),
        folder=last.get("--workdir"),
        gpus=None if "--privileged" in last else _gpus([value for name, value in options if name == "--gpus"]),
    )


def _gpus(requests: list[str]) -> Gpus | None:
    """`--gpus 2`, or `--gpus '"device=0,1"'`."""
    asked = re.fullmatch(r'([1-9][0-9]{0,5})|device=\d+|"device=\d+(,\d+)*"', " ".join(requests))
    return Gpus(int(asked[1] or asked[0].count(",") + 1)) if asked else None


def _holds_options(words: list[str], at: int) -> bool:
    """Whether an unknown word is `$DOCKER_OPTIONS` rather than `$IMAGE`."""
    rest = words[at + 1 :]
    return words[at] == UNKNOWN and any(word in ("-v", "-e", "-p", "--gpus", "--rm", "--name") for word in rest)


def _option(word: str, following: str) -> tuple[str, str, int]:
    """Its name, its value, and how many words it takes up."""
    if word.startswith("--") or word == UNKNOWN:
        name, sign, value = word.partition("=")
        return (name, value, 1) if sign or _SWITCHES.fullmatch(name) or word == UNKNOWN else (name, following, 2)
    letters = word[1:].lstrip(_SHORT_SWITCHES)
    if len(letters) == 1:
        return f"-{letters}", following, 2
    return f"-{letters[:1]}", letters[1:].removeprefix("="), 1


def _mount(option: str, value: str) -> tuple[str, str]:
    if option == "--volume":
        outside, _, rest = value.partition(":")
        return rest.partition(":")[0], outside
    keys = {key: text for key, _, text in (item.partition("=") for item in value.split(","))}
    inside = keys.get("target") or keys.get("destination") or keys.get("dst", "")
    return inside, keys.get("source") or keys.get("src", UNKNOWN)
