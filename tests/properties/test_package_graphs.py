"""On random packages, depcheck and CPython agree. DEPCHECK_SEEDS=2000 makes a long run of it."""

import os

import pytest
from support.cpython import failures
from support.miniature import make_environment
from support.package_graphs import plain_graph, wild_graph

from depcheck import pipeline
from depcheck.request import Request

SEEDS = range(int(os.environ.get("DEPCHECK_SEEDS", "10")))


def scan_and_run(graph, folder):
    needs = [label.split()[0] for label in graph.distributions if label != "app 1.0"]
    venv = make_environment(folder, graph.distributions, requires={"app": needs})
    errors = pipeline.scan(Request(target=str(venv), packages=("app",), jobs=1)).errors
    return {(error.file, error.line) for error in errors}, failures(venv, graph.modules)


@pytest.mark.parametrize("seed", SEEDS)
def test_whatever_is_an_error_fails_under_cpython(seed, tmp_path):
    graph = wild_graph(seed)
    errors, failed = scan_and_run(graph, tmp_path)
    places = {place for failure in failed for place in failure.places}
    # A module stops at its first failure, so a failure above the line counts too.
    untrue = {(file, line) for file, line in errors if not any(file == at and line >= row for at, row in places)}
    assert not untrue, str(graph)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_plain_missing_name_is_never_missed(seed, tmp_path):
    graph = plain_graph(seed)
    errors, failed = scan_and_run(graph, tmp_path)
    in_provider = {place for failure in failed if len(failure.places) > 1 for place in failure.places}
    missing = {place for failure in failed for place in failure.places} - in_provider
    assert missing, "the generator should make some"
    assert errors - in_provider == missing, str(graph)
