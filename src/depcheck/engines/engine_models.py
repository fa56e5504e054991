"""The models of one engine command: found, judged, and turned into roots."""

from __future__ import annotations

import fnmatch
import os
from contextlib import suppress
from dataclasses import dataclass, field, replace

from depcheck.engines.display import HIDDEN, Quoter
from depcheck.engines.installed import InstalledEngine
from depcheck.engines.launch import Launch, Model, Roots
from depcheck.engines.model_files import CONFIG, find_model, read_model, remote_tokenizer
from depcheck.engines.model_verdicts import ModelJudge
from depcheck.engines.option_verdicts import Verdict
from depcheck.engines.places import NotAtHand, Place
from depcheck.engines.program import Program
from depcheck.engines.roots import model_roots
from depcheck.errors import CannotCheck
from depcheck.model import Package, Unchecked

_NOT_A_PATH = ("ngram", "[ngram]")  # given as a draft model, they name a method


@dataclass
class ModelReader:
    engine: InstalledEngine
    program: Program
    launch: Launch
    quoter: Quoter
    verdicts: list[Verdict] = field(default_factory=list)
    found: list[tuple[Model, Place]] = field(default_factory=list)

    def read(self, name: str | None, given: str | None) -> None:
        """`name` is the model as the command has it, and `given` the folder of `--model DIR`."""
        rules, launch = self.engine.rules.models, self.launch
        if given is not None:
            self._add(name or given, self._given_config(given), is_draft=False)
        elif name is None:
            self._leave_out("model", "the command's model could not be worked out; pass --model DIR")
        else:
            self._look_for(name, launch.value(rules.config_flag or "") or name, is_draft=False)
        match launch.setting(rules.draft_flags):
            case (_, None):
                self._leave_out("draft model", "the command's draft model could not be worked out")
            case (_, str(draft)) if draft == name and self.found:
                self._add(draft, self.found[0][1].child(CONFIG), is_draft=True)
            case (_, str(draft)) if draft and draft not in _NOT_A_PATH:
                self._look_for(draft, draft, is_draft=True)

    def _leave_out(self, subject: str, reason: str, essential: bool = False) -> None:
        self.verdicts.append(Unchecked(subject, reason, essential, "model"))

    def _shown(self, name: str, is_draft: bool) -> str:
        # A bare word behind other options may be the value that a lost space or backslash has cut off from its flag.
        placed = (self.launch.value(self.engine.rules.models.flag), *(each.text for each in self.program.arguments[:2]))
        if not (is_draft or name in placed or "/" in name or self.program.places.find(name, "directory")):
            return HIDDEN
        return self.quoter.path("--draft-model" if is_draft else "--model", name)

    def _other_formats(self, folder: Place) -> list[str]:
        with suppress(OSError):
            names = sorted(folder.tree.entries(folder.path))
            return [
                name for pattern in self.engine.rules.models.other_formats for name in fnmatch.filter(names, pattern)
            ]
        return []

    def _given_config(self, given: str) -> Place:
        places, path = self.program.places, os.path.expanduser(given)
        path = path if path.lower().endswith(".json") else os.path.join(path, CONFIG)
        place = places.on_host(path)
        place = place if place and place.kind == "file" else places.find(path, "file")
        if place is None:
            raise CannotCheck(f"--model: there is no {path}")
        return place

    def _look_for(self, name: str, location: str, is_draft: bool) -> None:
        rules, launch, places = self.engine.rules.models, self.launch, self.program.places
        subject = f"{'draft model' if is_draft else 'model'} {self._shown(name, is_draft)}"
        revision = None if is_draft else launch.value(rules.revision_flag or "")
        folder = find_model(location, places, self.program.variables, revision, launch.value(rules.download_flag or ""))
        config = folder.child(CONFIG) if folder else location.endswith(".json") and places.find(location, "file")
        if not config or config.kind != "file":
            if folder is None:
                self._leave_out(subject, f"its {CONFIG} is not at hand" + ("" if is_draft else "; pass --model DIR"))
            elif others := self._other_formats(folder):
                self._leave_out(subject, f"{folder.path} has no {CONFIG}, and its {others[0]} is not read")
            else:
                self._leave_out(subject, f"{folder.path} has no {CONFIG}", essential=True)
            return
        try:
            self._add(name, config, is_draft)
        except NotAtHand as problem:
            self._leave_out(subject, str(problem), essential=True)

    def _add(self, name: str, config: Place, is_draft: bool) -> None:
        rules, launch = self.engine.rules.models, self.launch
        overrides = None if is_draft else launch.json(rules.overrides_flag or "")
        model = read_model(self._shown(name, is_draft), config, self.program.places.in_target(config), overrides)
        folder = Place(config.tree, model.folder)
        reasons = [f"the engine may go by its {file}" for file in rules.other_formats if folder.child(file).kind]
        for flag in rules.format_flags:
            if launch.has(flag) and launch.value(flag) not in ("auto", "hf"):
                reasons.append(f"{flag} names another format")
        if any(option.flag == rules.overrides_flag and None in option.values for option in launch.options):
            reasons.append(f"the value of {rules.overrides_flag} could not be worked out")
        other_format = model.other_format or next(iter(reasons), None)
        self.found.append((replace(model, is_draft=is_draft, other_format=other_format), folder))

    def judge(self, package: Package) -> Roots:
        rules, launch = self.engine.rules.models, self.launch
        external = self.program.variables.get(rules.registry.package_variable or "")
        judge = ModelJudge(
            engine=self.engine, package=package, launch=launch, extensions=(external,) if external else ()
        )
        architectures: list[str] = []
        sources: list[str] = []
        for model, folder in self.found:
            if external and not self.engine.code.exists(external):
                model = replace(
                    model, other_format=f"the package that {rules.registry.package_variable} names is absent"
                )
            loading = judge.load(model)
            self.verdicts += loading.verdicts
            architectures += loading.architectures
            if not model.is_draft and launch.setting(rules.method_flags) and not launch.setting(rules.draft_flags):
                architectures += judge.own_draft(model)
            if judge.trusts and not model.is_draft and not any(map(launch.has, rules.tokenizer_flags)):
                loading.remote_classes += filter(None, [remote_tokenizer(folder)])
            sources += filter(None, (self._remote_file(model, folder, name) for name in loading.remote_classes))
        return model_roots(judge.registry, architectures) | Roots(sources=tuple(sources))

    def _remote_file(self, model: Model, folder: Place, reference: str) -> str | None:
        """The file behind "module.Class". With "repository--module.Class" it is in another repository."""
        module = reference.rpartition("--")[2].rpartition(".")[0]
        file = folder.child(f"{module}.py")
        if "--" in reference or "/" in module or file.kind != "file":
            reason = "it is not in the model's folder"
        elif not model.in_target:
            reason = "the model's folder is outside the target"
        else:
            return file.path
        self._leave_out(f"remote code {reference}", reason)
        return None
