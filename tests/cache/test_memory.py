"""The bound on what a process holds."""

from depcheck import limits
from depcheck.queries.memory import Memory


def times_made(monkeypatch, key_of):
    """Over 2,000 modules, each of which needs one result of 5,000 objects."""
    monkeypatch.setattr(limits, "HELD_OBJECTS", 2000)
    memory, made = Memory(), []
    result = memory.cache(lambda key: made.append(key) or [object() for _ in range(5000)])
    for module in range(2000):
        result(key_of(module))
        memory.limit()
    return len(made), result.cache_info().currsize


def test_a_result_that_every_module_needs_is_not_made_again_and_again(monkeypatch):
    assert times_made(monkeypatch, lambda module: 0)[0] <= 8


def test_results_that_later_modules_do_not_need_are_freed(monkeypatch):
    assert times_made(monkeypatch, lambda module: module // 200)[1] <= 3
