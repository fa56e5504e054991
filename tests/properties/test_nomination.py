"""The facts of a file are the same whether all of it is parsed, or only what is nominated.

For a long run set DEPCHECK_SEEDS=2000, or point DEPCHECK_CORPUS at any folder of Python files.
"""

import ast
import importlib.util
import os
import random
import sysconfig
import warnings
from collections import Counter
from pathlib import Path

import msgspec
import pytest
from support.odd_sources import odd_source

from depcheck.facts.extract import Reading, extract
from depcheck.facts.model import Bindings, Tampering
from depcheck.facts.parameters import parameters_of, read_parameters
from depcheck.facts.parsing import parse
from depcheck.facts.source_file import SourceFile

SOURCES = 40 * int(os.environ.get("DEPCHECK_SEEDS", "10"))
READING = Reading("top.sub.module", is_package=False)
FIELDS = ("tampering", "inner_imports", "strings")

# What long runs have found.
KEPT = [
    b"import lib\ndef f():\n    (lib\n     .a), b = 1, 2\n",
    b"def f():\n    global a, \\\n  b\n",
    b"import lib\ndef f():\n    (lib.a,\n     b) = 1, 2\n",
    b"import lib\nif lib: lib . a = 1\nelse: (setattr) (lib, 'b' 'c', 1)\n",
    b"def f(x):\n    match x:\n        case 1: import a\n        case 2:\n            from . import b\n",
    b"TABLE = {'a': '''a.b:C''', 'b': ('a.'  # comment\n 'b.D')}\n",
    b"import sys\ndef f():\n    try: sys.modules[f'{__name__}.a'] = 1\n    finally: sys.path.append('b')\n",
]


def differences(data):
    """Nothing for a source that the parser rejects; such a one must only not crash the reader."""
    fast = extract(data, READING)[0]
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            ast.parse(importlib.util.decode_source(data))
    except (SyntaxError, ValueError):
        return None
    if fast.problem:
        return {("problem", fast.problem)}
    whole = extract(data, READING._replace(sieve=False))[0]
    wrong = {(field, "differs") for field in FIELDS if getattr(fast, field) != getattr(whole, field)}
    text = importlib.util.decode_source(data)
    return wrong | (top_level(fast) ^ top_level(whole)) | misread_parameters(fast, text) | missed_attributes(text)


def missed_attributes(text):
    names = Counter(node.attr for node in ast.walk(parse(text)) if isinstance(node, ast.Attribute))
    return {("attribute", name) for name in sorted(names)[:8] if len(SourceFile(text).attributes(name)) != names[name]}


def misread_parameters(facts, text):
    file, wrong = SourceFile(text), set()
    bindings = [each for bound in facts.scope.bindings.values() for each in bound]
    for each in bindings:
        if each.kind == "class":
            bindings += [one for bound in msgspec.msgpack.decode(each.members, type=Bindings).values() for one in bound]
        elif each.parameters and (node := file.definition(each)) and each.parameters != parameters_of(node.args):
            wrong.add(("parameters", each.line))
    return wrong


def top_level(facts):
    bindings = {(name, each.kind, each.line) for name, bound in facts.scope.bindings.items() for each in bound}
    return bindings | {(step.at, step.module, step.names) for step in facts.scope.steps if step.kind == "import"}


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
    assert differences(data) == set()
    facts = extract(data, READING)[0]
    assert facts.inner_imports or facts.strings or facts.tampering != Tampering()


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
