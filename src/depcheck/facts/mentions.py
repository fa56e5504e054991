"""What the sieve found in one file."""

from __future__ import annotations

import re

from msgspec import Struct

from depcheck.facts.code import Code
from depcheck.facts.model import Shape

# The checks hold themselves to these too, so they find nothing in a function that the sieve has passed over.
DEMANDING = re.compile(r"(?i)import|require|version|depend")  # in the name of a function that may refuse a version
VERSION_WORD = re.compile(r"ersion|VERSION|_ver\b")


class Mentions(Struct, array_like=True, omit_defaults=True, gc=False):
    """What the text seems to use, with imported names spelt out. It may hold too much: a hit is read precisely.

    A name that starts with a dot is one that a star import may have bound.
    A function is given by its first line, and the top level by 0.
    """

    chains: list[str] = []  # "numpy.float_"
    calls: list[tuple[str, str, Shape]] = []  # the callee's last name as written, and its full name
    inherited_calls: list[tuple[int, str, Shape]] = []  # function, method; on `self` or on `super()`
    receiver_uses: list[tuple[str, str, Shape | None]] = []  # class, attribute; on a new instance: `Class().name`
    literal_calls: list[tuple[str, Code, int]] = []  # callee, `f(arguments)`, function: `require("x>=1")`
    version_raises: list[int] = []  # the functions that raise after they mention a version
    unusual: list[int] = []  # the functions that the sieve cannot vouch for
    newest_syntax: tuple[int, int] = (3, 0)  # an upper bound on the Python that it needs
