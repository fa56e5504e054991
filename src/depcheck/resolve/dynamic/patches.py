"""What the reached modules do to each other, and to the import system."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

import msgspec

from depcheck import limits
from depcheck.facts.model import Tampering
from depcheck.modules.module import Module, ancestors
from depcheck.queries.ledger import Key
from depcheck.resolve.dynamic.saved_originals import reads_before_it_writes
from depcheck.resolve.values import ClassValue

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_Answers: TypeAlias = dict[str, tuple[str, ...]]
_INPUT = "patches"
_YES = ""


class _Asked(_Answers):
    """The questions about one package in one round, as an input. It holds while they get the same answers."""

    def __call__(self) -> bytes:
        return msgspec.msgpack.encode([text.encode("utf-8", "surrogatepass") for text in self._lines()])

    def _lines(self) -> Iterator[str]:
        return ("\0".join((question, *answer)) for question, answer in self.items())


class Patches:
    """With `near`, that module and the packages above it count too, reached or not: they load before it is used."""

    def __init__(self, linker: Linker) -> None:
        self._linker, self._ledger = linker, linker.ledger
        self._answers: _Answers = {}
        self._round = 0
        self._current: dict[str, tuple[int, _Answers]] = {}
        self._nearby = self._ledger.memo(self._read_nearby)
        self._own_answers = cache(self._read_own_answers)
        self._ledger.watch(_INPUT, self._watch)

    def add(self, module: Module, tampering: Tampering) -> None:
        """`next_round` must follow before anything is asked."""
        _gather(self._answers, module, tampering)

    def next_round(self) -> None:
        self._round += 1
        self._current.clear()
        self._ledger.reconsider(lambda witness: isinstance(witness, _Asked) and not self._holds(witness))

    def replaces(self, owner: str, name: str, near: str = "") -> bool:
        return self.replaces_any(owner, near) and bool(self._ask(f"assigned {owner}.{name}", owner, near))

    def adds(self, owner: str, name: str, near: str = "") -> bool:
        """As `replaces`, less the patches that read the name first: those fail when it is not there."""
        writers = self._ask(f"assigned {owner}.{name}", owner, near) if self.replaces_any(owner, near) else ()
        modules = map(self._linker.finder.find, writers)
        return any(not module or not reads_before_it_writes(self._linker, module, owner, name) for module in modules)

    def replaces_any(self, owner: str, near: str = "") -> bool:
        return bool(self._ask(f"patched {owner}", owner, near))

    def computed_writers(self, module: Module) -> list[Module]:
        """Those that set names on a module which they do not spell out."""
        return self._modules(self._ask(f"computed {module.name}", module.name, module.name))

    def touches(self, module: Module, ending: str) -> bool:
        """Whether "function" or "Class.name" is assigned anywhere in a module's package, which may re-export it."""
        return bool(self._ask(f"ending {module.name.partition('.')[0]} {ending}", module.name))

    def hands_out(self, cls: ClassValue) -> bool:
        """Whether a class is given to a decorator or a helper, which may add names to it."""
        return bool(self._ask(f"handed {cls.name}", cls.frame.module.name))

    def decorates_into(self, module: Module, name: str) -> bool:
        """Whether something of this name is decorated with the module's name, by code that sets attributes."""
        return bool(self._ask(f"handed {module.name}:{name}", module.name, module.name))

    def aliaser(self, key: str, near: str = "") -> Module | None:
        """The module that puts a key into sys.modules."""
        return next(iter(self._modules(self._ask(f"alias {key}", key, near or key))), None)

    def alias_prefixes(self, name: str) -> list[tuple[str, str]]:
        """The computed keys of sys.modules that may bear on a name: each one's constant start, and who sets it."""
        questions = (f"prefixes {name.partition('.')[0]}", f"prefixes {name[:1]}*", f"quotes {name}")
        items = sorted({item for question in questions for item in self._ask(question, name, name)})
        return [(prefix, writer) for prefix, _, writer in (item.partition(" ") for item in items)]

    def finders(self, name: str, *, own_only: bool) -> list[Module]:
        """The modules that install one, and lie in a name's top-level package or else quote that."""
        question = f"{'own finders' if own_only else 'finders'} {name.partition('.')[0]}"
        return self._modules(self._ask(question, name, name))

    def path_editors(self, dist_name: str, near: str) -> list[Module]:
        return self._modules(self._ask(f"editors {dist_name}", dist_name, near))

    def edits_the_path(self, dist_name: str, near: str) -> bool:
        return bool(self._ask(f"edits {dist_name}", dist_name, near))

    def may_set_variable(self, key: str) -> bool:
        return bool(self._ask(f"variable {key}", ""))

    def _ask(self, question: str, subject: str, near: str = "") -> tuple[str, ...]:
        group = subject.partition(".")[0]
        bit, asked = self._current.get(group) or self._start(group)
        self._ledger.used |= bit
        answer = asked[question] = self._answers.get(question, ())
        for answers in self._nearby(near) if near else ():
            if question in answers:
                answer = tuple(sorted({*answer, *answers[question]}))
        return answer

    def _start(self, group: str) -> tuple[int, _Answers]:
        bit = self._ledger.bit((_INPUT, str(self._round), group))
        asked = self._ledger.witness(bit)
        assert isinstance(asked, _Asked)
        self._current[group] = bit, asked
        return bit, asked

    def _watch(self, key: Key, earlier: bytes | None) -> _Asked | None:
        asked = _Asked()
        for line in msgspec.msgpack.decode(earlier, type=list[bytes]) if earlier else ():
            question, *answer = line.decode("utf-8", "surrogatepass").split("\0")
            asked[question] = tuple(answer)
        return asked if self._holds(asked) else None

    def _holds(self, asked: _Answers) -> bool:
        return all(self._answers.get(question, ()) == answer for question, answer in asked.items())

    def _read_nearby(self, name: str) -> list[_Answers]:
        module = self._linker.finder.find(name)
        own = self._own_answers(module) if module and not module.is_stubbed else None
        parent = next(ancestors(name), None) if name.count(".") < limits.MODULE_NAME_PARTS else None
        outer = self._nearby(parent) if parent else []
        return [own, *outer] if own else outer

    def _read_own_answers(self, module: Module) -> _Answers:
        answers: _Answers = {}
        _gather(answers, module, self._linker.sources.facts(module).tampering)
        return answers

    def _modules(self, names: tuple[str, ...]) -> list[Module]:
        return list(filter(None, map(self._linker.finder.find, names)))


