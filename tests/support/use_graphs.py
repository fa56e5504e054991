"""Random small packages that call, subclass, patch and test the version of a provider, mostly inside functions.

The code is for comparing one scan with another, so nothing here knows which uses are sound.
"""

import random
import re
import textwrap

from support.package_graphs import Graph

USERS = 6
_WORDS = {
    "NAME": ("a", "b", "c", "gone", "lost"),
    "FUNC": ("run", "load", "make"),
    "CLASS": ("Base", "Model", "Config"),
    "METHOD": ("fit", "save", "step"),
    "KEY": ("size", "mode", "old"),
    "VERSION": ("'0.5'", "'2.0'"),
    "PLUGIN": ("p0", "p1", "p2"),
}
_SIGNATURES = ("", "size=1", "size=1, mode=2", "x=0, *, mode=2", "x, size=1", "size=1, /", "**options", "*items")
_ARGUMENTS = ("", "1", "KEY=1", "1, KEY='a=b'", "1, 2, 3", "KEY=lambda x, y=1: (x, y)", "[x for x in 'a,b'], KEY=0")
_PROVIDED = (
    "NAME = 1",
    "NAME = 1",
    "def setup():\n    global spare, NAME\n    NAME = spare = 1",
    "def setup():\n    global spare, NAME\n    NAME = spare = 1\nsetup()",
    "def export():\n    globals()['NAME'] = 1\nexport()",
    "setattr(CLASS, 'NAME', 1)",
    "CLASS.NAME = 1",
    "def attach():\n    CLASS.NAME = 1",
    "def forward(**options):\n    return FUNC(**options)",
)
# An import, and what it makes LIB stand for.
_IMPORTS = (
    ("import lib", "lib."),
    ("import lib.core", "lib.core."),
    ("import lib.core as engine", "engine."),
    ("from lib import core", "core."),
    ("from lib import spare_name, core as engine", "engine."),
    ("from app.compat import backend", "backend."),
)
_EXPRESSIONS = (
    "LIB NAME",
    "LIB NAME",
    "LIB FUNC(ARGUMENTS)",
    "LIB FUNC(ARGUMENTS)",
    "LIB forward(ARGUMENTS)",
    "LIB CLASS(ARGUMENTS)",
    "LIB CLASS.NAME",
    "LIB CLASS.create(ARGUMENTS)",
    "LIB CLASS().METHOD(ARGUMENTS)",
    "getattr(LIB_ITSELF, 'NAME')",
)
_STATEMENTS = (
    "USE",
    "value = USE",
    "print(f'{LIB NAME}')",
    "print(f'{len(LIB NAME)!r:>{LIB CLASS.NAME}} and {LIB FUNC(KEY=1)}')",
    "later = lambda: USE",
    "values = [USE for _ in 'x']",
    "def inner(value=USE):\n    return value",
    "@LIB NAME\ndef inner():\n    pass",
    "@LIB FUNC(ARGUMENTS)\ndef inner():\n    pass",
    "def inner(value: LIB NAME):\n    pass",
    "alias = LIB_ITSELF\nalias.NAME",
    "alias = LIB FUNC\nalias(ARGUMENTS)",
    "thing = LIB CLASS()\nthing.METHOD(ARGUMENTS)",
    "thing = LIB CLASS()\nthing.NAME",
    "def take(thing: LIB CLASS, other=None):\n    return thing.METHOD(ARGUMENTS)",
    "def take(thing: 'LIB CLASS'):\n    return thing.NAME",
    "def take(things: list[LIB CLASS]):\n    for thing in things:\n        thing.METHOD(ARGUMENTS)",
    "class Child(LIB CLASS):\n    def __init__(self):\n        super().__init__(ARGUMENTS)",
    "class Child(LIB CLASS):\n    def work(self):\n        return self.METHOD(ARGUMENTS)",
    "class Child(LIB CLASS):\n    def METHOD(self):\n        return super().METHOD(ARGUMENTS)",
    "class Child(LIB CLASS):\n    def work(self):\n        self.METHOD = print\n        self.METHOD(ARGUMENTS)",
    "class Child(LIB CLASS):\n    field = USE\nChild(ARGUMENTS)",
    "from lib.core import NAME",
    "from lib.core import FUNC, CLASS\nFUNC(ARGUMENTS)\nCLASS.NAME",
    "import lib.NAME",
    "import importlib\nimportlib.import_module('lib.NAME')",
    "from importlib import import_module\nimport_module('app.plugins.PLUGIN').load()",
    "__import__('app.plugins.PLUGIN')",
    "REGISTRY = {'one': 'app.plugins.PLUGIN', 'two': 'app.plugins.PLUGIN:load'}",
    "if LIB __version__ < VERSION:\n    raise ImportError('lib is too old')",
    "found = LIB __version__\nif not found >= VERSION:\n    raise RuntimeError(f'lib {found} is too old')",
    "assert LIB __version__ >= VERSION, 'lib is too old'",
)
_PATCHES = (
    "LIB NAME = 1",
    "LIB NAME, spare = 1, 2",
    "LIB CLASS.NAME = 1",
    "LIB FUNC = lambda *items, **options: None",
    "setattr(LIB_ITSELF, 'NAME', 1)",
    "setattr(LIB CLASS, 'METHOD', print)",
    "previous = LIB NAME\nLIB NAME = lambda: previous",
    "if not hasattr(LIB_ITSELF, 'NAME'):\n    LIB NAME = 1",
    "import sys\nsys.modules['lib.NAME'] = LIB_ITSELF",
)
_GUARDS = (
    *["BODY"] * 9,
    "try:\nBODY\nexcept (ImportError, AttributeError):\n    pass",
    "try:\nBODY\nexcept Exception:\n    raise",
    "try:\nBODY\nexcept ImportError:\n    import lib.NAME",
    "if hasattr(LIB_ITSELF, 'NAME'):\nBODY",
    "if LIB __version__ >= VERSION:\nBODY",
)
_PLACES = (
    "BODY",
    "BODY",
    "def USER():\nBODY",
    "def USER():\nBODY",
    "def USER():\nBODY\nUSER()",
    "async def USER(flag=None):\nBODY",
    "def USER():\n    global value\nBODY",
    "def USER():\n    IMPORT\nBODY",
    "class Holder:\n  def USER(self):\nBODY",
)


