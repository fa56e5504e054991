"""Comments and layout never change a finding, and neither does the sieve. DEPCHECK_SEEDS=2000 makes a long run of it.

`python -m benchmarks.layouts` shows the same for a real environment.
"""

import math
import os

import pytest
from support.miniature import make_environment
from support.package_graphs import wild_graph
from support.use_graphs import use_graph

from benchmarks.layouts.comparing import layout_differences, sieve_differences
from benchmarks.layouts.rewriting import rewrite
from depcheck import limits, pipeline
from depcheck.facts import extract
from depcheck.facts.mentions import Mentions
from depcheck.queries.memory import Memory
from depcheck.request import Request

FIRST = int(os.environ.get("DEPCHECK_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("DEPCHECK_SEEDS", "30")))
KEPT = (185, 254, 296, 367, 427, 634, 1277, 1547)  # what long runs have found
RATES = (0.02, 0.06, 0.2)  # with few oddities in a function, the sieve must cope with each on its own


def findings(venv, *, sieve=True):
    return pipeline.scan(Request(target=str(venv), jobs=1, no_cache=True, sieve=sieve)).findings


def installed(distributions, folder):
    needs = [label.split()[0] for label in distributions if label != "app 1.0"]
    return make_environment(folder, distributions, requires={"app": needs})


@pytest.mark.parametrize("seed", sorted({*SEEDS, *KEPT}))
def test_layout_and_sieve_change_no_finding(seed, tmp_path):
    graph = wild_graph(seed) if seed % 10 == 9 else use_graph(seed)
    rewritten = {
        label: {path: rewrite(text.encode(), seed, RATES[seed % 3]) for path, text in files.items()}
        for label, files in graph.distributions.items()
    }
    plain, odd = installed(graph.distributions, tmp_path / "plain"), installed(rewritten, tmp_path / "odd")
    expected = findings(plain)
    assert not sieve_differences(expected, findings(plain, sieve=False)), str(graph)
    assert not layout_differences(expected, findings(odd)), str(graph)


def test_a_sieve_that_nominates_nothing_is_noticed(tmp_path, monkeypatch):
    venvs = [installed(use_graph(seed).distributions, tmp_path / str(seed)) for seed in range(3)]
    whole = [findings(venv, sieve=False) for venv in venvs]
    monkeypatch.setattr(extract, "mentions", lambda *_: Mentions())
    assert all(sieve_differences(findings(venv), expected) for venv, expected in zip(venvs, whole, strict=True))


@pytest.mark.parametrize("seed", SEEDS)
def test_freeing_results_after_each_module_changes_no_finding(seed, tmp_path, monkeypatch):
    venv = installed((wild_graph(seed) if seed % 2 else use_graph(seed)).distributions, tmp_path)
    expected, freed, free = findings(venv), [], Memory.free
    monkeypatch.setattr(Memory, "free", lambda memory: freed.append(free(memory)))
    monkeypatch.setattr(limits, "MODULES_BETWEEN_COUNTS", 1)
    monkeypatch.setattr(limits, "HELD_OBJECTS", -math.inf)
    assert findings(venv) == expected
    assert freed
