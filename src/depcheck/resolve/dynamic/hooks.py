"""Names that a module provides although no statement of its own binds them."""

from __future__ import annotations

import ast
import re
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING

from depcheck.facts import traits
from depcheck.facts.binary_names import mentions
from depcheck.facts.model import END, Binding, Block
from depcheck.facts.summary import is_of_sys, last_name, string_of
from depcheck.modules import stdlib
from depcheck.modules.module import Module
from depcheck.resolve.answers import MISSING, PERHAPS, PRESENT, Answer, Cause, Condition, unknown
from depcheck.resolve.frame import Frame
from depcheck.resolve.values import ClassValue, FunctionValue, ModuleValue, Value, one_line
from depcheck.trees.local import LocalTree

if TYPE_CHECKING:
    from depcheck.resolve.linker import Linker

_NO_SUCH_NAME = "no_such_name_e5b1"  # a hook that serves this serves anything
_PLATFORM_WORD = re.compile(r"(?i)platform|win(32|dows)|darwin|macos|^(nt|posix)$")


class Dynamic:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker
        self.declared_modules = linker.ledger.memo(self._declared_modules)
        self._stub = cache(_stub_of)
        self.is_lazy = linker.ledger.memo(self._is_lazy)

    def lookup(self, module: Module, name: str, static: Answer) -> Answer:
        """`static` is what the module's statements say: a star import may have left it unknown."""
        linker = self._linker
        if module.kind != "namespace" and module.is_stubbed:
            return self._compiled(module, name, static)
        if problem := linker.sources.facts(module).problem:
            if module.kind != "namespace":
                return unknown(f"{module.file} {problem}")
            if any(module.tree.kind(f"{folder}/__init__.pyi") for folder in module.locations):
                return unknown("its folder holds only the stub of a compiled module")
            return self._from_outside(module, name) or MISSING
        best = static
        for mechanism in (self._hook, linker.replacements.lookup, linker.writes.lookup, self._from_outside):
            answer = mechanism(module, name)
            if answer and answer.status == "present":
                return answer
            if answer and best.status == "missing":
                best = answer
        if best.status != "missing":
            return self.declared(module, name) or self._dated_by_typeshed(module, name) or best
        bindings = linker.sources.frame(module).scope.bindings.get(name, ())
        is_bound = any((binding.module, binding.symbol) != (module.name, name) for binding in bindings)
        if is_bound and linker.failures.load_failure(module.name):
            return unknown(f"{module.name} cannot be loaded")
        if linker.patches.decorates_into(module, name):
            return unknown("a decorator elsewhere may add it")
        if self._is_bound_in_passing(module, name):
            return PERHAPS
        if module.kind == "extension" and (in_binary := mentions(module.tree, module.path, name)) is not False:
            reason = f"{module.file} may not be compiled from the source beside it"
            return unknown(reason) if in_binary else Answer("missing", reason, certain=False)
        return best._replace(only_with=self._only_with(module, name))

    def _is_bound_in_passing(self, module: Module, name: str) -> bool:
        """By `:=`, by code in a string, or through a function's or a frame's globals."""
        file = self._linker.sources.file(module)
        if not file.has_word(name):
            return False
        if any(isinstance(file.parent(change.target), ast.NamedExpr) for change in file.changes(name)):
            return True
        binds = re.compile(rf"(?m)^ *(def |class )?{re.escape(name)} *[(=]")
        if file.calls("exec", "exec_") and any(map(binds.search, file.strings_with(name))):
            return True
        keys = (change.key for word in ("f_globals", "__globals__") for change in file.changes(word))
        is_stored = name in map(string_of, keys) or any(last_name(one.value) != "self" for one in file.stores(name))
        reaches = file.mentions("f_globals", "__globals__") or any(
            is_of_sys(one, "modules") for one in file.spelling("modules")
        )
        return is_stored and reaches

    def _only_with(self, module: Module, name: str) -> Condition | None:
        linker = self._linker
        frame = linker.sources.frame(module)
        blocks = [item.block for item in frame.scope.bindings.get(name, ()) if item.kind not in ("declare", "del")]
        for star in frame.scope.stars:
            origin = linker.finder.find(star.module) if star.block else None
            blocks += [star.block] if origin is None or linker.sources.file(origin).has_word(name) else []
        around = [held for block in blocks for held in frame.enclosing(block)]
        if any(block.test.summary.matches(_PLATFORM_WORD) for _, block in around):
            return "another platform"
        return "an optional package" if any(self._asks_for_an_option(frame, *held) for held in around) else None

    def _asks_for_an_option(self, frame: Frame, index: int, block: Block) -> bool:
        linker = self._linker
        if block.kind in ("try", "no-exception"):
            failure = linker.failures.outcome(frame, block.partner or index).failure
            return failure is not None and failure.is_optional
        if block.kind not in ("if", "else") or block.inert:
            return False
        if linker.evaluator.attempt(frame, block.test, block.parent, block.at).trace.met_absence:
            return True
        flags = (item for name in block.test.summary.of(ast.Name) for item in frame.scope.bindings.get(name.id, ()))
        held = (frame.scope.blocks[flag.block] for flag in flags if flag.at < block.at)
        return any(
            self._asks_for_an_option(frame, handler.partner, frame.scope.blocks[handler.partner])
            for handler in held
            if handler.kind == "handler"
        )

    def _is_lazy(self, module: Module) -> bool:
        facts = self._linker.sources.glance(module)
        return "__getattr__" in facts.scope.bindings or module.name in facts.tampering.aliases

    def may_shadow(self, module: Module, name: str) -> bool:
        """Whether a lazy package serves something else under the name of a submodule, as with `from .f import f`."""
        declared = self.is_lazy(module) and self.declared(module, name)
        return bool(declared and declared.value != ModuleValue(f"{module.name}.{name}"))

    def declared(self, module: Module, name: str) -> Answer | None:
        """What a lazy module tells type checkers of a name, under TYPE_CHECKING or in a stub."""
        linker = self._linker
        if module.is_stdlib or not self.is_lazy(module):
            return None
        for described in filter(None, (module, self._stub(module))):
            frame = linker.sources.frame(described)
            for binding in frame.scope.bindings.get(name, ()):
                if described is module and not frame.scope.blocks[binding.block].inert:
                    continue  # it is meant to run, and has been weighed
                if binding.kind == "from" and not self._is_for_an_absent_package(frame, binding.block):
                    origin, symbol = binding.module, binding.symbol
                    if origin == module.name:
                        return Answer("present", value=ModuleValue(f"{origin}.{symbol}"))
                    if (tabled := self._tabled_origins(module, name)) and origin not in tabled:
                        if len(tabled) > 1:
                            return PRESENT
                        origin, symbol = tabled.pop(), name
                    return Answer("present", value=linker.names.lookup(origin, symbol).value, loads=(origin,))
                if binding.kind != "del":
                    return PRESENT
        return None

    def _tabled_origins(self, module: Module, name: str) -> set[str]:
        """The table is what runs, and the import for type checkers may be out of date."""
        linker, texts = self._linker, traits.beside_in_tables(self._linker.sources.file(module), name)
        spelt = (one for text in texts for one in (f"{module.name}.{text.lstrip('.')}", text) if one != module.name)
        return {one for one in spelt if linker.names.lookup(one, name).status == "present"}

    def _is_for_an_absent_package(self, frame: Frame, block: int) -> bool:
        """Type checkers are told of the real class, where the running module serves a dummy that loads nothing."""
        blocks, conditions = frame.scope.blocks, []
        for _, held in frame.enclosing(block):
            if held.kind in ("if", "else") and blocks[held.parent].inert:
                conditions.append((held, held.kind == "if"))
            elif held.kind == "no-exception":  # `try: if not is_available(): raise …`
                raising = (step for step in frame.scope.steps if step.kind == "raise")
                tests = (blocks[step.block] for step in raising if blocks[step.block].parent == held.partner)
                conditions += [(test, test.kind == "else") for test in tests]
        evaluator = self._linker.evaluator
        runs = ((evaluator.test(frame, one.test, 0, one.at, by_default=True), wanted) for one, wanted in conditions)
        return any(run.value is not way and (run.trace.met_absence or run.value is (not way)) for run, way in runs)

    def _declared_modules(self, module: Module) -> set[str]:
        """Those that a lazy module imports, for type checkers too."""
        frames = (self._linker.sources.frame(one) for one in (module, self._stub(module)) if one)
        steps = (step for frame in frames for step in frame.scope.steps)
        return {f"{step.module}{name}" for step in steps for name in ("", *(f".{name}" for name in step.names))}

    def hook_of(self, module: Module) -> Value:
        """A module's `__getattr__` as first defined: what rebinds it later only wraps it, in a cache for instance."""
        return self._linker.evaluator.name(self._linker.sources.frame(module), "__getattr__", initial=True)

    def ask(self, hook: Value, name: str) -> Answer:
        """Run a `__getattr__` in the abstract."""
        evaluator = self._linker.evaluator
        run = evaluator.call(hook, name)
        if run.raised:
            if run.trace.unloadable:  # that is a finding of its own
                return Answer("present", certain=False, loads=tuple(run.trace.unloadable))
            if run.trace.met_absence or "ModuleNotFoundError" in run.raised.lineage:
                return unknown("it is served lazily, from a module that cannot be loaded")
            if not {"AttributeError", "ImportError"}.intersection(run.raised.lineage):
                return unknown(f"its __getattr__ raises {run.raised.lineage[0]}")
            control = evaluator.call(hook, _NO_SUCH_NAME).raised
            usual = control.message.replace(_NO_SUCH_NAME, name) if control else ""
            said = one_line(run.raised.message) if run.raised.message != usual else None
            return Answer("missing", said or None, raises=run.raised.lineage)
        if not evaluator.call(hook, _NO_SUCH_NAME).raised:
            return unknown("its __getattr__ cannot be followed")
        value = run.value if isinstance(run.value, ModuleValue | ClassValue | FunctionValue) else PRESENT.value
        return Answer("present", None, not run.trace.may_raise, value, tuple(dict.fromkeys(run.trace.imports)))

    def _hook(self, module: Module, name: str) -> Answer | None:
        linker = self._linker
        frame = linker.sources.frame(module)
        if name == "__getattr__" or "__getattr__" not in frame.scope.bindings:
            return None
        hooks = linker.names.reaching(frame, frame.scope.bindings["__getattr__"], 0, END).bindings
        if not hooks:
            return None
        if len(hooks) == 1 and hooks[0].kind == "class" and len(hooks[0].decorators) == 1 and not hooks[0].bases:
            return self._class_as_hook(frame, hooks[0], name)
        if any("cache" not in decorator.head for hook in hooks for decorator in hook.decorators):
            return unknown("its __getattr__ is decorated")
        answer = self.ask(self.hook_of(module), name)
        if answer.status == "present" and module.name in linker.sources.facts(module).tampering.aliases:
            return answer._replace(certain=False)  # whoever imports it may get another module
        if answer.status == "unknown" and hooks[0].value.summary.calls("attach_stub") and self._stub(module):
            return self.declared(module, name) or MISSING  # the stub is the loader's table
        return answer

    def _class_as_hook(self, frame: Frame, hook: Binding, name: str) -> Answer:
        """A decorator makes a hook of a class, and the hook serves the class's members."""
        linker = self._linker
        cls = linker.sources.definition(frame, "__getattr__", hook)
        if isinstance(cls, ClassValue) and name in linker.sources.members(cls):
            return PERHAPS
        maker = linker.names.resolve(frame, hook.decorators[0].name, hook.block, hook.at - 1)
        fills_itself = any(not call.args for call in linker.sources.summary(cls).calls("locals", "vars"))
        is_plain = isinstance(maker, FunctionValue) and not fills_itself
        if is_plain and traits.serves_only_members(linker.sources.summary(maker)):
            return MISSING
        return unknown("its __getattr__ is decorated")

    def _from_outside(self, module: Module, name: str) -> Answer | None:
        linker = self._linker
        if linker.patches.adds(module.name, name, near=module.name):
            return PERHAPS
        for writer in linker.patches.computed_writers(module):
            # Only a package's own code is taken to add arbitrary names to it. Others save and restore what is there.
            if (
                writer.dist_name == module.dist_name and linker.writes.may_set(writer, module, name)
            ) or linker.sources.file(writer).quotes(name):
                return unknown(f"{writer.name} sets computed names on it")
        submodule = linker.modules.status(f"{module.name}.{name}") if module.locations else MISSING
        if submodule.cause is Cause.ANY_CHILD and not name.islower():  # no module is named so
            return None
        return submodule if submodule.status != "missing" else None

    def _compiled(self, module: Module, name: str, static: Answer) -> Answer:
        """A stub proves presence at best, since stubs leave real names out."""
        linker = self._linker
        bindings = linker.sources.frame(module).scope.bindings.get(name, [])
        # A stub imports names for its own annotations, which the real module need not have.
        is_declared = static.status == "present" and not any(one.kind in ("from", "module") for one in bindings)
        if module.is_stdlib and self._dated_by_table(module, name, is_declared):
            return PERHAPS if linker.patches.adds(module.name, name, near=module.name) else MISSING
        if static.status == "present" or any(binding.kind == "declare" and not binding.block for binding in bindings):
            return Answer("present", certain=static.certain, value=static.value if module.is_stdlib else PRESENT.value)
        if answer := self._from_outside(module, name) if linker.patches.replaces(module.name, name) else None:
            return answer
        if module.is_stdlib:
            return self._standard(module, name)
        if bindings:
            return PERHAPS
        if module.kind == "extension" and name[:2] != "__" and mentions(module.tree, module.path, name) is False:
            return Answer("missing", f"{module.file} is compiled, and the name is nowhere in its bytes", certain=False)
        return unknown(f"{module.name} is compiled", Cause.COMPILED)

    def _dated_by_table(self, module: Module, name: str, is_declared: bool) -> bool:
        """Typeshed forgets old Pythons. Where it still has a word to say, it knows of more builds than the table."""
        version = self._linker.environment.python.version
        if is_declared and version >= stdlib.OLDEST_STUBBED:
            return False
        # Private names change between bug-fix releases too, and the table knows only the latest.
        return (module.kind == "stub" or name[0] != "_") and stdlib.lacks(module.name, name, version)

    def _dated_by_typeshed(self, module: Module, name: str) -> Answer | None:
        stub = self._stub(module) if module.is_stdlib else None
        return MISSING if stub and self._standard(stub, name).status == "missing" else None

    def _standard(self, module: Module, name: str) -> Answer:
        """Typeshed proves absence only where it dates a name, or places it, outside the target."""
        linker = self._linker
        frame = linker.sources.frame(module)
        bindings = frame.scope.bindings.get(name)
        if not bindings or name.startswith("_") or linker.environment.python.version < stdlib.OLDEST_STUBBED:
            return unknown(f"{module.name} is known only from its stub")
        states = [linker.guards.state(frame, binding.block, binding.at) for binding in bindings]
        if min(states) < max(states) or min(states).name != "DEAD":
            return PRESENT
        tests = [held.test for binding in bindings for _, held in frame.enclosing(binding.block)]
        if any(test.summary.mentions("platform") for test in tests):
            return unknown(f"{module.name}.{name} depends on the platform")
        return MISSING


def _stub_of(module: Module) -> Module | None:
    if module.is_stdlib and (standard := stdlib.stub_path(module.name)):
        return replace(module, source=standard, tree=LocalTree())
    return replace(module, source=f"{module.path}i") if module.tree.kind(f"{module.path}i") == "file" else None