def _gather(answers: _Answers, module: Module, tampering: Tampering) -> None:
    for question, item in _statements(module, tampering):
        if item not in (known := answers.get(question, ())):
            answers[question] = tuple(sorted((*known, item)))


def _statements(module: Module, tampering: Tampering) -> Iterator[tuple[str, str]]:
    """Each answers a narrow question, so that a change to one package leaves the answers about others as they are."""
    top = module.name.partition(".")[0]
    for target in tampering.patches:
        owner, _, name = target.rpartition(".")
        parts = target.split(".")
        yield from ((f"ending {parts[0]} {'.'.join(parts[-length:])}", _YES) for length in (1, 2))
        if name == "*":
            yield f"computed {owner}", module.name
        else:
            yield from ((f"patched {owner}", _YES), (f"assigned {target}", module.name))
    for key in tampering.aliases:
        if key == "*" and not tampering.installs_finder:  # or else that is its loader at work
            yield from ((f"quotes {text}", f" {module.name}") for text in tampering.quoted)
            yield f"prefixes {top}", f" {module.name}"
        elif key.endswith("*") and key != "*":
            yield f"prefixes {key.partition('.')[0] if '.' in key else key[0] + '*'}", f"{key[:-1]} {module.name}"
        elif key not in (module.name, "*"):
            yield f"alias {key}", module.name
    for name in tampering.handouts:
        yield f"handed {name}", _YES
    for key in tampering.variables:
        yield f"variable {key}", _YES
    if tampering.installs_finder:
        yield f"own finders {top}", module.name
        yield from ((f"finders {name}", module.name) for name in (top, *tampering.quoted))
    if tampering.edits_sys_path:
        yield from ((f"edits {module.dist_name}", _YES), (f"editors {module.dist_name}", module.name))
