"""Find a model on disk, and read its config.json."""

from __future__ import annotations

import json
import posixpath
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from depcheck import limits
from depcheck.engines.launch import Model
from depcheck.engines.places import Place, Places
from depcheck.errors import CannotCheck

CONFIG = "config.json"


def find_model(
    name: str, places: Places, variables: Mapping[str, str], revision: str | None, download_folder: str | None
) -> Place | None:
    """The folder that the name is, or else its snapshot in a hub's cache."""
    if folder := places.find(name, "directory"):
        return folder
    if name.startswith(("/", ".")) or name.count("/") > 1:
        return None
    cache = variables.get("XDG_CACHE_HOME") or f"{variables.get('HOME', '/root')}/.cache"
    if any(key.endswith("_USE_MODELSCOPE") and value.lower() in ("1", "true") for key, value in variables.items()):
        root = variables.get("MODELSCOPE_CACHE") or f"{cache}/modelscope/hub"
        return places.find(f"{root}/models/{name}", "directory") or places.find(f"{root}/{name}", "directory")
    home = variables.get("HF_HOME") or f"{cache}/huggingface"
    hub = variables.get("HF_HUB_CACHE") or variables.get("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    for root in filter(None, (hub, download_folder)):
        repository = places.find(f"{root}/models--{name.replace('/', '--')}", "directory")
        if repository and (snapshot := next(_snapshots(repository, revision), None)):
            return snapshot
    return None


def _snapshots(repository: Place, revision: str | None) -> Iterator[Place]:
    commit = revision
    with suppress(CannotCheck):
        commit = repository.child(f"refs/{revision or 'main'}").text(1024).strip()
    snapshots = repository.child("snapshots")
    with suppress(OSError):
        names = list(snapshots.tree.entries(snapshots.path))
        for name in names:
            is_wanted = name == commit or (commit is None and len(names) == 1)
            if is_wanted and snapshots.child(name).child(CONFIG).kind:
                yield snapshots.child(name)


def read_json(place: Place) -> dict[str, Any]:
    try:
        content = json.loads(place.text(limits.MODEL_CONFIG_BYTES))
    except (ValueError, RecursionError) as problem:
        found = problem.doc[problem.pos : problem.pos + 1] if isinstance(problem, json.JSONDecodeError) else ""
        odd = "" if found.isascii() else f", where it has a {unicodedata.name(found, 'character').lower()}"
        raise CannotCheck(f"{place.path} is not valid JSON: {problem}{odd}") from problem
    if not isinstance(content, dict):
        raise CannotCheck(f"{place.path} does not hold a JSON object")
    return content


def read_model(name: str, config_file: Place, in_target: bool, overrides: object = None) -> Model:
    config = read_json(config_file) | (overrides if isinstance(overrides, dict) else {})
    parts = [part for part in config.values() if isinstance(part, dict)]
    auto_map, quantization = config.get("auto_map"), config.get("quantization_config")
    return Model(
        name=name,
        folder=posixpath.dirname(config_file.path),
        in_target=in_target,
        architectures=_strings(config.get("architectures")),
        inner_architectures=tuple(name for part in parts for name in _strings(part.get("architectures"))),
        model_type=next(iter(_strings(config.get("model_type"))), None),
        auto_map={key: names[-1] for key, value in _items(auto_map) if (names := _strings(value))},
        quantization=next(iter(_strings(dict(_items(quantization)).get("quant_method"))), None),
        sizes=_sizes(config),
        other_format="it is in the speculators format" if config.get("speculators_config") else None,
    )


def _sizes(config: dict[str, Any]) -> dict[str, int]:
    """A model's own config class may keep its text part elsewhere, so only the two usual layouts count."""
    has_parts = any(
        key.endswith("_config") and "num_attention_heads" in dict(_items(part)) for key, part in config.items()
    )
    text = config.get("text_config") if has_parts else config
    return {key: value for key, value in _items(text) if type(value) is int}


def remote_tokenizer(folder: Place) -> str | None:
    """The class that tokenizer_config.json names. Of a slow and a fast one, the fast one is loaded."""
    with suppress(CannotCheck):
        auto_map = read_json(folder.child("tokenizer_config.json")).get("auto_map")
        return next(reversed(_strings(dict(_items(auto_map)).get("AutoTokenizer"))), None)
    return None


def _items(value: object) -> list[tuple[str, object]]:
    return list(value.items()) if isinstance(value, dict) else []


def _strings(value: object) -> tuple[str, ...]:
    listed = value[: limits.MODEL_ARCHITECTURES] if isinstance(value, list) else [value]
    return tuple(item[:500] for item in listed if isinstance(item, str) and item)
