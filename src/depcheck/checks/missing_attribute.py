"""`missing-attribute`: `module.name` or `Class.name`, where there is no such name."""

from __future__ import annotations

import re
from collections.abc import Iterator

from depcheck import limits
from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.hints import with_name_hints
from depcheck.checks.severity import graded, package_of
from depcheck.checks.suspects import uses_of
from depcheck.facts.model import Use
from depcheck.graph.sites import site_of_use
from depcheck.model import Finding
from depcheck.modules.module import Module
from depcheck.resolve.answers import Answer
from depcheck.resolve.frame import Frame
from depcheck.resolve.receivers import Receiver, receivers
from depcheck.resolve.values import ClassValue, ModuleValue, Value, lineage_of

RULE = "missing-attribute"


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    return _Check(context).findings(module)


class _Check:
    def __init__(self, context: ModuleContext) -> None:
        self._context, self._linker = context, context.program.linker

    def findings(self, module: Module) -> Iterator[Finding]:
        loops = self._linker.sources.mentions(module).module_loops
        words = self._suspects(module)
        for frame, use in uses_of(self._context, module, words, loops) if words or loops else ():
            if len(use.parts) > 1 and (loops or not words.isdisjoint(use.parts[1:])):
                for receiver in receivers(self._linker, frame, use):
                    yield from filter(None, [self._finding(frame, use, receiver)])

    def _suspects(self, module: Module) -> set[str]:
        mentions, dotted = self._linker.sources.mentions(module), self._linker.dotted.resolve
        is_root = self._context.program.is_root(module)
        answers = [answer for chain in mentions.chains if (answer := dotted(chain)).status == "missing"]
        # Outside the roots, a distribution's use of its own names could be no more than a note, unless it is fatal.
        words = {
            answer.reason or ""
            for answer in answers
            if is_root
            or self._dist_name_of(answer.value) != module.dist_name
            or self._is_used_on_import(module, answer.reason or "")
        }
        for cls, name, _ in mentions.receiver_uses:
            if (
                isinstance(value := dotted(cls).value, ClassValue)
                and self._on_instance(value, name).status == "missing"
            ):
                words.add(name)
        return words

    def _dist_name_of(self, owner: Value) -> str | None:
        if isinstance(owner, ClassValue):
            return owner.frame.module.dist_name
        module = self._linker.finder.find(owner.name) if isinstance(owner, ModuleValue) else None
        return module.dist_name if module else None

    def _is_used_on_import(self, module: Module, name: str) -> bool:
        sources = self._linker.sources
        lines = self._context.program.sites.lines_with(module, rf"\.{re.escape(name)}\b")
        return any(sources.function_at(sources.frame(module), line) is None for line in lines)

    def _on_instance(self, cls: ClassValue, name: str) -> Answer:
        return self._context.once(_instance_attribute, cls, name)

    def _finding(self, frame: Frame, use: Use, receiver: Receiver) -> Finding | None:
        owner = receiver.value
        for index, name in enumerate(receiver.attributes):
            is_instance = receiver.is_instance and index == 0
            answer = self._on_instance(owner, name) if is_instance else self._linker.names.attribute(owner, name)
            if answer.status == "missing":
                if is_instance and receiver.doubt and self._is_defined_by(frame.module, name):
                    return None
                return self._missing(frame, use, owner, name, answer, receiver.doubt)
            owner = answer.value
        return None

    def _is_defined_by(self, module: Module, name: str) -> bool:
        text = self._linker.sources.text(module)
        return any(sign in text for sign in (f"def {name}(", f".{name} =", f" {name}: ", f" {name} = ", "isinstance("))

    def _missing(
        self, frame: Frame, use: Use, owner: Value, name: str, answer: Answer, doubt: str | None
    ) -> Finding | None:
        context, linker = self._context, self._linker
        if isinstance(owner, ModuleValue):
            provider, module, symbol = linker.finder.find(owner.name), owner.name, name
            detail = f"module {module!r} has no attribute {name!r}"
            if provider and provider.locations and linker.modules.is_absence(f"{module}.{name}"):
                return None  # its import is the finding
            if linker.failures.load_failure(module):
                return None
        else:
            provider, module, symbol = owner.frame.module, owner.frame.module.name, f"{owner.name}.{name}"
            detail = f"{owner.name!r} has no attribute {name!r}"
        if provider is None or self._is_imported(frame, f"{module}.{name}"):
            return None
        package = package_of(context, linker.modules.owning_module(provider))
        fault = Fault(
            rule=RULE,
            site=site_of_use(frame, use),
            failure=answer.raises or lineage_of("AttributeError"),
            detail=detail,
            message=f"{frame.module.package} uses {module}.{symbol}, which {package} does not have",
            provider=package,
            module=module,
            symbol=symbol,
            doubt=doubt if answer.certain else answer.reason,
            only_with=answer.only_with,
        )
        return with_name_hints(context, graded(context, fault), owner, answer)

    def _is_imported(self, frame: Frame, dotted: str) -> bool:
        """After `import a.b`, a missing `a.b` is that import's finding."""
        steps = (*frame.scope.steps, *self._linker.sources.frame(frame.module).scope.steps)
        return any(step.kind == "import" and f"{step.text}.".startswith(f"{dotted}.") for step in steps)


def _instance_attribute(context: ModuleContext, cls: ClassValue, name: str) -> Answer:
    """The object may be of a subclass, so a name that the provider uses anywhere is let pass."""
    linker = context.program.linker
    answer = linker.classes.instance_member(cls, name)
    if answer.status != "missing":
        return answer
    related = filter(None, map(linker.finder.find, context.program.reach.names_in(cls.frame.module.dist_name)))
    is_used = cls.frame.module.is_stdlib or any(_mentions(module, name) for module in related if not module.is_stubbed)
    return answer._replace(status="unknown") if is_used else answer


def _mentions(module: Module, name: str) -> bool:
    try:
        return name.encode() in module.tree.read(module.source or "", limits.SOURCE_FILE_BYTES)
    except OSError:
        return True
