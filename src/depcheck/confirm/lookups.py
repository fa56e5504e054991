"""Ask the interpreter for the missing thing itself, without running the line that uses it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from depcheck.confirm.child import Outcome, Raised, Steps
from depcheck.confirm.sites import Site, module_name
from depcheck.model import Finding


@dataclass(frozen=True)
class Lookup:
    """Code that must run, and then tests of which one must raise `exception` if the finding is true."""

    preparation: str
    tests: tuple[str, ...]
    exception: str
    if_absent: str
    if_present: str
    wanted: str = ""  # a module that is looked for; failing to find another is no answer

    @property
    def steps(self) -> Steps:
        return self.preparation, *self.tests

    def absence(self, outcomes: Sequence[Outcome]) -> Raised | None:
        """The exception that shows the thing to be absent."""
        if outcomes[0].failed:
            return None
        raised = (outcome.raised[0] for outcome in outcomes[1:] if outcome.raised)
        return next((problem for problem in raised if self._is_expected(problem)), None)

    def _is_expected(self, problem: Raised) -> bool:
        if "ModuleNotFoundError" not in problem.classes:
            return self.exception in problem.classes
        parts = self.wanted.split(".")
        return any(f"named '{'.'.join(parts[:count])}'" in problem.message for count in range(1, len(parts) + 1))


def importing(module: str) -> str:
    return f"module = __import__('importlib').import_module({module!r})"


def lookup_for(finding: Finding, site: Site) -> Lookup | None:
    module, symbol = finding.module, finding.symbol
    if finding.rule == "call-mismatch":
        return _call(finding, site)
    if not module:
        return None
    if finding.rule == "missing-module" or (finding.rule == "broken-entry-point" and not symbol):
        return Lookup("", (importing(module),), "ModuleNotFoundError", "the module is absent", "it imports", module)
    if not symbol or not all(part.isidentifier() for part in symbol.split(".")):
        return None
    if finding.rule == "abstract-method" and (user := module_name(finding.file or "")):
        cls, _, method = symbol.rpartition(".")
        test = f"if {method!r} in cls.__abstractmethods__: raise TypeError({method!r})"
        return Lookup(
            f"{importing(user)}\ncls = module.{cls}", (test,), "TypeError", "it is abstract", "it has the method"
        )
    if finding.rule == "missing-name":
        test = f"from {module} import {symbol}"
        return Lookup(importing(module), (test,), "ImportError", "the name is absent", "the name exists")
    if finding.rule in ("missing-attribute", "broken-entry-point", "broken-reference"):
        return Lookup(_reaching(module), (f"module.{symbol}",), "AttributeError", "the name is absent", "it exists")
    return None


def _reaching(dotted: str) -> str:
    """Code that binds `module` to a module, or to a class inside one."""
    head, *rest = dotted.split(".")
    code = [importing(head)]
    for count, part in enumerate(rest, 1):
        code += [f"try: {importing('.'.join([head, *rest[:count]]))}", f"except ImportError: module = module.{part}"]
    return "\n".join(code)


def _call(finding: Finding, site: Site) -> Lookup | None:
    caller, tests = module_name(finding.file or ""), tuple(site.bindings())
    if not caller or not tests:
        return None
    scope = f"{importing(caller)}\nglobals().update({{**vars(module), 'bind': bind, 'method_of': method_of}})\n"
    return Lookup(scope + site.local_imports(), tests, "TypeError", "the arguments do not fit", "the arguments fit")
