"""The parts of this layer, which call on each other as the code that they read does."""

from __future__ import annotations

from depcheck.graph.program import Program
from depcheck.objects.annotations import Annotations
from depcheck.objects.callers import Callers
from depcheck.objects.calls import Calls
from depcheck.objects.crossing import Crossing
from depcheck.objects.decorators import Decorators
from depcheck.objects.hierarchy import Hierarchy
from depcheck.objects.inference import Inference
from depcheck.objects.likeness import Likeness
from depcheck.objects.linked import Linked
from depcheck.objects.members import Members
from depcheck.objects.names import ModuleNames
from depcheck.objects.openness import Openness
from depcheck.objects.operators import Operators
from depcheck.objects.parameters import Parameters
from depcheck.objects.preconditions import Preconditions
from depcheck.objects.references import References
from depcheck.objects.spelling import Spelling
from depcheck.objects.strings import Strings
from depcheck.objects.suppliers import Suppliers
from depcheck.objects.uses import Uses


class Objects:
    def __init__(self, program: Program, sieve: bool) -> None:
        self.linked = Linked(program, sieve)
        self.names = ModuleNames(self.linked, program.linker)
        self.spelling = Spelling(self.linked, program.linker.sources, sieve)
        self.inference = Inference(self)
        self.annotations = Annotations(self)
        self.parameters = Parameters(self)
        self.decorators = Decorators(self)
        self.members = Members(self)
        self.hierarchy = Hierarchy(self)
        self.openness = Openness(self)
        self.suppliers = Suppliers(self)
        self.calls = Calls(self)
        self.callers = Callers(self)
        self.crossing = Crossing(self)
        self.likeness = Likeness(self)
        self.uses = Uses(self)
        self.operators = Operators(self)
        self.strings = Strings(self)
        self.references = References(self)
        self.preconditions = Preconditions(self)
