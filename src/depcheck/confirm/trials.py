"""For each kind of finding: what to run, and what its outcome shows."""

from __future__ import annotations

import re
import signal
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from depcheck.confirm.child import Outcome, Raised, Steps
from depcheck.confirm.lookups import Lookup, importing, lookup_for
from depcheck.confirm.sites import full_path, module_name, read_site
from depcheck.environment.model import Environment
from depcheck.model import LOADER_RULES, Confirmation, Finding

Imports = Mapping[str, Outcome]  # how importing each module of the route ended

# These have no look-up of their own: the line must raise what the finding says.
_RAISE_AS_SAID = ("class-definition", "generated-code", "missing-operator", "refused-call", "result-shape")
_LOOKED_UP = ("broken-entry-point", "broken-reference", "abstract-method")
_RAISED_BY_RULE = {
    **dict.fromkeys(_RAISE_AS_SAID, "BaseException"),
    "missing-module": "ImportError",
    "missing-name": "ImportError",
    "missing-attribute": "AttributeError",
    "call-mismatch": "TypeError",
    "syntax-error": "SyntaxError",
    "version-guard": "BaseException",
}
_ABI_FAILURE = re.compile(r"binary incompatib|_ARRAY_API|multiarray|undefined symbol|ELF|compiled")
_NOT_FOUND = re.compile(r"(?:No module named|cannot import name) '([\w.]+)'")
_TELLING_CHARACTERS = 20  # a shorter message may stand in a symptom by chance


class Trial(Protocol):
    @property
    def route(self) -> tuple[str, ...]:
        """The modules to import first, in order."""

    @property
    def steps(self) -> Steps: ...

    def verdict(self, imports: Imports, outcomes: Sequence[Outcome]) -> Confirmation: ...


@dataclass(frozen=True)
class SourceTrial:
    """A line of Python: import its module, and see whether it fails there."""

    finding: Finding
    route: tuple[str, ...]
    lines: range
    lookup: Lookup | None

    @property
    def steps(self) -> Steps:
        return self.lookup.steps if self.lookup else ()

    def verdict(self, imports: Imports, outcomes: Sequence[Outcome]) -> Confirmation:
        absence = self.lookup.absence(outcomes) if self.lookup else None
        here = (raised for outcome in imports.values() for raised in outcome.raised if self._is_here(raised))
        # A statement with two missing names raises for the first, so only the look-up can judge the second.
        failure = next((raised for raised in here if absence or self._is_for_the_reason(raised)), None)
        if failure:
            return self._failure_verdict(failure, imports)
        loaded = imports[self.route[-1]] if self.route else Outcome(stopped="no import statement names the file")
        runs_at_import = self.finding.function is None and self.finding.rule in _RAISED_BY_RULE
        if runs_at_import and not loaded.failed:
            return self._loaded_verdict(absence)
        if self.lookup and not any(outcome.failed for outcome in outcomes):
            return Confirmation("refuted", self.lookup.if_present)
        if self.lookup and absence and not runs_at_import:
            unrun = "; the line is in a function, and was not run" if self.finding.function else ""
            return Confirmation("confirmed", f"{self.lookup.if_absent} ({absence}){unrun}")
        if self.lookup and absence:
            return Confirmation("untestable", f"{self.lookup.if_absent}, but the import stops earlier: {loaded}")
        obstacle = next((outcome for outcome in (*outcomes, loaded) if outcome.failed), None)
        return Confirmation("untestable", str(obstacle or "the line is in a function, and was not run"))

    def _failure_verdict(self, failure: Raised, imports: Imports) -> Confirmation:
        first, finding = self.route[0], self.finding
        if finding.severity == "error" and finding.when == "startup" and first in imports and not imports[first].failed:
            return Confirmation("refuted", f"the line fails, but not at start-up: {first} imports")
        return Confirmation("confirmed", f"the line fails with {failure}")

    def _loaded_verdict(self, absence: Raised | None) -> Confirmation:
        if self.lookup and absence:
            return Confirmation("refuted", f"{self.lookup.if_absent}, but {self.route[-1]} imports all the same")
        return Confirmation("refuted", f"{self.route[-1]} imports")

    def _is_here(self, raised: Raised) -> bool:
        if _RAISED_BY_RULE.get(self.finding.rule, "") not in raised.classes:
            return False
        whole_file = self.finding.rule == "syntax-error"  # parsers differ on which line to blame
        ending = f"/{self.finding.file}"
        return any(file.endswith(ending) and (whole_file or line in self.lines) for file, line in raised.frames)

    def _is_for_the_reason(self, raised: Raised) -> bool:
        file, line = raised.frames[-1]
        if self.finding.rule in ("syntax-error", "version-guard"):
            return True
        if self.finding.rule in _RAISE_AS_SAID:
            return (self.finding.raises or "").partition(":")[0] in raised.classes
        if self.finding.rule == "missing-module":  # it may be a provider's own `raise`
            return (
                file.endswith(f"/{self.finding.file}") and line in self.lines and "cannot import" not in raised.message
            )
        return self.finding.rule == "call-mismatch" and "argument" in raised.message


