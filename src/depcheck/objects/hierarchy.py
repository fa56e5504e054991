"""What a class statement makes: its metaclass, its abstract methods, and the fields of a record."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from depcheck.objects.kinds import Basis, Object
from depcheck.objects.linked import Shape
from depcheck.objects.scopes import Class, Function, Scope, Variable
from depcheck.objects.syntax import is_constant, is_own_object, last_name
from depcheck.settings.object_rules import object_rules

if TYPE_CHECKING:
    from depcheck.objects.analysis import Objects

_ABSTRACT = frozenset({"abstractmethod", "abstractproperty", "abstractclassmethod", "abstractstaticmethod"})
_DEEPEST = 16
_HAVE_NO_METACLASS = (
    "collections.OrderedDict",
    "collections.defaultdict",
    "collections.deque",
)  # compiled, with fallbacks


class Base(NamedTuple):
    """As a class statement names it."""

    node: ast.expr
    cls: Class | None
    spelling: str


class Field(NamedTuple):
    name: str
    owner: Class
    has_default: bool
    is_parameter: bool
    by_keyword: bool
    has_factory: bool = False
    is_plain: bool = True  # it is not inherited or made by a helper, so that the rest is certain


class Hierarchy:
    def __init__(self, objects: Objects) -> None:
        self._objects, self._linked = objects, objects.linked
        memo = objects.linked.memo
        self.bases = memo(self._bases, ())
        self.metaclasses = memo(self._metaclasses, None)
        self.instance_basis = memo(self._instance_basis, None)

    def _bases(self, cls: Class) -> tuple[Base, ...]:
        header = self._linked.header(cls)
        named = (one.value if isinstance(one, ast.Subscript) else one for one in header.bases)
        spelling = self._objects.inference.spelling
        return tuple(Base(one, self.named(header.scope, one), spelling(header.scope, one)) for one in named)

    def named(self, scope: Scope, node: ast.expr) -> Class | None:
        found = self._objects.inference.of(scope, node)
        if found and all(isinstance(one, Object) and self._is_abc_meta(one.cls) for one in found):
            found = found[:1]  # `abc` has one in C, and a fallback
        return found[0].cls if len(found) == 1 and isinstance(found[0], Object) and found[0].is_class else None

    def derives(self, cls: Class, base: Class) -> bool:
        return base in self._linked.ancestry(cls).classes

    def lineage(self, metaclass: Class, depth: int = 0) -> list[Class] | None:
        """A metaclass and its bases, less `type`. None when one is not known."""
        found = [metaclass]
        for base in self.bases(metaclass):
            inherited = self.lineage(base.cls, depth + 1) if base.cls and depth < _DEEPEST else None
            if inherited is None and not _is_inert(base):
                return None
            found += inherited or ()
        return found

    def is_known(self, cls: Class, by_typeshed: bool = False) -> bool:
        """Whether every base is at hand as source, or is built in, or only makes a record."""
        ancestry = self._linked.ancestry(cls)
        homes = map(self._linked.home, ancestry.classes)
        if any(home.is_stubbed and not (by_typeshed and home.is_stdlib) for home in homes):
            return False
        return ancestry.is_complete or all(
            base.cls in ancestry.classes or base.spelling in object_rules().record_makers or _is_inert(base)
            for one in ancestry.classes
            for base in self.bases(one)
        )

    def own_metaclass(self, cls: Class) -> ast.expr | None:
        return self._linked.header(cls).metaclass

    def keywords_shape(self, cls: Class) -> Shape:
        """What a class statement passes to `__init_subclass__`."""
        names = [one.arg for one in self._linked.keywords(cls) if one.arg != "metaclass"]
        return Shape(0, tuple(filter(None, names)), False, None in names)

    def is_tuple(self, cls: Class) -> bool:
        return any(base.spelling.endswith(".NamedTuple") for base in self.bases(cls))

    def is_decorated(self, cls: Class) -> bool:
        """Whether a decorator may put another class in its place."""
        header, objects = self._linked.header(cls), self._objects
        return not all(
            objects.inference.spelling(header.scope, one.func if isinstance(one, ast.Call) else one)
            in object_rules().record_makers
            or objects.decorators.is_harmless(header.scope, one)
            for one in header.decorators
        )

    def is_rebuilt(self, cls: Class, by_hook: bool = True) -> bool:
        """Whether code that is not followed takes part in making a class, and may change its members or its bases."""
        linked, metaclasses = self._linked, self.metaclasses(cls)
        if metaclasses is None or self.is_decorated(cls):
            return True
        makers = (
            one for meta in metaclasses for one in linked.ancestry(meta).classes if not linked.home(one).is_stdlib
        )
        if any(name in linked.member_names(one) for one in makers for name in ("__new__", "__init__", "mro")):
            return True
        hooks = (one for base in linked.ancestry(cls).classes[1:] for one in linked.methods(base))
        scopes = (linked.scope_of(one) for one in hooks if by_hook and one.name == "__init_subclass__")
        flows = (scope.flow for scope in scopes if scope and not scope.module.is_stdlib)
        return any(
            is_own_object(flow, node)
            for flow in flows
            for node in (*(one.target.value for one in flow.stores), *(one for call in flow.calls for one in call.args))
        )

    def _metaclasses(self, cls: Class) -> tuple[Class, ...] | None:
        """Those that it and its bases name, `type` aside. None when one of them is not known."""
        found: list[Class | None] = []
        scope = self._linked.header(cls).scope
        if (own := self.own_metaclass(cls)) and self._objects.inference.spelling(scope, own) != "builtins.type":
            found.append(self.named(scope, own))
        for base in self.bases(cls):
            if base.cls and self._linked.home(base.cls).is_stubbed and self._linked.home(base.cls).is_stdlib:
                continue  # typeshed's bases for a compiled class are not its real ones
            if base.cls:
                inherited = self.metaclasses(base.cls)
                found += [None] if inherited is None else inherited
            elif not (_is_inert(base) or base.spelling in (*object_rules().record_makers, *_HAVE_NO_METACLASS)):
                return None
        return None if None in found else tuple(dict.fromkeys(filter(None, found)))

    def _instance_basis(self, cls: Class) -> Basis | None:
        """How sure it is that calling a class gives an object of that class. None when it may give anything."""
        members, metaclasses = self._objects.members, self.metaclasses(cls)
        if any(members.definer(one, "__call__") for one in metaclasses or ()):
            return None
        if members.definer(cls, "__new__") is None:
            return Basis.MADE if metaclasses is not None else Basis.LIKELY
        new = members.function(cls, "__new__")
        scope = self._linked.scope_of(new) if new else None
        if scope is None or not scope.flow.returns:
            return None
        for value in scope.flow.returns:
            made = self._objects.inference.value_of(scope, value, is_local=True)[1] if value else None
            if not (isinstance(made, ast.Call) and last_name(made) == "__new__" and made.args):
                return None
            if self._objects.inference.is_static(scope, made.args[0]):
                return None
        return Basis.LIKELY

    def unimplemented(self, cls: Class) -> list[Function]:
        """The abstract methods that keep a class from being instantiated."""
        linked, members = self._linked, self._objects.members
        ancestry, found = linked.ancestry(cls), []
        for base in ancestry.classes[1:]:
            for method in self._abstract_methods(base):
                before = ancestry.classes[: ancestry.classes.index(base)]
                # A slot, or a record's field, stands in for an abstract property.
                is_held = any(
                    method.name in linked.member_names(one) or members.has_slot(one, method.name) for one in before
                )
                is_made = method.name.startswith("__") and any(linked.header(one).decorators for one in before)
                if members.function(cls, method.name) is method and not (
                    is_held or is_made or any(map(self.is_decorated, before))
                ):
                    found.append(method)
        # A built-in base skips the check, as `object.__new__` is what makes it.
        return found if found and self.is_known(cls) and not ancestry.builtins else []

    def _abstract_methods(self, cls: Class) -> Iterator[Function]:
        linked = self._linked
        marked = list(filter(self._is_abstract, linked.methods(cls)))
        # A class without ABCMeta lists no abstract methods for its subclasses to inherit.
        lineages = (self.lineage(one) or () for one in self.metaclasses(cls) or ()) if marked else ()
        if any(self._is_abc_meta(one) for lineage in lineages for one in lineage):
            yield from marked

    def _is_abstract(self, method: Function) -> bool:
        """Other decorators, such as `cached_property`, may drop the mark."""
        header = self._linked.header(method)
        if _ABSTRACT.isdisjoint(map(last_name, header.decorators)):
            return False
        spelt = [self._objects.inference.spelling(header.scope, one) for one in header.decorators]
        return all(one.startswith(("abc.", "builtins.")) for one in spelt)

    def _is_abc_meta(self, metaclass: Class) -> bool:
        return metaclass.name == "ABCMeta" and self._linked.home(metaclass).is_stdlib

    def record_mark(self, cls: Class) -> tuple[str, dict[str, ast.expr]] | None:
        """The decorator or the base that makes a record of this very class, and its options."""
        header, makers = self._linked.header(cls), object_rules().record_makers
        for decorator in header.decorators:
            named = decorator.func if isinstance(decorator, ast.Call) else decorator
            if (name := self._objects.inference.spelling(header.scope, named)) in makers:
                return name, _options(decorator.keywords if isinstance(decorator, ast.Call) else ())
        spelt = (base.spelling for one in self._linked.ancestry(cls).classes for base in self.bases(one))
        name = next((spelling for spelling in spelt if spelling in makers), "")
        if not name or (name.endswith(".NamedTuple") and not self.is_tuple(cls)):
            return None
        return name, _options(self._linked.keywords(cls))

    def has_hidden_options(self, cls: Class) -> bool:
        """As in `@dataclass(**options)`, on it or on a base."""
        marks = filter(None, map(self.record_mark, self._linked.ancestry(cls).classes))
        return any("" in options for _, options in marks)

    def fields(self, cls: Class) -> list[Field]:
        """In the order of the generated `__init__`."""
        found: dict[str, Field] = {}
        for base in reversed(self._linked.ancestry(cls).classes):
            if mark := self.record_mark(base):
                found.update((field.name, field) for field in self._own_fields(base, mark[1]))
        return list(found.values())

    def _own_fields(self, cls: Class, options: dict[str, ast.expr]) -> Iterator[Field]:
        by_keyword = "kw_only" in options and not is_constant(options["kw_only"], False)
        for name in self._linked.member_names(cls):
            written = [one for one in self._linked.members(cls, name) if isinstance(one, Variable)]
            annotation = next((one.annotation for one in written if one.annotation), None)
            if annotation is None or "ClassVar" in ast.unparse(annotation):
                continue
            if last_name(annotation) == "KW_ONLY":
                by_keyword = True
                continue
            bound = [one for one in self._linked.members(cls, name) if not isinstance(one, Variable) or one.is_bound]
            value = written[0].value
            if isinstance(value, ast.Call) and last_name(value.func) in ("field", "Field", "ib"):
                given = _options(value.keywords)
                has_default = bool(value.args) or not {"default", "default_factory", "factory", ""}.isdisjoint(given)
                is_parameter = not is_constant(given.get("init"), False)
                yield Field(
                    name,
                    cls,
                    has_default,
                    is_parameter,
                    not is_constant(given["kw_only"], False) if "kw_only" in given else by_keyword,
                    "default_factory" in given,
                )
            else:  # a default may be inherited
                inherited = self._objects.members.definer(cls, name, 1)
                is_plain = bool(bound) and not isinstance(value, ast.Call)
                yield Field(name, cls, bool(bound or inherited), True, by_keyword, is_plain=is_plain)


def _options(keywords: tuple[ast.keyword, ...] | list[ast.keyword]) -> dict[str, ast.expr]:
    return {keyword.arg or "": keyword.value for keyword in keywords}


def _is_inert(base: Base) -> bool:
    return base.spelling.startswith("builtins.") or base.spelling in ("typing.Generic", "abc.ABC")
