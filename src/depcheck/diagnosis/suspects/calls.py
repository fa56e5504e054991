"""Calls whose arguments, or whose result, no longer fit."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from depcheck.diagnosis.code import Code, Function, first_name, last_name
from depcheck.diagnosis.stack import Site
from depcheck.diagnosis.suspicion import Scene, Suspicion, mentions, who
from depcheck.logs.symptoms import Symptom
from depcheck.model import Package

_COMMON_NAME = 12  # characters


@dataclass(frozen=True)
class _Call:
    """What CPython's message says of a call."""

    holder: str  # the function in which it is defined, if any
    owner: str
    name: str
    keyword: str  # that the function does not take
    parameter: str  # that the call does not give
    surplus: int  # positional arguments too many; below zero, too few
    given: int

    @classmethod
    def of(cls, symptom: Symptom) -> _Call:
        *outer, name = symptom["function"].split(".")
        given = int(symptom["given"] or 0)
        surplus = given - int(symptom["most"] or 0) - int(symptom["count"] or 0)
        owner = outer[-1] if outer and outer[-1].isidentifier() else ""
        name = "__init__" if name == "init" and owner else name
        holder = outer[-2] if len(outer) > 1 and not owner else ""
        return cls(holder, owner, name, symptom["keyword"], symptom["parameter"], surplus, given)

    def __str__(self) -> str:
        return ".".join(filter(None, (self.owner, self.name))) + "()"

    @property
    def demand(self) -> str:
        if self.keyword:
            return f"with {self.keyword}"
        return f"without {self.parameter}" if self.parameter else f"with {self.given} positional arguments"

    def fits(self, function: Function) -> bool:
        arguments = function.args
        positional = [one.arg for one in (*arguments.posonlyargs, *arguments.args)]
        if self.keyword:
            return self.keyword in (*positional, *(one.arg for one in arguments.kwonlyargs)) or bool(arguments.kwarg)
        if self.parameter:
            return self.parameter not in _required(function)
        return bool(arguments.vararg) or len(positional) >= self.given

    def callees(self, code: Code) -> list[Function]:
        """Before Python 3.10 the message names no class, and then the missing parameter tells namesakes apart."""
        if self.holder:
            inner = (node for holder in code.functions(self.holder) for node in ast.walk(holder))
            return [node for node in inner if isinstance(node, Function) and node.name == self.name]
        if self.owner or not self.name.startswith("__"):
            return code.functions(self.name, self.owner)
        return [node for _, node in self.methods_that_refuse(code)]

    def methods_that_refuse(self, code: Code) -> list[tuple[str, Function]]:
        files = [file for file in code.files if self.parameter and self.parameter.encode() in code.source(file)]
        return [
            (holder.name, node)
            for tree in filter(None, map(code.tree, files))
            for holder in ast.walk(tree)
            if isinstance(holder, ast.ClassDef)
            for node in holder.body
            if isinstance(node, Function) and node.name == self.name and not self.fits(node)
        ]

    def is_taken_by(self, code: Code) -> bool | None:
        functions = self.callees(code)
        return all(map(self.fits, functions)) if functions else None


def _required(function: Function) -> list[str]:
    arguments = function.args
    positional = [one.arg for one in (*arguments.posonlyargs, *arguments.args)]
    by_keyword = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    return [*positional[: len(positional) - len(arguments.defaults)], *(one.arg for one, d in by_keyword if not d)]


def mismatch(scene: Scene) -> Iterator[Suspicion]:
    call, last = _Call.of(scene.symptom), scene.last
    if last is None:
        return
    site = _author(scene, call, last)
    is_direct = site is last and site.package is not None and _is_written_out(scene, site, call)
    called = list(_called_distributions(scene, last, call))
    # A bare name such as `get` is in most distributions, so it is looked for only near the frame.
    near = scene.stack.neighbours(
        last, scene.sites, anywhere=bool(call.owner or call.holder) or len(call.name) > _COMMON_NAME
    )
    for name in dict.fromkeys([*called, *near]):
        code = scene.stack.code(name, last.name)
        if code is None or not (name in called or call.callees(code)):
            continue
        if name == site.name:
            if not call.is_taken_by(code):
                # A keyword that it only forwards is its caller's. Anything else is a package's quarrel with itself.
                if call.keyword and not scene.writer_of(call.keyword) and (outer := scene.caller_of(name)):
                    yield _callee_changed(scene, outer, code, call, is_sure=False)
                return
            if call.owner and call.keyword and is_direct:  # so the object is of a class that has the same name
                yield _caller_changed(scene, site, None, call)
        elif site.package and name not in called and not scene.stack.builds_on(site.package.name, site.file, name):
            if site.file and call.is_taken_by(code) is False:
                yield _caller_changed(scene, site, scene.stack.package(name), call)
        else:
            yield _callee_changed(scene, site, code, call, is_sure=is_direct and name in called)
    if call.keyword and last.package and site.package and site.name != last.name and scene.writer_of(call.keyword):
        yield _passed_on(site, last, call)


