"""An environment that notes which distributions are asked about."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import TypeVar

from depcheck.environment.model import Environment
from depcheck.linking.reuse.ledger import Ledger
from depcheck.linking.reuse.packages import Packages

Item = TypeVar("Item")


class _Noted(Mapping[str, Item]):
    def __init__(
        self, items: Mapping[str, Item], note: Callable[[str], object], note_all: Callable[[], object]
    ) -> None:
        self._items, self._note, self._note_all = items, note, note_all

    def __getitem__(self, name: str) -> Item:
        self._note(name)
        return self._items[name]

    def __iter__(self) -> Iterator[str]:
        self._note_all()
        return iter(self._items)

    def __len__(self) -> int:
        self._note_all()
        return len(self._items)


def noting(environment: Environment, ledger: Ledger, packages: Packages) -> Environment:
    """Its `installed` and `requirements` are inputs. Kept work must not reach distributions in any other way."""

    def describe(name: str) -> object:
        found = environment.installed.get(name)
        active = set(map(id, environment.requirements.get(name, ())))
        return found and (packages.describe(found), [id(requirement) in active for requirement in found.requirements])

    note, note_all = (
        ledger.asked("distribution", describe),
        ledger.asked("installed", lambda: list(environment.installed)),
    )
    noted = Environment(**{field.name: getattr(environment, field.name) for field in fields(environment)})
    vars(noted).update(
        installed=_Noted(environment.installed, note, note_all),
        requirements=_Noted(environment.requirements, note, note_all),
    )
    return noted
