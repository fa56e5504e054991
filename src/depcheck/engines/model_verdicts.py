"""Whether the engine can load a model, and the code that it loads for it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase

from depcheck.engines import model_support as support
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Model, Refusal
from depcheck.engines.option_verdicts import Verdict
from depcheck.engines.reading.code import Unreadable
from depcheck.engines.reading.registries import Registry
from depcheck.engines.reading.renames import Rename, renames
from depcheck.model import Package, Unchecked


@dataclass
class Loading:
    """How one model is loaded."""

    architectures: list[str] = field(default_factory=list)  # the registry's entries that are used
    remote_classes: list[str] = field(default_factory=list)  # as `auto_map` spells them
    verdicts: list[Verdict] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class ModelJudge:
    engine: InstalledEngine
    package: Package
    launch: Launch
    extensions: tuple[str, ...]  # packages of models that a variable names

    @property
    def registry(self) -> Registry:
        return self.engine.registry(self.engine.rules.models.registry, self.extensions)

    @property
    def trusts(self) -> bool:
        trust = self.engine.rules.models.trust_flag
        given = [option.flag for option in self.launch.options if option.flag in (trust, f"--no-{trust[2:]}")]
        return given[-1:] == [trust]

    def load(self, model: Model) -> Loading:
        loading = Loading()
        subject = f"{'draft model' if model.is_draft else 'model'} {model.name}"
        for step in (self._architecture, self._model_type, self._lost_modules):
            try:
                verdicts = list(step(model, loading))
            except (Unreadable, RecursionError) as problem:
                verdicts = [Unchecked(subject, str(problem), area="model")]
            for verdict in verdicts:
                if isinstance(verdict, Unchecked):
                    loading.verdicts.append(replace(verdict, subject=subject, area="model"))
                elif model.other_format:
                    loading.verdicts.append(Unchecked(subject, model.other_format, area="model"))
                else:
                    what = f"{verdict.what} of the {subject}" if verdict.what else subject
                    loading.verdicts.append(replace(verdict, what=what, file=f"{model.folder}/config.json"))
        loading.architectures += [name for name in model.inner_architectures if name in self.registry.modules]
        return loading

    def own_draft(self, model: Model) -> list[str]:
        """The entries that serve a model's own prediction layers, when it is its own draft."""
        try:
            found = self._renames(replace(model, is_draft=True))
        except (Unreadable, RecursionError):
            return []
        return [name for name, certain in found if certain and name and name in self.registry.modules]

    def _renames(self, model: Model) -> list[Rename]:
        packages = (*self.engine.rules.models.renamed_in, *self.engine.plugins)
        first = model.architectures[0] if model.architectures else ""
        return renames(self.engine.constants, packages, first, model.model_type, model.is_draft)

    def _architecture(self, model: Model, loading: Loading) -> Iterator[Verdict]:
        engine, rules, registry = self.engine, self.engine.rules.models, self.registry
        implementation = self.launch.value(rules.implementation_flag or "") or "auto"
        if implementation not in ("auto", engine.rules.package, rules.library.package):
            raise Unreadable(f"the implementation that {rules.implementation_flag} names is not read")
        if not model.architectures:
            raise Unreadable("its config.json names no architecture")
        if not registry.modules:
            yield Unchecked("", registry.gap or "", essential=True)
            return
        names = (support.registered_name(engine, registry, name) for name in model.architectures)
        native = next(filter(None, names), None) if implementation != rules.library.package else None
        renamed = self._renames(model) if model.is_draft or native is None else []
        sure = [name for name, certain in renamed if certain and name and name in registry.modules]
        prefixed = self._prefixed(model)
        if sure or native:
            loading.architectures += sure[-1:] or [
                prefixed if prefixed and prefixed in registry.modules else native or ""
            ]
            if prefixed and prefixed not in registry.modules and not renamed and not registry.gap:
                doubt = "a release may serve this draft model in another way"
                remark = f"the speculative method looks {model.architectures[0]} up under this name"
                yield replace(self._unknown(prefixed), doubt=doubt, remarks=(remark,))
        elif prefixed in registry.modules:
            loading.architectures.append(prefixed or "")
        elif renamed and implementation != rules.library.package:
            raise Unreadable(f"{self.package} may rename the architecture {model.architectures[0]}")
        else:
            for name in model.architectures:
                support.require_unregistered(engine, registry, name, self.extensions)
            yield from self._fallback(model, loading, allowed=implementation != engine.rules.package)

    def _lost_modules(self, model: Model, loading: Loading) -> Iterator[Verdict]:
        for name in loading.architectures:
            try:
                module = self.engine.lost_module(self.engine.rules.models.registry, name, self.extensions)
            except Unreadable as problem:
                yield Unchecked("", f"the module of {name} is gone, but {problem}", essential=True)
                continue
            if module:
                others = [other for other in model.architectures if self.registry.modules.get(other)]
                doubt = (
                    f"the engine may take {others[0]} in its place" if others and name in model.architectures else None
                )
                what = f"architecture {name}"
                yield Refusal(cause="module-gone", engine=self.package, subject=module, what=what, doubt=doubt)

    def _prefixed(self, model: Model) -> str | None:
        """A draft's architecture as its speculative method renames it."""
        rules, name = self.engine.rules.models, model.architectures[0]
        setting = self.launch.setting(rules.method_flags) if model.is_draft else None
        prefix = rules.draft_prefixes.get(setting[1] or "") if setting else None
        if prefix is None or name.startswith(prefix) or name.endswith(prefix):
            return None
        return prefix + name

    def _fallback(self, model: Model, loading: Loading, allowed: bool) -> Iterator[Verdict]:
        rules, name = self.engine.rules.models, model.architectures[0]
        library = rules.library.package
        remote = [target for key, target in model.auto_map.items() if fnmatchcase(key, rules.remote_classes)]
        refusal = replace(self._unknown(name), remarks=support.history(self.engine, name))
        if allowed and (module := support.library_module(self.engine.code, rules.library, name)):
            if not support.is_suitable(self.engine.code, rules.library, module):
                yield replace(refusal, doubt=f"{library} has the class, though with no sign that it suits the engine")
                return
            origin = library
        elif allowed and remote and self.trusts:
            origin = "the model's own code"
            loading.remote_classes += remote[:1]
        elif allowed and remote:
            remark = f"the model brings its own code, which {rules.trust_flag} allows"
            doubt = None if rules.remote_needs_trust else "the engine may load that code even without the flag"
            yield replace(refusal, remarks=(*refusal.remarks, remark), doubt=doubt or self._trust_doubt())
            return
        else:
            yield refusal
            return
        loading.architectures.append(rules.fallback)
        yield Unchecked("", f"{name} is loaded from {origin}; whether that class suits {self.package} is not checked")

    def _model_type(self, model: Model, loading: Loading) -> Iterator[Verdict]:
        engine, rules, model_type = self.engine, self.engine.rules.models, model.model_type
        remote = model.auto_map.get("AutoConfig")
        if remote and self.trusts:
            if not (model_type and support.engine_has_type(engine, model_type, self.extensions)):
                loading.remote_classes.append(remote)
            return
        if model_type is None:
            return
        if support.library_has_type(engine.constants, rules.library, model_type):
            return
        if support.engine_has_type(engine, model_type, self.extensions):
            return
        engine.require_unmentioned(model_type, (*engine.plugins, *self.extensions))
        if any(isinstance(verdict, Refusal) and not verdict.doubt for verdict in loading.verdicts):
            return  # one cause, already told
        library = engine.code.environment.distribution(rules.library.package)
        if not remote and (module := engine.code.mentions(rules.renamed_in, model_type)):
            raise Unreadable(f"{module} mentions the model type {model_type}, and may handle it")
        yield Refusal(
            cause="unknown-model-type",
            engine=self.package,
            subject=model.architectures[0] if model.architectures else model_type,
            value=model_type,
            library=library.package if library else Package(rules.library.package),
            remarks=(f"the model brings its own config class, which {rules.trust_flag} allows",) if remote else (),
            doubt=self._trust_doubt() if remote else None,
        )

    def _trust_doubt(self) -> str | None:
        trust = self.engine.rules.models.trust_flag
        return None if self.launch.complete else f"the words that could not be worked out may hold {trust}"

    def _unknown(self, name: str) -> Refusal:
        accepted = tuple(self.registry.modules)
        return Refusal(cause="unknown-architecture", engine=self.package, subject=name, accepted=accepted)