def returned_value(scene: Scene) -> Iterator[Suspicion]:
    """The line takes apart what another distribution's function returned."""
    site, count = scene.last, int(scene.symptom["count"] or 0)
    code = scene.stack.code_at(site) if site else None
    if site is None or code is None or site.file is None or "NoneType" in scene.raised.message:
        return
    for function in _producers(code.around(site.file, site.frame.line)):
        for name in scene.stack.neighbours(site, scene.sites):
            other = scene.stack.code(name, site.name)
            if other and _returns_tuple(function, count, other) is not None:  # a stub returns nothing
                if name != site.name:
                    provider = scene.stack.package(name)
                    shape = f"{count} values" if count else "a tuple"
                    yield Suspicion(
                        provider=provider,
                        importer=site.package,
                        site=site,
                        symbol=function,
                        explanation=f"{site.package} expects {shape} from {function}(), unlike what {provider} returns",
                        probe=partial(_returns_tuple, function, count),
                        quality=f"returns {shape} from {function}()",
                        needs_proof=True,
                    )
                break


def _author(scene: Scene, call: _Call, last: Site) -> Site:
    """Who chose the arguments. A keyword may have come through many frames in `**kwargs`."""
    if not call.keyword:
        return last
    own = next((site for site in reversed(scene.sites) if site.package is None), None)
    return scene.writer_of(call.keyword) or scene.file_that_spells(call.keyword) or own or last


def _is_written_out(scene: Scene, site: Site, call: _Call) -> bool:
    """Whether the frame's own code decides the arguments, so that no caller can have got them wrong."""
    statement = scene.statement(site)
    text = ast.unparse(statement) if statement else site.frame.text
    return mentions(text, call.keyword) if call.keyword else "*" not in text


def _called_distributions(scene: Scene, site: Site, call: _Call) -> Iterator[str]:
    """By the imports of the frame's file, where the statement calls an imported name."""
    code, statement = scene.stack.code_at(site), scene.statement(site)
    if code is None or statement is None or site.file is None:
        roots = re.findall(rf"(?<![\w.])(\w+)(?:\.\w+)*\.(?:{call.name}|{call.owner or call.name})\(", site.frame.text)
        owners = (scene.stack.owner(root, site.name) or scene.stack.expected_owner(root, site.name) for root in roots)
        yield from (owner.name for owner in owners if owner and owner.name != site.name)
        return
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and last_name(node.func) in (call.name, call.owner):
            root = first_name(node.func)
            if root == "super":
                holders = [one for one in code.around(site.file, site.frame.line) if isinstance(one, ast.ClassDef)]
                root = holders[-1].name if holders else ""
            for origin in code.origins(site.file, root):
                provider = scene.stack.owner(origin.module, site.name) or scene.stack.expected_owner(
                    origin.module, site.name
                )
                if provider and provider.name != site.name:
                    yield provider.name


def _callee_changed(scene: Scene, site: Site, code: Code, call: _Call, *, is_sure: bool) -> Suspicion:
    provider = scene.stack.package(code.package.name)
    if not call.owner and call.name.startswith("__") and (methods := call.methods_that_refuse(code)):
        call = replace(call, owner=methods[0][0])
    probe = partial(_takes_by_name, call) if call.keyword else call.is_taken_by
    if call.parameter and (refusing := [one for one in call.callees(code) if not call.fits(one)]):
        probe = partial(_demands_less, call, len(_required(refusing[0])))
    return Suspicion(
        provider=provider,
        importer=site.package,
        site=site,
        symbol=str(call)[:-2],
        explanation=f"{who(site)} calls {call} {call.demand}, which {provider} does not accept",
        probe=probe,
        quality=f"accepts {call} {call.demand}",
        needs_proof=not is_sure,
    )