def use_graph(seed):
    dice = random.Random(seed)
    users = {f"app/m{number}.py": _user(dice) for number in range(USERS)}
    plugins = {
        f"app/plugins/{name}.py": _fill(dice, "from lib.core import NAME\ndef load():\n    import lib\n    lib.NAME\n")
        for name in _WORDS["PLUGIN"][:2]
    }
    first, second = dice.sample(range(USERS), 2)
    app = {
        "app/__init__.py": f"def main():\n    from . import m{first}\n    import app.m{second}\n",
        "app/compat.py": "import lib.core as backend\n",
        "app/plugins/__init__.py": "",
    }
    lib = {
        "lib/__init__.py": "from . import core\nfrom .core import *\n__version__ = '1.0'\nspare_name = 1\n",
        "lib/core.py": _provider(dice),
    }
    return Graph({"lib 1.0": lib, "app 1.0": app | users | plugins})


def _provider(dice):
    parts = ["__version__ = '1.0'"]
    parts += [f"def {name}({dice.choice(_SIGNATURES)}):\n    return 1" for name in _WORDS["FUNC"]]
    for name in _WORDS["CLASS"]:
        base = dice.choice(("", "(Base)")) if name != "Base" else ""
        methods = [f"def {method}(self, " for method in dice.sample(("__init__", *_WORDS["METHOD"]), 3)]
        members = [
            f"{head}{dice.choice(_SIGNATURES)}):\n    pass" for head in [*methods, "@classmethod\ndef create(cls, "]
        ]
        parts.append(f"class {name}{base}:\n" + _indent("\n".join([_fill(dice, "NAME = 1"), *members])))
    parts += [_fill(dice, dice.choice(_PROVIDED)) for _ in range(3)]
    return "\n".join(parts) + "\n"


def _user(dice):
    statement, prefix = dice.choice(_IMPORTS)
    parts = [statement]
    for number in range(dice.randint(1, 3)):
        body = dice.choice(_PATCHES if dice.random() < 0.15 else _STATEMENTS)
        for frame in (dice.choice(_GUARDS), dice.choice(_PLACES)):
            body = body if frame == "BODY" else frame.replace("BODY", _indent(body))
        body = body.replace("USER", f"use{number}").replace("USE", dice.choice(_EXPRESSIONS))
        body = body.replace("ARGUMENTS", dice.choice(_ARGUMENTS)).replace("IMPORT", statement)
        parts.append(_fill(dice, body.replace("LIB_ITSELF", prefix[:-1]).replace("LIB ", prefix)))
    return "\n".join(parts) + "\n"


def _fill(dice, template):
    """A word stands for the same name throughout one template."""
    chosen = {word: dice.choice(names) for word, names in _WORDS.items()}
    return re.sub(r"\b[A-Z]+\b", lambda found: chosen.get(found[0], found[0]), template)


def _indent(text):
    return textwrap.indent(text, "    ")
