"""`call-mismatch`: a call whose arguments do not fit another distribution's callee, or that stops a root's start."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from depcheck.facts.model import Shape, Use
from depcheck.facts.uses import CALLED
from depcheck.grading.evidence import Evidence
from depcheck.graph.sites import site_of_use
from depcheck.graph.view import View
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer
from depcheck.resolve.frame import Frame
from depcheck.resolve.signatures import Mismatch, Signature
from depcheck.resolve.values import ClassValue, FunctionValue, Value, lineage_of

RULE = "call-mismatch"


def check(view: View, module: Module) -> Iterator[Evidence | None]:
    on_import = _called_on_import(view, module)
    for frame, use in view.uses(module, set(_suspects(view, module, on_import))):
        for signature, doubt in _callees(view, frame, use) if use.call else ():
            with_own = frame.function is None and use.parts[-1] in on_import
            yield _evidence(view, frame, use, signature, doubt, with_own) if signature else None


def _called_on_import(view: View, module: Module) -> set[str]:
    """The last names of the calls that are whole statements, or whole values, at the top level."""
    scope = view.facts(module).scope
    values = (binding.value for bindings in scope.bindings.values() for binding in bindings)
    return {code.callee.rpartition(".")[2] for code in (*(step.code for step in scope.steps), *values) if code.callee}


def _suspects(view: View, module: Module, on_import: set[str]) -> Iterator[str]:
    mentions, signatures = view.mentions(module), view.signatures
    for word, callee, shape in mentions.calls:
        answer, with_own = view.spelt(module, callee), word in on_import
        if answer.status == "present" and (with_own or _may_cross(view, module, answer.value)):
            yield from [word] if _mismatch(view, module, signatures.of(answer.value), shape, with_own) else ()
    for line, method, shape in mentions.inherited_calls:
        cls = getattr(view.function_at(view.frame(module), line), "owner", None)
        if cls and _may_cross(view, module, cls):
            yield from [method] if _mismatch(view, module, signatures.of_method(cls, method, skip=1), shape) else ()
    for name, method, called in mentions.receiver_uses:
        if called and isinstance(cls := view.spelt(module, name).value, ClassValue):
            yield from [method] if _mismatch(view, module, signatures.of_method(cls, method), called) else ()


def _may_cross(view: View, module: Module, callee: Value) -> bool:
    if isinstance(callee, FunctionValue):
        forwards = callee.binding is not None and callee.binding.may_take_any_keyword
        return forwards or callee.frame.module.dist_name != module.dist_name
    bases = view.ancestry(callee).classes if isinstance(callee, ClassValue) else ()
    return any(base.frame.module.dist_name != module.dist_name for base in bases)


def _mismatch(
    view: View, module: Module, signature: Signature | None, shape: Shape, with_own: bool = False
) -> Mismatch | None:
    found = view.signatures.mismatch(signature, shape) if signature else None
    return found if found and (with_own or found.callee.module.dist_name != module.dist_name) else None


def _callees(view: View, frame: Frame, use: Use) -> Iterator[tuple[Signature | None, str | None]]:
    signatures, method = view.signatures, use.parts[-1]
    owner = frame.function.owner if frame.function else None
    if owner and use.parts == ("super", CALLED, method):
        yield signatures.of_method(owner, method, skip=1), _mixed_in(view, owner)
    elif owner and use.parts == ("self", method):
        yield signatures.of_method(owner, method), None
    else:
        for receiver in view.receivers(frame, use):
            if not receiver.is_instance:
                answer = view.follow(Answer("present", value=receiver.value), receiver.attributes)
                yield signatures.of(answer.value) if answer.status == "present" else None, receiver.doubt
            elif len(receiver.attributes) == 1 and isinstance(receiver.value, ClassValue):
                yield signatures.of_method(receiver.value, method), receiver.doubt


def _mixed_in(view: View, cls: ClassValue) -> str | None:
    """In a class that has this one among several bases, `super()` may lead to another."""
    siblings = (one for bound in cls.frame.scope.bindings.values() for one in bound if one.kind == "class")
    is_mixed = any(base.name == cls.name for sibling in siblings for base in sibling.bases[:-1])
    return "a subclass may put another base next" if is_mixed or cls.name.endswith("Mixin") else None


def _evidence(
    view: View, frame: Frame, use: Use, signature: Signature, doubt: str | None, with_own: bool
) -> Evidence | None:
    assert use.call
    found = _mismatch(view, frame.module, signature, use.call, with_own)
    if found is None or any(map(view.signatures.is_replaced, (signature, found.callee))):
        return None
    files = view.files_with(frame.module, use.parts[-1]) if use.parts[0] == "self" else ()
    if any(file.defines(use.parts[-1]) or file.stores(use.parts[-1]) for file in files):
        return None  # a subclass or the instance may have its own
    callee, package, argument = found.callee, view.package_of(found.callee.module), found.argument or ""
    near = get_close_matches(argument, callee.keywords, 1) if argument in use.call.keywords else []
    is_raised = any(step.kind == "raise" and step.at <= use.at < step.end for step in frame.scope.steps)
    return Evidence(
        rule=RULE,
        site=site_of_use(frame, use),
        failure=lineage_of("TypeError"),
        detail=found.raises,
        message=f"{frame.module.package} calls {callee.name}() of {package} with {found.problem}",
        provider=package,
        module=callee.module.name,
        symbol=f"{callee.name}({argument})",
        doubt=doubt or ("the line raises either way" if is_raised else None),
        matters_only_if_fatal=callee.module.dist_name == frame.module.dist_name,
        hints=tuple(f"did you mean {name}?" for name in near if name != argument),
    )
