"""Binaries that were compiled against a neighbour's older C API, told by the text that its headers leave."""

from __future__ import annotations

from functools import cache

from packaging.specifiers import SpecifierSet

from depcheck.environment.model import Environment
from depcheck.facts.binary_names import constant_data
from depcheck.facts.elf_reader import MalformedBinary
from depcheck.native.binaries import Binaries, Binary
from depcheck.settings.native import Fingerprint, native_rules
from depcheck.settings.version_ranges import admits


class Fingerprints:
    def __init__(self, environment: Environment, binaries: Binaries) -> None:
        self._environment, self._binaries = environment, binaries
        self._in_force = [
            fingerprint
            for fingerprint in native_rules().fingerprints
            if (provider := environment.distribution(fingerprint.provider))
            and admits(SpecifierSet(fingerprint.versions), provider.version)
        ]
        self.of = cache(self._match)

    def _match(self, binary: Binary) -> Fingerprint | None:
        owners = {owner.name for owner in self._environment.owners(binary.path)}
        candidates = [fingerprint for fingerprint in self._in_force if fingerprint.provider not in owners]
        if not owners or not candidates or binary.elf is None:
            return None

        def match() -> list[bool]:
            with self._binaries.reading(binary) as file:
                data = constant_data(*file)
            return [fingerprint.matches(data) for fingerprint in candidates]

        try:
            inputs = (binary.digest, repr(candidates))
            matched = self._binaries.store.memo("fingerprints", inputs, list[bool], match)
        except MalformedBinary:  # it is listed as unchecked
            return None
        return candidates[matched.index(True)] if True in matched else None
