"""The flags, variables, parsers and architectures that went or came."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from depcheck.comparison.model import EngineChange
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch
from depcheck.engines.plugins import plugged_in
from depcheck.engines.reading.code import InstalledCode
from depcheck.engines.surface import surface, used_by
from depcheck.environment.model import Environment
from depcheck.model import Unchecked
from depcheck.settings.engines import Engine, load_engines


def engine_and_plugins(rules: Engine, environment: Environment) -> set[str]:
    return {rules.distribution, *(plugin.name for plugin, _ in plugged_in(environment, rules.plugin_groups))}


def changed_engines(
    old: Environment, new: Environment, changed: Collection[str], launches: Sequence[Launch]
) -> Iterator[EngineChange | Unchecked]:
    """With launches, only the names that they spell."""
    for rules in load_engines():
        pair = [InstalledEngine(InstalledCode(environment), rules) for environment in (old, new)]
        names = {engine.package.name for engine in pair if engine.package}
        names |= engine_and_plugins(rules, old) | engine_and_plugins(rules, new)
        if not all(engine.package for engine in pair) or names.isdisjoint(changed):
            continue
        uses = [used_by(launch, pair[1]) for launch in launches if launch.engine == rules.distribution]
        if launches and not uses:
            continue
        before, after = map(surface, pair)
        for kind, was in before.items():
            now = after[kind]
            went = was.known - now.known if not now.gap else frozenset()
            came = now.known - was.known if not was.gap else frozenset()
            if uses:
                spelt = {name for used in uses for name in used[kind]}
                went, came = (frozenset(name for name in some if name.lower() in spelt) for some in (went, came))
            if went or came:
                yield EngineChange(rules.distribution, kind, tuple(sorted(went)), tuple(sorted(came)))
            if gap := now.gap or was.gap:
                yield Unchecked(f"each {kind} of {rules.distribution}", f"not fully compared: {gap}", area="launch")
