"""Architectures, flags and values that an engine does not know. Each may be a typing error, and so needs proof."""

from __future__ import annotations

from collections.abc import Iterator

from depcheck.diagnosis.code import Code
from depcheck.diagnosis.suspicion import Probe, Scene, Suspicion
from depcheck.engines.knowledge import knows_architecture, knows_model_type, knows_option, knows_value
from depcheck.settings.engines import Engine, load_engines


def architecture(scene: Scene) -> Iterator[Suspicion]:
    name = scene.symptom["symbol"]
    for engine in _engines(scene)[:1]:
        yield _unknown(
            scene,
            engine.distribution,
            f"the architecture {name}",
            lambda code: knows_architecture(code.environment, code.package.name, name),
        )


def model_type(scene: Scene) -> Iterator[Suspicion]:
    name = scene.symptom["symbol"]
    yield _unknown(
        scene,
        scene.symptom.rule.provider or "",
        f"the model type {name}",
        lambda code: knows_model_type(code.environment, code.package.name, name),
    )


def flag(scene: Scene) -> Iterator[Suspicion]:
    name, value = scene.symptom["symbol"], scene.symptom["value"]
    for engine in _engines(scene)[:1]:
        # A message may name the registry, and not its flag.
        name = next((rule.flags[0] for rule in engine.registries if rule.name == name), name)

        def probe(code: Code, name: str = name) -> bool | None:
            if value:
                return knows_value(code.environment, code.package.name, name, value)
            return knows_option(code.environment, code.package.name, name)

        yield _unknown(scene, engine.distribution, f"{name} {value}".strip(), probe)


def _unknown(scene: Scene, name: str, subject: str, probe: Probe) -> Suspicion:
    provider = scene.stack.package(name)
    return Suspicion(
        provider=provider,
        site=scene.last,
        symbol=scene.symptom["value"] or scene.symptom["symbol"],
        explanation=f"{provider} does not know {subject}",
        probe=probe,
        quality=f"has {subject}",
        needs_proof=True,
    )


def _engines(scene: Scene) -> list[Engine]:
    """By the program that complains, or else by the frames, what is installed, or whose message it is."""
    if program := scene.symptom["program"]:
        return [engine for engine in load_engines() if program.split()[0] in _programs(engine)]
    usual = scene.symptom.rule.provider
    installed = sorted(scene.stack.environment.installed, key=lambda name: name != usual)
    names = [*(site.name for site in reversed(scene.sites)), *installed, usual]
    return [engine for name in names for engine in load_engines() if engine.distribution == name]


def _programs(engine: Engine) -> list[str]:
    modules = [command.module.rpartition(".")[2] + ".py" for command in engine.commands if not command.script]
    return [*modules, *(command.script for command in engine.commands if command.script)]