def _takes_by_name(call: _Call, code: Code) -> bool | None:
    """`**kwargs` would also swallow a misspelt keyword, and so proves nothing."""
    functions = code.functions(call.name, call.owner)
    return any(_has_parameter(function, call.keyword) for function in functions) if functions else None


def _demands_less(call: _Call, required: int, code: Code) -> bool | None:
    """A parameter that merely had another name would be missing from the call just the same."""
    functions = call.callees(code)
    return (
        all(call.fits(one) and len(_required(one)) <= required + call.surplus for one in functions)
        if functions
        else None
    )


def _has_parameter(function: Function, name: str) -> bool:
    return any(one.arg == name for one in (*function.args.args, *function.args.kwonlyargs))


def _caller_changed(scene: Scene, site: Site, plugin: Package | None, call: _Call) -> Suspicion:
    """The function overrides or replaces one of the caller's, and was written for an older caller."""
    code = scene.stack.code_at(site)
    statement = scene.statement(site)
    file, keyword = site.file or "", call.keyword
    callees = _given(statement, keyword) if statement else set()
    counts = _positional_counts(code, call.name) if code and not keyword else set()

    def probe(other: Code) -> bool | None:
        if not keyword:
            found = _positional_counts(other, call.name)
            return any(count - call.surplus in found - counts for count in counts) if found else None
        tree = other.tree(file)
        functions = [one for one in ast.walk(tree) if getattr(one, "name", "") == site.frame.function] if tree else []
        if not functions:
            return None
        return not any(
            callees & _given(one, keyword) if callees else mentions(ast.unparse(one), keyword) for one in functions
        )

    return Suspicion(
        provider=site.package,
        importer=plugin,
        site=site,
        symbol=str(call)[:-2],
        explanation=f"{site.package} calls {call} {call.demand}, which {plugin or 'its callee'} does not accept",
        probe=probe,
        quality=f"calls {call} in the old way",
        needs_proof=True,
    )


def _given(holder: ast.AST, keyword: str) -> set[str]:
    """The functions that are called with a keyword."""
    calls = (node for node in ast.walk(holder) if isinstance(node, ast.Call))
    return {last_name(node.func) for node in calls if any(one.arg == keyword for one in node.keywords)}


def _passed_on(site: Site, last: Site, call: _Call) -> Suspicion:
    """One library's keyword, which another does not know and hands on. Both lines are published, so it once worked."""
    return Suspicion(
        provider=last.package,
        importer=site.package,
        site=site,
        symbol=call.keyword,
        explanation=f"{site.package} passes {call.keyword}, which {last.package} does not know and hands on to {call}",
        advice=f"Upgrade {site.name}, or go back to a {last.name} of its own age.",
    )


def _positional_counts(code: Code, name: str) -> set[int]:
    """Of all the calls of a method. An older release may try a second form in a helper elsewhere."""
    counts: set[int] = set()
    for tree in filter(None, (code.tree(file) for file in code.files if f".{name}".encode() in code.source(file))):
        names = {name, *_aliases(tree, name)}
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        counts |= {len(one.args) for one in calls if last_name(one.func) in names}
    return counts


def _aliases(tree: ast.Module, name: str) -> Iterator[str]:
    """A method may be handed to a helper as `callback=self.method`, and be called by that name."""
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg and last_name(node.value) == name:
            yield node.arg


def _producers(statements: Sequence[ast.stmt]) -> list[str]:
    """The functions whose results the innermost statement unpacks or indexes."""
    if not statements:
        return []
    statement = statements[-1]
    taken = [node.value for node in ast.walk(statement) if isinstance(node, ast.Subscript)]
    if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Tuple | ast.List):
        taken.append(statement.value)
    variables = {node.id for node in taken if isinstance(node, ast.Name)}
    for function in [one for one in statements if isinstance(one, Function)][-1:]:
        assignments = (node for node in ast.walk(function) if isinstance(node, ast.Assign))
        taken += [node.value for node in assignments if variables.intersection(map(last_name, node.targets))]
    values = (node.value if isinstance(node, ast.Await) else node for node in taken)
    return list(dict.fromkeys(last_name(node.func) for node in values if isinstance(node, ast.Call)))


def _returns_tuple(name: str, count: int, code: Code) -> bool | None:
    values = [node.value for one in code.functions(name) for node in ast.walk(one) if isinstance(node, ast.Return)]
    return any(isinstance(one, ast.Tuple) and count in (0, len(one.elts)) for one in values) if values else None
