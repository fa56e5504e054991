"""What a module's text spells, and in which scopes. Most answers only nominate, and a precise reading must follow."""

from __future__ import annotations

import ast
import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator

from depcheck.facts.summary import string_of
from depcheck.modules.module import Module
from depcheck.objects.flow import Def
from depcheck.objects.linked import Linked
from depcheck.objects.scopes import Class, Function, Scope
from depcheck.resolve.sources import Sources


class Spelling:
    def __init__(self, linked: Linked, sources: Sources, sieve: bool) -> None:
        self._linked, self._sources, self._sieve = linked, sources, sieve
        self._starts = linked.cache(lambda module: list(map(linked.line, linked.functions(module))))

    def mentions(self, module: Module, *words: str) -> bool:
        return self._sources.file(module).mentions(*words)

    def spells_as_data(self, module: Module, word: str) -> bool:
        """As a string or a keyword, from which an attribute may be made."""
        return any(isinstance(node, ast.Constant | ast.keyword) for node in self._sources.file(module).spelling(word))

    def strings_given_to_calls(self, module: Module, word: str) -> list[str]:
        given = (
            one for scope in self.scopes_with_word(module, word) for call in scope.flow.calls for one in ast.walk(call)
        )
        return [text for node in given if (text := string_of(node)) and word in text]

    def scopes_with_word(self, module: Module, *words: str) -> Iterator[Scope]:
        """As a name, or within a string."""
        file = self._sources.file(module)
        nodes = (node for word in words for text in (word, *file.strings_with(word)) for node in file.spelling(text))
        return self.scopes_at(module, sorted(getattr(node, "lineno", 1) for node in nodes))

    def words_matching(self, module: Module, pattern: re.Pattern[str]) -> list[str]:
        """Nominates the names in which a pattern is found."""
        return self._sources.file(module).words_matching(pattern)

    def chains(self, module: Module, name: str) -> set[str]:
        """Nominates what follows a name by dots."""
        return self._sources.file(module).chains_from(name)

    def called_with_tables(self, module: Module, names: set[str]) -> set[str]:
        """Nominates those of some last names that a module calls with `**`. Only for the module being checked."""
        mentions = self._sources.mentions(module)
        return names if mentions.unusual else names & {word for word, _, shape in mentions.calls if shape.double_star}

    def imports_name(self, module: Module, name: str) -> bool:
        return any(isinstance(node, ast.alias) for node in self._sources.file(module).spelling(name))

    # Scopes

    def scopes_with(self, module: Module, words: Collection[str]) -> Iterator[Scope]:
        """Nominates the scopes that may spell one of these words, other than in an import."""
        if not words or module.is_stubbed:
            return iter(())
        if not self._sieve:
            return self.scopes_with_word(module, *words)
        return self.scopes_at(module, self._sources.file(module).lines_with(*words))

    def scopes_with_bare(self, module: Module, words: Collection[str]) -> Iterator[Scope]:
        """As `scopes_with`, for uses that no dot follows."""
        if not self._sieve or not words or module.is_stubbed:
            return self.scopes_with(module, words)
        return self.scopes_at(module, self._sources.file(module).lines_with(*words, is_bare=True))

    def scopes_reading(self, module: Module, name: str) -> Iterator[Scope]:
        """Those that have an attribute of this name."""
        found = self._sources.file(module).attributes(name) if not module.is_stubbed else ()
        return self.scopes_at(module, [node.lineno for node in found])

    def scopes_setting(self, module: Module, name: str) -> Iterator[Scope]:
        """Those that assign an attribute of this name, or quote the name."""
        file = self._sources.file(module)
        quotes = (node for node in file.spelling(name) if isinstance(node, ast.Constant))
        keys = (node for node in quotes if isinstance(file.parent(node), ast.Call | ast.Subscript))
        return self.scopes_at(module, sorted(node.lineno for node in (*file.stores(name), *keys)))

    def scopes_at(self, module: Module, lines: Iterable[int]) -> Iterator[Scope]:
        for function in dict.fromkeys(self._function_at(module, line) for line in lines):
            if scope := self._linked.scope_of(function) if function else self._linked.top_level(module):
                yield scope

    def methods_with(self, cls: Class, *words: str) -> Iterator[Scope]:
        return self._methods_at(cls, self._sources.file(cls.frame.module).lines_with(*words))

    def methods_storing(self, cls: Class, name: str) -> Iterator[Scope]:
        """Nominates those that have `something.name = …`."""
        return self._methods_at(cls, self._sources.file(cls.frame.module).lines_binding(name))

    def has_inner_method(self, module: Module, name: str) -> bool:
        """Whether a class within a function defines it."""
        lines = self._sources.file(module).lines_binding(name)
        holders = {self._function_at(module, line) for line in lines}
        scopes = filter(None, (self._linked.scope_of(one) for one in holders if one and one.name != name))
        inner = (member for scope in scopes for cls in scope.flow.classes for member in cls.body)
        return any(isinstance(member, Def) and member.name == name for member in inner)

    def _methods_at(self, cls: Class, lines: Iterable[int]) -> Iterator[Scope]:
        within = (line for line in lines if cls.binding.line <= line <= cls.binding.end)
        found = dict.fromkeys(self._function_at(cls.frame.module, line) for line in within)
        return filter(
            None, (self._linked.scope_of(function) for function in found if function and function.owner is cls)
        )

    def _function_at(self, module: Module, line: int) -> Function | None:
        index = bisect_right(self._starts(module), line)
        function = self._linked.functions(module)[index - 1] if index else None
        return function if function and function.binding and line <= function.binding.end else None
