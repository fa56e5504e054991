"""An environment that notes what is asked about its distributions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import fields
from typing import NamedTuple, TypeVar

from depcheck.environment.model import Environment
from depcheck.modules.packages import Packages
from depcheck.queries.ledger import Ledger

Item = TypeVar("Item")


class _Questions(NamedTuple):
    describe: Callable[[str], object]
    is_installed: Callable[[str], bool]
    names: Callable[[], list[str]]


class _Noted(Mapping[str, Item]):
    def __init__(self, items: Callable[[], Mapping[str, Item]], questions: _Questions) -> None:
        self._items, self._questions = items, questions

    def __getitem__(self, name: str) -> Item:
        self._questions.describe(name)
        return self._items()[name]

    def __contains__(self, name: object) -> bool:
        return isinstance(name, str) and self._questions.is_installed(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._questions.names())

    def __len__(self) -> int:
        return len(self._questions.names())


def noting(environment: Environment, ledger: Ledger, packages: Packages) -> Environment:
    """Its `installed` and `requirements` are inputs. Kept work must not reach distributions in any other way."""

    def describe(name: str) -> object:
        found = environment.installed.get(name)
        active = set(map(id, environment.requirements.get(name, ())))
        return found and (packages.describe(found), [id(requirement) in active for requirement in found.requirements])

    questions = _Questions(
        ledger.asked("distribution", describe),
        ledger.asked("is installed", environment.installed.__contains__),
        ledger.asked("installed", lambda: list(environment.installed)),
    )
    noted = Environment(**{field.name: getattr(environment, field.name) for field in fields(environment)})
    # Both are cached properties, which look here first.
    vars(noted).update(
        installed=_Noted(lambda: environment.installed, questions),
        requirements=_Noted(lambda: environment.requirements, questions),
    )
    return noted
