"""From a symptom to the packages that may have caused it, the likeliest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import islice

from depcheck.diagnosis.suspects import calls, classes, engines, guards, names, native
from depcheck.diagnosis.suspicion import Scene, Suspicion
from depcheck.settings.symptoms import Kind

_MOST = 3  # for one exception, since each may cost a search of the index
_SUSPECTS: Mapping[Kind, Callable[[Scene], Iterator[Suspicion]]] = {
    "missing-name": names.missing_name,
    "missing-module": names.missing_module,
    "refusal": names.refusal,
    "syntax": names.syntax,
    "missing-member": classes.missing_member,
    "class-definition": classes.definition,
    "registration": classes.registration,
    "call": calls.mismatch,
    "returned-value": calls.returned_value,
    "version-guard": guards.version_guard,
    "native-symbol": native.missing,
    "native-library": native.missing,
    "native-abi": native.as_the_rule_says,
    "gpu": native.as_the_rule_says,
    "operator": native.operator,
    "architecture": engines.architecture,
    "model-type": engines.model_type,
    "flag": engines.flag,
}


def suspicions(scene: Scene) -> Iterator[Suspicion]:
    suspects = _SUSPECTS.get(scene.symptom.kind)
    return islice(suspects(scene) if suspects else (), _MOST)
