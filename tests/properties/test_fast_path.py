"""Cutting function bodies out before parsing loses nothing that a full parse finds.

For a long run set DEPCHECK_SEEDS=2000, or point DEPCHECK_CORPUS at any folder of Python files.
"""

import ast
import importlib.util
import os
import random
import sysconfig
import warnings
from pathlib import Path

import msgspec
import pytest
from support.odd_sources import odd_source

from depcheck.facts.extract import Reading, extract
from depcheck.facts.model import Bindings
from depcheck.facts.parameters import parameters_of, read_parameters
from depcheck.facts.parsing import Unparsable, parse
from depcheck.facts.sieve import mentions

SOURCES = 40 * int(os.environ.get("DEPCHECK_SEEDS", "10"))
READING = Reading("top.sub.module", is_package=False)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)

# What long runs have found.
KEPT = []


def differences(data):
    """Nothing for a source that the parser rejects; such a one must only not crash the reader."""
    fast, draft = extract(data, READING)
    if draft:
        mentions(draft)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(importlib.util.decode_source(data))
    except (SyntaxError, ValueError):
        return None
    if fast.problem:
        return {("problem", fast.problem)}
    if misread := {("parameters", text) for text in parameter_lists(fast) if not reads_as_the_parser_does(text)}:
        return misread
    seen = {("import", step.text) for step in fast.inner_imports}
    unseen = {("import", name) for name in absolute_imports_in_functions(tree)} - seen
    return (top_level(fast) ^ top_level(extract(data, READING, cut=False)[0])) | unseen


def parameter_lists(facts):
    bindings = [each for bound in facts.scope.bindings.values() for each in bound]
    while bindings:
        each = bindings.pop()
        if each.kind == "class":
            bindings += [one for bound in msgspec.msgpack.decode(each.members, type=Bindings).values() for one in bound]
        elif each.kind == "def" and each.text:
            yield each.text


def reads_as_the_parser_does(text):
    try:
        function = parse(f"def f{text}: pass").body[0]
    except Unparsable:
        return True
    return read_parameters(text) == parameters_of(function.args)


def top_level(facts):
    bindings = {(name, each.kind, each.line) for name, bound in facts.scope.bindings.items() for each in bound}
    return bindings | {(step.kind, step.text, step.names) for step in facts.scope.steps if step.kind == "import"}


def absolute_imports_in_functions(tree):
    for function in ast.walk(tree):
        for node in ast.walk(function) if isinstance(function, FUNCTIONS) else ():
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def assert_no_differences(sources):
    results = [(data, differences(data)) for data in sources]
    assert sum(found is not None for _, found in results) >= len(results) // 10, "too few are valid to show anything"
    wrong = sorted((data for data, found in results if found), key=len)
    if wrong:
        smallest = [f"{data!r}: {differences(data)}" for data in {shrunk(data) for data in wrong[:12]}]
        pytest.fail("\n".join([f"{len(wrong)} differ, such as:", *smallest]), pytrace=False)


def shrunk(data):
    size = len(data) // 2
    while size > len(data) // 2000:
        shorter = (data[:at] + data[at + size :] for at in range(0, len(data), max(size // 3, 1)))
        found = next(filter(differences, shorter), None)
        data, size = (found, size) if found else (data, size * 3 // 4)
    return data


def test_odd_layouts():
    assert_no_differences(map(odd_source, range(SOURCES)))


def test_damaged_sources():
    def damaged(seed):
        dice, data = random.Random(seed), odd_source(seed)
        at = dice.randrange(len(data))
        return data[:at] + dice.choice([b"", b'"', b"'''", b"\\", b"(", b"\n", b"#", b" ", b"\xff"]) + data[at + 1 :]

    assert_no_differences(map(damaged, range(SOURCES)))


def test_real_files():
    corpus = os.environ.get("DEPCHECK_CORPUS")
    files = Path(corpus).rglob("*.py") if corpus else Path(sysconfig.get_path("stdlib"), "email").glob("*.py")
    assert_no_differences(file.read_bytes() for file in sorted(files))


@pytest.mark.parametrize("data", KEPT)
def test_what_fuzzing_found(data):
    assert not differences(data)


@pytest.mark.parametrize(
    "text",
    [
        "()",
        "(a, b=1, /, c=2, *, d, e=3,)",
        "(self, *args: int, key: dict[str, int] = {1: (2, 3)}, **more)",
        "(a: Literal['>=', 'x:y'], b: \"c=d\", e=f(g=1))",
        "(a: x == y, b: x >= y = 1)",
        "(key=lambda a, b=1: a, c=2)",
        "(größe, \\\n höhe=1)",
        "(*shape: *Dimensions)",
    ],
)
def test_parameter_lists(text):
    assert read_parameters(text) == parameters_of(parse(f"def f{text}: pass").body[0].args)
