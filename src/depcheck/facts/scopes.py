"""The blocks, bindings and steps of one scope, from one pass over its statements."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import msgspec

from depcheck.facts import flow
from depcheck.facts.code import NO_CODE, Code
from depcheck.facts.literal_imports import absolute_name, literal_import
from depcheck.facts.model import (
    IN_CLASS,
    Binding,
    BindingKind,
    Block,
    BlockKind,
    Scope,
    Step,
    StepKind,
    finish,
    start,
)
from depcheck.facts.outline import Outline
from depcheck.facts.parsing import dotted_name
from depcheck.facts.source_text import SourceText
from depcheck.facts.summary import MUTATORS

_SUPPRESSORS = ("suppress", "raises", "assertRaises")

# Told of each expression that a statement evaluates, with its block and the names that a class body has bound.
OnExpression = Callable[[ast.expr, int, Mapping[str, object]], None]


class ScopeReader:
    def __init__(
        self,
        source: SourceText,
        package: str,
        *,
        outline: Outline | None = None,
        in_function: bool = False,
        on_expression: OnExpression | None = None,
        evaluates_annotations: bool = True,
    ) -> None:
        self.scope = Scope([Block("top", 0, 0)], {}, [], [])
        self.calls: list[tuple[str, ast.Call]] = []  # whole statements, and decorators with the name that they bind
        self._source, self._package, self._in_function = source, package, in_function
        self._spans = {span.line: span for span in outline.functions} if outline else {}
        self._on_expression = on_expression
        self._evaluates_annotations = evaluates_annotations
        self._bindings = self.scope.bindings  # a class's own while its body is read
        self._outer_names: set[str] = set()
        self._in_try = False
        self._loop: ast.stmt | None = None  # the outermost

    def read(self, body: Sequence[ast.stmt], block: int = 0) -> None:
        for statement in body:
            if self._on_expression:
                first = min([statement, *getattr(statement, "decorator_list", ())], key=start)
                self.scope.statements.append((start(first), block))
            visit = _VISITORS.get(type(statement).__name__)
            following = visit(self, statement, block) if visit else None
            if following is not None and self._in_function:
                block = following  # what comes after an early exit runs only when that is not taken

    def bind(self, name: str, binding: Binding) -> None:
        if name not in self._outer_names:
            self._bindings.setdefault(name, []).append(binding)
        if self._bindings is not self.scope.bindings and binding.kind in ("module", "from"):
            self.scope.bindings.setdefault(IN_CLASS + name, []).append(binding)

    def _block(self, kind: BlockKind, parent: int, at: int, test: Code = NO_CODE, inert: bool = False) -> int:
        blocks = self.scope.blocks
        blocks.append(Block(kind, parent, at, test, inert or blocks[parent].inert))
        return len(blocks) - 1

    def _step(self, kind: StepKind, node: ast.stmt, block: int, code: Code = NO_CODE) -> None:
        end = finish(node.test if isinstance(node, ast.If) else node)
        self.scope.steps.append(Step(kind, start(node), end, block, code=code))

    def _imports(self, kind: StepKind, node: ast.stmt, block: int, module: str, names: tuple[str, ...] = ()) -> None:
        self.scope.steps.append(Step(kind, start(node), finish(node), block, module, names))

    def _decorators(self, node: ast.FunctionDef | ast.ClassDef) -> tuple[Code, ...]:
        if node.decorator_list and self._bindings is self.scope.bindings:
            self.calls += [(node.name, call) for call in node.decorator_list if isinstance(call, ast.Call)]
        return tuple(map(self._source.code, node.decorator_list))

    def _may_raise(self, node: ast.stmt, block: int) -> None:
        if self._in_try:
            self._step("other", node, block)

    def _sees(self, block: int, *nodes: ast.expr | None) -> None:
        if self._on_expression:
            for node in filter(None, nodes):
                self._on_expression(node, block, {} if self._bindings is self.scope.bindings else self._bindings)

    def _visit_Import(self, node: ast.Import, block: int) -> None:
        for alias in node.names:
            self._imports("import", node, block, alias.name)
            bound = alias.name if alias.asname else alias.name.partition(".")[0]
            self.bind(alias.asname or bound, Binding("module", finish(node), block, bound))

    def _visit_ImportFrom(self, node: ast.ImportFrom, block: int) -> None:
        module = absolute_name(node.module or "", node.level, self._package)
        self._imports("import", node, block, module, tuple([alias.name for alias in node.names]))
        at = finish(node)
        for alias in node.names:
            if alias.name == "*":
                self.scope.stars.append(self.scope.steps[-1])
            else:
                self.bind(alias.asname or alias.name, Binding("from", at, block, module, alias.name))

    def _visit_FunctionDef(self, node: ast.FunctionDef, block: int) -> None:
        self._sees(block, *node.decorator_list)
        span = self._spans.get(node.lineno)
        end, parameters = (span.end, span.parameters) if span else (node.end_lineno or 0, "")
        binding = Binding("def", start(node), block, line=node.lineno, end=end, _parameters=parameters)
        binding.decorators = self._decorators(node)
        self.bind(node.name, binding)

    def _visit_ClassDef(self, node: ast.ClassDef, block: int) -> None:
        self._sees(block, *node.decorator_list, *node.bases, *(keyword.value for keyword in node.keywords))
        if node.bases or node.decorator_list:
            self._may_raise(node, block)
        outer, self._bindings = self._bindings, {}
        self.read(node.body, block)
        members, self._bindings = self._bindings, outer
        last = node.end_lineno or 0
        end = span.end if (span := self._spans.get(last)) else last
        binding = Binding("class", finish(node), block, line=node.lineno, end=end, decorators=self._decorators(node))
        binding.bases = tuple(map(self._source.code, node.bases))
        binding.metaclass = self._source.code(next((k.value for k in node.keywords if k.arg == "metaclass"), None))
        binding.members = msgspec.Raw(msgspec.msgpack.encode(members))
        self.bind(node.name, binding)

    def _visit_Assign(self, node: ast.Assign, block: int) -> None:
        self._assign(node, node.targets, node.value, block)

    def _visit_AnnAssign(self, node: ast.AnnAssign, block: int) -> None:
        if self._evaluates_annotations and not (self._in_function and self._bindings is self.scope.bindings):
            self._sees(block, node.annotation)
        annotation = self._source.code(node.annotation)
        if node.value:
            self._assign(node, [node.target], node.value, block, annotation)
        elif isinstance(node.target, ast.Name):
            self.bind(node.target.id, Binding("declare", finish(node), block, annotation=annotation))

    def _assign(
        self, node: ast.stmt, targets: list[ast.expr], value: ast.expr, block: int, annotation: Code = NO_CODE
    ) -> None:
        self._sees(block, value, *targets)
        module = self._evaluate(node, value, block, needed=False)
        kind: BindingKind = "module" if module else "assign"
        code = NO_CODE if module else self._source.code(value)
        if not isinstance(targets[0], ast.Name):
            self._may_raise(node, block)
        for target in targets:
            self._store(node, target, Binding(kind, finish(node), block, module, "", code, annotation))

    def _store(self, node: ast.stmt, target: ast.expr, binding: Binding) -> None:
        if isinstance(target, ast.Name):
            self.bind(target.id, binding)
        elif isinstance(target, ast.Tuple | ast.List):
            exact = binding.kind == "assign" and not any(isinstance(item, ast.Starred) for item in target.elts)
            for index, item in enumerate(target.elts):
                part = Binding("assign" if exact else "opaque", binding.at, binding.block)
                part.value = binding.value.item(index) if exact else binding.value
                self._store(node, item, part)
        elif isinstance(target, ast.Starred):
            self._store(node, target.value, binding)
        elif isinstance(target, ast.Subscript):
            self._mutate(node, target, binding.block)

    def _mutate(self, node: ast.stmt, changed: ast.expr, block: int) -> None:
        while isinstance(changed, ast.Subscript):
            changed = changed.value
        if isinstance(changed, ast.Name) and changed.id in self._bindings:
            statement = self._loop or node
            binding = Binding("mutate", finish(statement), block, value=self._source.statement(statement))
            if self._bindings[changed.id][-1].at != binding.at:
                self.bind(changed.id, binding)

    def _visit_AugAssign(self, node: ast.AugAssign, block: int) -> None:
        self._sees(block, node.value)
        if isinstance(node.target, ast.Attribute):
            self._sees(block, ast.copy_location(ast.Attribute(node.target.value, node.target.attr, ast.Load()), node))
        self._may_raise(node, block)
        self._mutate(node, node.target, block)

    def _visit_Expr(self, node: ast.Expr, block: int) -> None:
        value = node.value
        if isinstance(value, ast.Constant):
            return
        self._sees(block, value)
        if isinstance(value, ast.Call) and isinstance(value.func, ast.Attribute) and value.func.attr in MUTATORS:
            self._mutate(node, value.func.value, block)
        if isinstance(value, ast.Call):
            self.calls.append(("", value))
        self._evaluate(node, value, block, needed=True)

    def _evaluate(self, node: ast.stmt, value: ast.expr, block: int, *, needed: bool) -> str:
        """Note the steps of an expression. The result is the module that it stands for, if it imports one."""
        module, text = "", self._source.of(value)
        if ":=" in text:
            self._bind_walrus(value, block)
        if ("import" in text or "azy" in text) and not has_own_importer(self.scope):
            for call in flow.certain_calls(value):
                if found := literal_import(call, self._package):
                    self._imports("lazy" if found.lazy else "import", node, block, found.module)
                    module = found.result if call is value else module
        if not module and (needed or (self._in_try and not isinstance(value, ast.Constant))):
            self._step("evaluate", node, block, self._source.code(value))
        return module

    def _bind_walrus(self, value: ast.expr, block: int) -> None:
        for node in ast.walk(value):
            if isinstance(node, ast.NamedExpr):
                self.bind(node.target.id, Binding("assign", finish(node), block, value=self._source.code(node.value)))

    def _visit_Delete(self, node: ast.Delete, block: int) -> None:
        self._may_raise(node, block)
        for target in node.targets:
            self._store(node, target, Binding("del", finish(node), block))

    def _visit_Global(self, node: ast.Global | ast.Nonlocal, block: int) -> None:
        if self._in_function:
            self._outer_names.update(node.names)

    def _visit_Raise(self, node: ast.Raise, block: int) -> int:
        self._sees(block, node.exc, node.cause)
        self._step("raise", node, block, self._source.code(node.exc))
        return self._unreachable(node, block)

    def _visit_Return(self, node: ast.Return, block: int) -> int:
        if node.value:
            self._sees(block, node.value)
            self._evaluate(node, node.value, block, needed=False)
        return self._unreachable(node, block)

    def _unreachable(self, node: ast.stmt, block: int) -> int:
        return self._block("if", block, finish(node), Code(_text="False")) if self._in_function else block

    def _visit_Assert(self, node: ast.Assert, block: int) -> int:
        self._sees(block, node.test)
        test = self._source.code(node.test)
        failed = self._block("else", block, start(node), test)
        self._step("raise", node, failed, Code("AssertionError"))
        return self._block("if", block, start(node), test)

    def _visit_If(self, node: ast.If, block: int) -> int | None:
        self._sees(block, node.test)
        test, at = self._source.code(node.test), finish(node.test)
        if ":=" in self._source.of(node.test):
            self._bind_walrus(node.test, block)
        if self._in_try:
            self._step("evaluate", node, block, test)
        fixed = flow.fixed_truth(node.test)
        self.read(node.body, self._block("if", block, at + 1, test, fixed is False))
        if node.orelse:
            self.read(node.orelse, self._block("else", block, at + 1, test, fixed is True))
        leaves = flow.exit_condition([node], self._source) if self._in_function else None
        return self._block("else", block, at + 1, Code(_text=leaves)) if leaves else None

    def _visit_For(self, node: ast.For | ast.While, block: int) -> None:
        head = node.test if isinstance(node, ast.While) else node.iter
        self._sees(block, head)
        code = self._source.code(head)
        outer, self._loop = self._loop, self._loop or node
        if outer is None and not self._in_function:
            self._step("run", node, block, self._source.statement(node))
        else:
            self._may_raise(node, block)
        body = self._block("loop", block, finish(head), code)
        if not isinstance(node, ast.While):
            self._store(node, node.target, Binding("element", finish(head), body, value=code))
        self.read(node.body, body)
        self.read(node.orelse, self._block("loop", block, finish(head)))
        self._loop = outer

    def _visit_Match(self, node: ast.Match, block: int) -> None:
        self._sees(block, node.subject)
        for case in node.cases:
            test = Code(_text=flow.case_condition(self._source.of(node.subject), case))
            body = self._block("if", block, finish(node.subject), test)
            for pattern in ast.walk(case.pattern):
                if name := getattr(pattern, "name", None) or getattr(pattern, "rest", None):
                    self.bind(name, Binding("opaque", finish(node.subject), body))
                elif isinstance(pattern, ast.MatchValue | ast.MatchClass):
                    self._sees(block, pattern.value if isinstance(pattern, ast.MatchValue) else pattern.cls)
            self._sees(body, case.guard)
            self.read(case.body, body)

    def _visit_With(self, node: ast.With, block: int) -> None:
        in_try = self._in_try
        for item in node.items:
            manager = item.context_expr
            self._sees(block, manager)
            if item.optional_vars:
                entered = Binding("opaque", finish(manager), block, value=self._source.code(manager))
                self._store(node, item.optional_vars, entered)
            if isinstance(manager, ast.Call) and (dotted_name(manager.func) or "").endswith(_SUPPRESSORS):
                parent, block = block, self._block("try", block, start(node))
                self._handler(block, parent, finish(node), manager.args)
                self._in_try = True
            else:
                block = self._block("with", block, start(node), self._source.code(manager))
        self.read(node.body, block)
        self._in_try = in_try

    def _handler(self, body: int, parent: int, at: int, caught: Sequence[ast.expr]) -> int:
        index = self._block("handler", parent, at)
        blocks = self.scope.blocks
        blocks[index].partner, blocks[index].catches = body, tuple(map(self._source.code, caught))
        blocks[body].handlers += (index,)
        return index

    def _visit_Try(self, node: ast.Try, block: int) -> int | None:
        body = self._block("try", block, start(node))
        in_try, self._in_try = self._in_try, self._in_try or bool(node.handlers)
        self.read(node.body, body)
        self._in_try = in_try
        for handler in node.handlers:
            caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [*filter(None, [handler.type])]
            index = self._handler(body, block, start(handler), caught)
            self.scope.blocks[index].catches = self.scope.blocks[index].catches or (Code("BaseException"),)
            self.scope.blocks[index].rethrows = flow.rethrows(handler.body)
            if handler.name:
                self.bind(handler.name, Binding("opaque", start(handler), index))
            # The class is looked up only when an exception arrives, whichever that is.
            self._sees(self._block("loop", block, start(handler)), handler.type)
            self.read(handler.body, index)
        leaves = self._in_function and bool(node.handlers) and all(flow.exits(h.body) for h in node.handlers)
        succeeded = self._block("no-exception", block, finish(node.body[-1]))
        self.scope.blocks[succeeded].partner = body
        self.read(node.orelse, succeeded)
        self.read(node.finalbody, block)
        if self._in_function and node.handlers and flow.exits([*node.body, *node.orelse]):
            return self._after_returning_try(body, block, node)
        return succeeded if leaves else None

    def _after_returning_try(self, body: int, block: int, node: ast.Try) -> int:
        """What follows `try: return x` is a fallback, just as the handler is."""
        index = self._block("handler", block, finish(node))
        self.scope.blocks[index].partner = body
        return index

    def _visit_TypeAlias(self, node: Any, block: int) -> None:
        self.bind(node.name.id, Binding("opaque", finish(node), block))


def has_own_importer(scope: Scope) -> bool:
    return any(binding.kind == "def" for binding in scope.bindings.get("import_module", ()))


_VISITORS: dict[str, Callable[[ScopeReader, Any, int], int | None]] = {
    **{name[len("_visit_") :]: visit for name, visit in vars(ScopeReader).items() if name.startswith("_visit_")},
    "AsyncFunctionDef": ScopeReader._visit_FunctionDef,
    "AsyncFor": ScopeReader._visit_For,
    "While": ScopeReader._visit_For,
    "AsyncWith": ScopeReader._visit_With,
    "TryStar": ScopeReader._visit_Try,
    "Nonlocal": ScopeReader._visit_Global,
}
