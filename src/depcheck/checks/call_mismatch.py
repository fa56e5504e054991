"""`call-mismatch`: a call whose arguments do not fit another distribution's callee, or that stops a root's start."""

from __future__ import annotations

from collections.abc import Iterator
from difflib import get_close_matches

from depcheck.checks.context import ModuleContext
from depcheck.checks.fault import Fault
from depcheck.checks.severity import graded, package_of
from depcheck.checks.suspects import uses_of
from depcheck.facts.model import Shape, Use, line_of
from depcheck.facts.uses import CALLED
from depcheck.graph.sites import site_of_use
from depcheck.model import Finding
from depcheck.modules.module import Module
from depcheck.resolve.frame import Frame
from depcheck.resolve.receivers import receivers
from depcheck.resolve.signatures import Mismatch, Signature
from depcheck.resolve.values import ClassValue, FunctionValue, Value, lineage_of

RULE = "call-mismatch"


def check(context: ModuleContext, module: Module) -> Iterator[Finding]:
    return _Check(context).findings(module)


class _Check:
    def __init__(self, context: ModuleContext) -> None:
        self._context, self._linker = context, context.program.linker
        self._dotted, self._signatures = self._linker.dotted.resolve, self._linker.signatures

    def findings(self, module: Module) -> Iterator[Finding]:
        if words := set(self._suspects(module)):
            for frame, use in uses_of(self._context, module, words):
                for signature, doubt in self._callees(frame, use) if use.call else ():
                    yield from filter(None, [self._finding(frame, use, signature, doubt)])

    def _suspects(self, module: Module) -> Iterator[str]:
        mentions, signatures = self._linker.sources.mentions(module), self._signatures
        scope = self._linker.sources.facts(module).scope
        assigned = (binding for bindings in scope.bindings.values() for binding in bindings if binding.kind == "assign")
        on_import = " ".join([*(step.text for step in scope.steps), *(binding.text for binding in assigned)])
        for callee, shape in mentions.calls:
            value = self._dotted(callee).value
            word = callee.rpartition(".")[2]
            with_own = word in on_import and isinstance(value, FunctionValue | ClassValue)
            if (with_own or self._may_cross(module, value)) and self._mismatch(
                module, signatures.of(value), shape, with_own
            ):
                yield word
        for name, method, shape in mentions.inherited_calls:
            cls = self._linker.names.lookup(module.name, name).value
            crosses = isinstance(cls, ClassValue) and self._may_cross(module, cls)
            if crosses and self._mismatch(module, signatures.of_method(cls, method, skip=1), shape):
                yield method
        for name, method, called in mentions.receiver_uses:
            cls = self._dotted(name).value
            if (
                called
                and isinstance(cls, ClassValue)
                and self._mismatch(module, signatures.of_method(cls, method), called)
            ):
                yield method

    def _may_cross(self, module: Module, callee: Value) -> bool:
        if isinstance(callee, FunctionValue):
            return callee.frame.module.dist_name != module.dist_name or (
                callee.binding is not None and "**" in callee.binding.text
            )
        if not isinstance(callee, ClassValue):
            return False
        return any(
            base.frame.module.dist_name != module.dist_name for base in self._linker.classes.ancestry(callee).classes
        )

    def _mismatch(
        self, module: Module, signature: Signature | None, shape: Shape, with_own: bool = False
    ) -> Mismatch | None:
        found = self._signatures.mismatch(signature, shape) if signature else None
        return found if found and (with_own or found.callee.module.dist_name != module.dist_name) else None

    def _callees(self, frame: Frame, use: Use) -> Iterator[tuple[Signature | None, str | None]]:
        linker, signatures = self._linker, self._signatures
        owner = frame.function.owner if frame.function else None
        if owner and use.parts[:2] == ("super", CALLED) and len(use.parts) == 3:
            yield signatures.of_method(owner, use.parts[2], skip=1), None
        elif owner and use.parts[0] == "self" and len(use.parts) == 2:
            text = linker.sources.text(frame.module)
            # A subclass or the instance may have its own.
            if f"def {use.parts[1]}(" not in text and f"self.{use.parts[1]} =" not in text:
                yield signatures.of_method(owner, use.parts[1]), None
        else:
            for receiver in receivers(linker, frame, use):
                value = receiver.value
                if receiver.is_instance:
                    if len(receiver.attributes) == 1:
                        yield signatures.of_method(value, receiver.attributes[0]), receiver.doubt
                    continue
                for name in receiver.attributes:
                    value = linker.names.attribute(value, name).value
                if isinstance(value, FunctionValue | ClassValue):
                    yield signatures.of(value), receiver.doubt

    def _finding(self, frame: Frame, use: Use, signature: Signature | None, doubt: str | None) -> Finding | None:
        assert use.call
        found = self._mismatch(frame.module, signature, use.call, with_own=frame.function is None)
        if found is None or signature is None or any(map(self._signatures.is_replaced, (signature, found.callee))):
            return None
        callee, package = found.callee, package_of(self._context, found.callee.module)
        near = (
            get_close_matches(found.argument, callee.keywords, 1)
            if found.argument in use.call.keywords and found.argument
            else []
        )
        fault = Fault(
            rule=RULE,
            site=site_of_use(frame, use),
            failure=lineage_of("TypeError"),
            detail=found.raises,
            message=f"{frame.module.package} calls {callee.name}() of {package} with {found.problem}",
            provider=package,
            module=callee.module.name,
            symbol=f"{callee.name}({found.argument or ''})",
            doubt=doubt or ("the line raises either way" if _is_being_raised(frame, use) else None),
            hints=tuple(f"did you mean {name}?" for name in near if name != found.argument),
        )
        finding = graded(self._context, fault)
        # Short of stopping a root, a package's calls of its own functions are a type checker's business.
        return (
            finding
            if callee.module.dist_name != frame.module.dist_name or (finding and finding.severity == "error")
            else None
        )


def _is_being_raised(frame: Frame, use: Use) -> bool:
    line = line_of(use.at)
    raises = (step for step in frame.scope.steps if step.kind == "raise")
    return any(line_of(step.at) <= line <= line_of(step.at) + step.text.count("\n") for step in raises)
