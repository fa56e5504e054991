"""Random small packages: providers in `lib`, and one-line users of them in `mid` and `app`."""

import random
import re
import textwrap
from dataclasses import dataclass

NAMES = ("a", "b", "c", "d", "e", "_p")
PROVIDERS = 6
USERS = 30

# N and O stand for names, M for an earlier provider, BODY and OTHER for nested statements.
_BINDINGS = (
    "N = 1",
    "N, O = 1, 2",
    "N: int",
    "def N(): O = 1",
    "class N: O = 1",
    "import json as N",
    "N = 1\ndel N",
    "[N for N in 'x']",
    "from .M import *",
    "from . import M",
    "N = O = 1\n__all__ = ['N']",
    "try:\n    from .M import N\nexcept ImportError:\n    pass",
    "try:\n    from .M import N as O\nexcept ImportError:\n    O = None",
)
_DECIDABLE = (
    "if sys.version_info >= (3, 6):\nBODY\nelse:\nOTHER",
    "if TYPE_CHECKING:\nBODY\nelse:\nOTHER",
    "try:\n    import absent\nexcept ImportError:\nBODY\nelse:\nOTHER",
)
_DYNAMIC = (
    "if sys.platform == 'win32':\nBODY",
    "if os.environ.get('UNSET'):\nBODY\nelse:\nOTHER",
    "for _ in os.listdir('/')[:1]:\nBODY",
    "while True:\nBODY\n    break",
    "with contextlib.suppress(Exception):\nBODY",
    "try:\nBODY\n    1 / 0\nexcept ZeroDivisionError:\nOTHER",
    "try:\n    del N\nexcept NameError:\nBODY",
    "try:\n    N\nexcept NameError:\nBODY\nelse:\nOTHER",
    "if 'N' in globals():\nBODY",
    "flag = 0\nfor _ in 'x':\n    flag += 1\nif flag:\nBODY",
    "def _set():\n    global N\n    N = 1\n_set()",
    "globals()['N'] = 1",
    "for _name in 'N O'.split():\n    setattr(sys.modules[__name__], _name, 1)",
    "N = 1\n__all__ = []\n__all__ += ['N']",
    "from . import M\nM.N = 1",
    "from . import M\nglobals().update({k: v for k, v in vars(M).items() if len(k) < 3})",
    "def __getattr__(name):\n    if name in ('N', 'O'):\n        return 1\n    raise AttributeError(name)",
    "from . import M as _to\ndef __getattr__(name):\n    return getattr(_to, name)",
    "from . import M\nsys.modules[__name__] = M",
)
_USES = ("from lib.M import N", "import lib.M as m\nm.N", "from lib import M\nM.N", "from lib.M import N as x, O")
_GUARDS = (
    "BODY",
    "BODY",
    "try:\nBODY\nexcept ImportError:\n    pass",
    "try:\nBODY\nexcept AttributeError:\n    pass",
    "try:\nBODY\nexcept Exception:\n    raise",
    "try:\n    from lib.M import N\nexcept ImportError:\nBODY",
    "try:\n    from lib.M import N\n    ok = True\nexcept ImportError:\n    ok = False\nif ok:\nBODY",
    "import lib.M\nif hasattr(lib.M, 'N'):\nBODY",
    "import lib.M\nif not hasattr(lib.M, 'N'):\nBODY",
    "if sys.version_info < (3, 6):\nBODY",
    "if os.environ.get('UNSET'):\nBODY",
    "with contextlib.suppress(ImportError):\nBODY",
)
_PREAMBLE = "import contextlib, os, sys\nfrom typing import TYPE_CHECKING\n"


@dataclass(frozen=True)
class Graph:
    distributions: dict

    @property
    def modules(self):
        return [
            path.removesuffix(".py").replace("/", ".") for path in self.distributions["app 1.0"] if "__" not in path
        ]

    def __str__(self):
        return "".join(f"#: {path}\n{text}\n" for files in self.distributions.values() for path, text in files.items())


def plain_graph(seed):
    """Only what can be decided from the files, and users that import one name with no guard."""
    writer = _Writer(random.Random(seed), _BINDINGS + _DECIDABLE)
    users = [writer.fill("from lib.M import N", PROVIDERS) for _ in range(USERS)]
    return Graph({"lib 1.0": writer.providers(), "app 1.0": _package("app", users)})


def wild_graph(seed):
    """Dynamic providers too, and users behind guards, in functions and in another distribution."""
    writer = _Writer(random.Random(seed), _BINDINGS + _DECIDABLE + _DYNAMIC)
    middle = [writer.user(writer.use()) for _ in range(USERS // 3)]
    users = [writer.user(f"import mid.m{number}") for number in range(len(middle))]
    users += [writer.user(writer.use()) for _ in range(USERS // 3)]
    users += [f"{_PREAMBLE}def use():\n{_indent(writer.guarded(writer.use(), in_function=True))}" for _ in middle]
    return Graph({"lib 1.0": writer.providers(), "mid 1.0": _package("mid", middle), "app 1.0": _package("app", users)})


@dataclass(frozen=True)
class _Writer:
    dice: random.Random
    templates: tuple[str, ...]

    def providers(self):
        sources = ["a = b = 1"]
        for number in range(1, PROVIDERS):
            sources.append(_PREAMBLE + "\n".join(self.statement(number, 2) for _ in range(self.dice.randint(1, 5))))
        return _package("lib", sources)

    def statement(self, providers, depth):
        text = self.fill(self.dice.choice(self.templates if depth else _BINDINGS), providers)
        for hole in ("BODY", "OTHER"):
            if hole in text:
                text = text.replace(hole, _indent(self.statement(providers, depth - 1)), 1)
        return text

    def use(self):
        return self.fill(self.dice.choice(_USES), PROVIDERS)

    def guarded(self, body, in_function=False):
        # In a function, a test of a setting is an ordinary branch that some caller takes.
        guard = self.dice.choice([guard for guard in _GUARDS if not (in_function and "environ" in guard)])
        return body if guard == "BODY" else self.fill(guard, PROVIDERS).replace("BODY", _indent(body))

    def user(self, body):
        return _PREAMBLE + self.guarded(body)

    def fill(self, template, providers):
        first, second = self.dice.sample(NAMES, 2)
        words = {"N": first, "O": second, "M": f"m{self.dice.randrange(providers)}"}
        return re.sub(r"\b[NOM]\b", lambda found: words[found[0]], template)


def _package(name, sources):
    return {f"{name}/__init__.py": "", **{f"{name}/m{number}.py": text for number, text in enumerate(sources)}}


def _indent(text):
    return textwrap.indent(text, "    ")
