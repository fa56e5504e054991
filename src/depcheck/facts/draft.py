"""What the sieve needs of a file. Linking does not wait for it, so it is sieved later, beside the checks."""

from __future__ import annotations

from depcheck.facts.model import Fact
from depcheck.facts.outline import Span
from depcheck.facts.spelling import Spellings


class Draft(Fact):
    masked: bytes
    functions: list[Span]
    spellings: Spellings
    bound: list[str]  # the module's own names
    has_stars: bool
    sieves_functions: bool
    has_unusual_f_string: bool
    is_opaque: bool  # the sieve can vouch for none of it
