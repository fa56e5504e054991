"""Programs such as `torchrun`, which start a module or a file in several processes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from depcheck.engines.shell.expansion import UNKNOWN

# By console script or module, with the words that have to follow it.
LAUNCHERS = {
    "torchrun": (),
    "torch.distributed.run": (),
    "torch.distributed.launch": (),
    "deepspeed": (),
    "accelerate": ("launch",),
    "accelerate.commands.launch": (),
}
# Every other option of theirs takes a value.
_SWITCH = re.compile(
    r"-[mq]|--(module|no-.*|use-.*|standalone|run-path|virtual-local-rank|cpu|multi-gpu|tpu|tpu-cluster|ipex|debug|quiet"
    r"|same-network|enable-cpu-affinity|downcast-bf16|force-multi|save-pid|elastic-training|bind-cores-to-rank)"
)


class Started(NamedTuple):
    kind: Literal["module", "file", "command"]
    at: int  # the place of its name among the launcher's arguments


def is_launcher(name: str, words: Sequence[str]) -> bool:
    return name in LAUNCHERS and tuple(words[: len(LAUNCHERS[name])]) == LAUNCHERS[name]


def started_by(launcher: str, words: Sequence[str]) -> Started | None:
    """None when it cannot be worked out."""
    at, switches = len(LAUNCHERS[launcher]), set()
    while at < len(words):
        word, option = words[at], words[at].replace("_", "-")
        if word.startswith("-"):
            switches.add(option)
            at += 1 if "=" in word or word == "--" or _SWITCH.fullmatch(option) else 2
        elif switches & {"-m", "--module"}:
            return None if UNKNOWN in word else Started("module", at)
        elif word == UNKNOWN:  # as in `torchrun $DISTRIBUTED_ARGS train.py`
            at += 1
        else:
            return Started("command" if "--no-python" in switches else "file", at)
    return None