@dataclass(frozen=True)
class NativeTrial:
    """A binary: load it after what the program loads before it, binding every symbol at once."""

    finding: Finding
    route: tuple[str, ...]
    steps: Steps

    def verdict(self, imports: Imports, outcomes: Sequence[Outcome]) -> Confirmation:
        attempts = [*imports.values(), *outcomes]
        for raised in (raised for outcome in attempts for raised in outcome.raised):
            if self._is_for_the_reason(raised):
                return Confirmation("confirmed", f"loading it fails with {raised}")
        if self.finding.rule == "damaged-binary" and any(outcome.died_of(signal.SIGBUS) for outcome in attempts):
            return Confirmation("confirmed", "loading it ends the process with SIGBUS")
        obstacle = next((outcome for outcome in reversed(attempts) if outcome.failed), None)
        return Confirmation("untestable", str(obstacle)) if obstacle else Confirmation("refuted", "it loads")

    def _is_for_the_reason(self, raised: Raised) -> bool:
        if self.finding.rule == "native-abi":
            # A module under another Python's tag is simply not found, and nor is one that its provider has moved.
            own = (self.finding.file or "").rpartition("/")[2].partition(".")[0]
            names = absent[1].split(".") if (absent := _NOT_FOUND.search(raised.message)) else [""]
            is_expected = names[-1] == own or (self.finding.provider and names[0] == self.finding.provider.name)
            return bool((absent and is_expected) or _ABI_FAILURE.search(raised.message))
        if self.finding.rule == "damaged-binary":
            return f"{(self.finding.file or '').rpartition('/')[2]}: " in raised.message
        if self.finding.symbol and self.finding.symbol in raised.message:
            return True
        # The loader stops at the first symbol that it cannot bind.
        unbound = f"{(self.finding.file or '').rpartition('/')[2]}: undefined symbol"
        return self.finding.rule == "missing-native-symbol" and unbound in raised.message


@dataclass(frozen=True)
class SymptomTrial:
    """A known issue: some show when the failing package is imported."""

    finding: Finding
    route: tuple[str, ...]
    steps: Steps = ()

    def verdict(self, imports: Imports, outcomes: Sequence[Outcome]) -> Confirmation:
        for module, outcome in imports.items():
            if self._shows_it(outcome):
                return Confirmation(
                    "confirmed", f"importing {module} fails{':' if outcome.stopped else ' with'} {outcome}"
                )
        obstacle = next((outcome for outcome in imports.values() if outcome.failed), None)
        return Confirmation("untestable", str(obstacle or "importing the package does not show it"))

    def _shows_it(self, outcome: Outcome) -> bool:
        symptom = self.finding.raises or ""
        if number := signal.Signals.__members__.get(symptom.partition(":")[0]):
            return outcome.died_of(number)
        said = f"{symptom} {self.finding.message}"
        return any(
            raised.message[:60] in said if len(raised.message) >= _TELLING_CHARACTERS else str(raised) == symptom
            for raised in outcome.raised
        )


def plan_trial(environment: Environment, finding: Finding) -> Trial | None:
    """None for a finding that is about files or metadata, which running cannot test."""
    files = [*(hop.file for hop in finding.chain), finding.file or ""]
    route = tuple(reversed(dict.fromkeys(name for file in reversed(files) if (name := module_name(file)))))
    if finding.rule in _RAISED_BY_RULE or finding.rule in _LOOKED_UP:
        site = read_site(environment, finding.file or "", finding.line or 0)
        importable = module_name(files[-1]) is not None
        return SourceTrial(finding, route if importable else (), site.lines, lookup_for(finding, site))
    if finding.rule in LOADER_RULES and (path := full_path(environment, files[-1])):
        return _native_trial(finding, path)
    if finding.rule == "known-issue" and (modules := route or _top_level_modules(environment, finding)):
        return SymptomTrial(finding, modules)
    return None


def _native_trial(finding: Finding, path: str) -> NativeTrial:
    file = finding.file or ""
    loaders = [file.partition("/")[0] + "/__init__.py", *(hop.file for hop in finding.chain)]
    route = tuple(dict.fromkeys(name for loader in loaders if (name := module_name(loader))))
    own_name = module_name(file)
    if finding.rule == "native-abi" and own_name:
        return NativeTrial(finding, route, (importing(own_name),))
    symbol = (finding.symbol or "") if finding.rule == "missing-native-symbol" else ""
    return NativeTrial(finding, route, (f"load({path!r}, {symbol!r})",))


def _top_level_modules(environment: Environment, finding: Finding) -> tuple[str, ...]:
    failing = environment.distribution(finding.importer.name) if finding.importer else None
    files = (path.removeprefix(f"{failing.location}/") for path in failing.files) if failing else ()
    return tuple(sorted({name for file in files if (name := module_name(file)) and "." not in name}))
