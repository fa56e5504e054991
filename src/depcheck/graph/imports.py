"""The imports of a module that are checked: its statements, and the strings of its registries."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from depcheck.facts.model import Step
from depcheck.modules.module import Module
from depcheck.resolve.linker import Linker


class Import(Struct, frozen=True):
    importer: Module
    step: Step
    place: Literal["top level", "function", "string"]  # a string is "module:Class" in a registry


def imports_of(linker: Linker, module: Module, is_root: bool, with_functions: bool) -> list[Import]:
    facts = linker.sources.facts(module)
    kinds = ("import", "lazy") if is_root else ("import",)
    steps = (step for step in facts.scope.steps if step.kind in kinds and not facts.scope.blocks[step.block].inert)
    found = [Import(module, step, "top level") for step in steps]
    found += [Import(module, step, "function") for step in facts.inner_imports if with_functions and step.kind in kinds]
    for text, at in facts.strings if is_root else ():
        name, colon, symbol = text.partition(":")
        top = linker.finder.find(name.partition(".")[0]) if colon else None
        if top and not top.is_stdlib and top.kind != "namespace" and ("." in name or symbol[0].isupper()):
            found.append(Import(module, Step("lazy", at, at, 0, name, (symbol.partition(".")[0],)), "string"))
    return found
