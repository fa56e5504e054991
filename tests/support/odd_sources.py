"""Valid Python in odd layouts, made to mislead anything that finds functions without parsing."""

import random

_STRINGS = (
    '"plain"',
    "'it\\'s'",
    '"#"',
    "'\"'",
    '"\\\\"',
    'r"\\""',
    "b'('",
    '""',
    '""""""',
    '"a.b"',
    "'x:y'",
    '"a""b"',
    '"""name"""',
    "'''a''b'c'''",
    '"""\ndef fake():\n    import hidden\nfake = (\n"""',
    "'''\\'''\nclass Fake: # \"\"\"\n'''",
    '"one\\\ndef two(): ]"',
    '""" " "" \\""" """',
    'f"{x!r:>{y}} {{ ("',
    "f'{x[\"(\"]}'",
    'f"""{\nx\n} \'\'\'"""',
    'f"{x["k"]}"',
    'f"{x["("]} {x[")"]}"',
    'f"{x["#"]}"',
    "f'{'\\n'.join(x)}'",
    'f"{x # a quote: "\n}"',
    'f"{f"{"\'"}"}"',
    "rf'\\{x}'",
    '"é\u2028\x0c\x1c\x85"',
)
_EXPRESSIONS = (
    "1",
    "S",
    "S",
    "(E,\nE)",
    "[\nE,  # ) ' \"\n]",
    "{S: E}",
    "E + \\\nE",
    "(lambda k=E: k)",
    "x(\n\n   k=E\n)",
    "(E if'x'else E)",
    "((((((((((E))))))))))",
)
_SIMPLE = (
    "N = E",
    "N: S = E",
    "E",
    "N = 1; N = E",
    "import N",
    "import N.N as N, N",
    "from N import N",
    "from . import (N,  # )\nN as N,\n)",
    "from N \\\n import N",
    "from .N import(N)",
    "x = 1; import N",
    "pass  # def N(): '''",
    "x = 1  # ends with \\",
    "define = undef = imports = 1",
)
_HEADS = (
    "def N():",
    "def N(k=E, *r, j: S = E) -> S:",
    "async  def N (\nk,\n):",
    "def \\\n N():",
    "async \\\n def N():",
    "def N[T: (int, str)](k: T):",
    "@x(E)\n|def N():",
    "class N:",
    "class N(x, k=E):",
    "if E:",
    "for N in x:",
    "with x as N:",
    "while x:",
)
_BETWEEN = ("", "", "", "\n", "# def no():\n", "      # '\n", "\x0c\n", " \t\n")


def odd_source(seed):
    """It may use syntax that this Python lacks; the caller asks the parser."""
    dice = random.Random(seed)
    ending = dice.choice(["\n", "\n", "\r\n", "\r"])
    text = _block(dice, "", 3, dice.choice(["    ", " ", "\t"]))
    return (dice.choice(["", "", "\ufeff"]) + text[: dice.choice([None, -1])]).replace("\n", ending).encode()


def _block(dice, margin, depth, step):
    lines = []
    for _ in range(dice.randint(1, 4)):
        lines.append(dice.choice(_BETWEEN) + ("\x0c" if dice.random() < 0.02 else "") + margin)
        if not depth or dice.random() < 0.5:
            lines.append(_expand(dice, dice.choice(_SIMPLE)) + "\n")
            continue
        lines.append(_expand(dice, dice.choice(_HEADS).replace("|", margin)))
        if dice.random() < 0.2:
            lines.append(" " + _expand(dice, dice.choice(_SIMPLE)) + "\n")
        else:
            lines.append("\n" + _block(dice, margin + step, depth - 1, step))
    return "".join(lines)


def _expand(dice, template, depth=2):
    def piece(letter):
        if letter == "N":
            return dice.choice(["n", "név", "_"]) + str(dice.randrange(1000))
        if letter == "S":
            return dice.choice(_STRINGS)
        if letter == "E":
            return _expand(dice, dice.choice(_EXPRESSIONS) if depth else "1", depth - 1)
        return letter

    return "".join(map(piece, template))
