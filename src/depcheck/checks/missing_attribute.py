"""`missing-attribute`: `module.name` or `Class.name`, where there is no such name."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from depcheck.checks.hints import name_hints
from depcheck.facts.model import Use, line_of
from depcheck.grading.evidence import Evidence
from depcheck.graph.sites import site_of_use
from depcheck.graph.view import View
from depcheck.modules.module import Module, ancestors
from depcheck.resolve.answers import Answer
from depcheck.resolve.frame import Frame
from depcheck.resolve.receivers import Receiver
from depcheck.resolve.values import ClassValue, ModuleValue, Unknown, Value, lineage_of

RULE = "missing-attribute"


def check(view: View, module: Module) -> Iterator[Evidence | None]:
    for frame, use in view.uses(module, set(_suspects(view, module))):
        for receiver in view.receivers(frame, use) if len(use.parts) > 1 else ():
            yield _evidence(view, frame, use, receiver)


def _suspects(view: View, module: Module) -> Iterator[str]:
    mentions = view.mentions(module)
    for answer in (view.spelt(module, chain) for chain in mentions.chains):
        if answer.name and not (
            _is_beneath_notice(view, module, answer.value)
            and all(_is_in_a_function(view, module, line) for line in view.file(module).lines_with(answer.name))
        ):
            yield answer.name
    for cls, name, _ in mentions.receiver_uses:
        if isinstance(value := view.spelt(module, cls).value, ClassValue):
            yield from [name] if view.once(_on_instance, value, name).status == "missing" else ()


def _is_beneath_notice(view: View, user: Module, owner: Value) -> bool:
    """Outside the roots, a distribution's use of its own names could be no more than a note, unless it is fatal."""
    provider = _module_of(view, owner)
    return provider is not None and provider.dist_name == user.dist_name and not view.is_root(user)


def _is_in_a_function(view: View, module: Module, line: int) -> bool:
    return view.function_at(view.frame(module), line) is not None


def _module_of(view: View, owner: Value) -> Module | None:
    if isinstance(owner, ClassValue):
        return owner.frame.module
    return view.module(owner.name) if isinstance(owner, ModuleValue) else None


def _evidence(view: View, frame: Frame, use: Use, receiver: Receiver) -> Evidence | None:
    answer, attributes = Answer("present", value=receiver.value), receiver.attributes
    if receiver.is_instance:
        answer, attributes = view.once(_on_instance, receiver.value, attributes[0]), ()
    answer = view.follow(answer, attributes)
    owner, name, provider = answer.value, answer.name, answer.name and _module_of(view, answer.value)
    if not provider or isinstance(owner, Unknown):
        return None
    if _is_beneath_notice(view, frame.module, owner) and _is_in_a_function(view, frame.module, line_of(use.at)):
        return None
    if isinstance(owner, ModuleValue):
        module, symbol, detail = owner.name, name, f"module {owner.name!r} has no attribute {name!r}"
        # Its import is the finding.
        if (provider.locations and view.is_absence(f"{module}.{name}")) or view.load_failure(module):
            return None
    else:
        module, symbol, detail = provider.name, f"{owner.name}.{name}", f"{owner.name!r} has no attribute {name!r}"
    if f"{module}.{name}" in view.once(_imported, frame):
        return None  # after `import a.b`, a missing `a.b` is that import's finding
    package = view.package_of(provider)
    return Evidence(
        rule=RULE,
        site=site_of_use(frame, use),
        failure=answer.raises or lineage_of("AttributeError"),
        detail=detail,
        message=f"{frame.module.package} uses {module}.{symbol}, which {package} does not have",
        provider=package,
        module=module,
        symbol=symbol,
        doubt=receiver.doubt if answer.certain else answer.reason,
        only_with=answer.only_with,
        more_hints=partial(name_hints, view, package, owner, name, answer),
    )


def _imported(view: View, frame: Frame) -> set[str]:
    steps = (*frame.scope.steps, *view.frame(frame.module).scope.steps)
    return {name for step in steps if step.kind == "import" for name in (step.module, *ancestors(step.module))}


def _on_instance(view: View, cls: ClassValue, name: str) -> Answer:
    """The object may be of a subclass, so a name that the provider uses anywhere is let pass."""
    answer, provider = view.instance_member(cls, name), cls.frame.module
    if answer.status != "missing":
        return answer
    is_used = provider.is_stdlib or any(view.files_with(provider, name))
    return answer._replace(status="unknown") if is_used else answer._replace(name=name, value=cls)
