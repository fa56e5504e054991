"""The import statements that the import checks share."""

from __future__ import annotations

from msgspec import Struct

from depcheck.checks.context import ModuleContext
from depcheck.facts.model import Step, line_of, position
from depcheck.graph.program import Program
from depcheck.graph.sites import Site
from depcheck.modules.module import Module
from depcheck.resolve.answers import Failure


class Import(Struct, frozen=True):
    importer: Module
    step: Step
    in_function: bool = False
    is_string: bool = False  # "module:Class" in a registry

    def site(self, program: Program) -> Site | None:
        if self.is_string:
            return program.sites.on_line(self.importer, line_of(self.step.at))._replace(deferred=True)
        if self.in_function:
            return program.sites.of_import(self.importer, self.step)
        frame = program.linker.sources.frame(self.importer)
        return Site(frame, self.step.block, self.step.at, deferred=self.step.kind == "lazy")

    def doubt(self, program: Program) -> str | None:
        """A string is an import only if something imports it."""
        text = program.linker.sources.text(self.importer) if self.is_string else "import_module"
        return None if "import_module" in text or "__import__" in text else "the string may never be imported"


def imports_of(context: ModuleContext, module: Module) -> list[Import]:
    return context.once(_read_imports, module)


def _read_imports(context: ModuleContext, module: Module) -> list[Import]:
    program = context.program
    facts = program.linker.sources.facts(module)
    blocks, is_root = facts.scope.blocks, program.is_root(module)
    found = [
        Import(module, step)
        for step in facts.scope.steps
        if (step.kind == "import" or (is_root and step.kind == "lazy")) and not blocks[step.block].inert
    ]
    if program.checks_functions_of(module):
        found += [Import(module, step, True) for step in facts.inner_imports if is_root or step.kind == "import"]
    for text, line in facts.strings if is_root else ():
        name, colon, symbol = text.partition(":")
        top = program.linker.finder.find(name.partition(".")[0]) if colon else None
        if top and not top.is_stdlib and top.kind != "namespace" and ("." in name or symbol[0].isupper()):
            step = Step("lazy", position(line), 0, name, (symbol.partition(".")[0],))
            found.append(Import(module, step, is_string=True))
    return found


def after_attempt(program: Program, site: Site) -> tuple[Failure | None, str]:
    """For a fallback, the failure that made it live, and words to add to its message."""
    attempt = program.linker.failures.first_attempt(site.frame, site.block)
    if attempt is None or attempt.module is None:
        return attempt, ""
    wanted = f"{attempt.module}.{attempt.symbol}" if attempt.symbol else attempt.module
    return attempt, f"; it is the fallback for {wanted}, which fails too"
