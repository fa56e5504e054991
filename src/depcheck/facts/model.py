"""Plain facts about one source file. Conditions and values are kept as `Code`: nothing here depends on the target."""

from __future__ import annotations

import ast
from bisect import bisect_right
from typing import Literal, TypeAlias

from msgspec import Raw, Struct

from depcheck.facts.code import NO_CODE, Code
from depcheck.facts.parameters import Parameters, read_parameters

# A position is one integer, so that "before" is a comparison. Columns past the last count as the last.
COLUMN_BITS = 20
END = 1 << 60
IN_CLASS = "<class>"  # before a name that a class body imports, under which the scope around it knows that import


def position(line: int, column: int = 0) -> int:
    return line << COLUMN_BITS | (column if column < 1 << COLUMN_BITS else (1 << COLUMN_BITS) - 1)


def line_of(at: int) -> int:
    return at >> COLUMN_BITS


def start(node: ast.stmt | ast.expr | ast.ExceptHandler) -> int:
    return position(node.lineno, node.col_offset)


def finish(node: ast.stmt | ast.expr) -> int:
    return position(node.end_lineno or 0, node.end_col_offset or 0)


class Fact(Struct, array_like=True, omit_defaults=True, gc=False):
    pass


BlockKind: TypeAlias = Literal["top", "if", "else", "try", "handler", "no-exception", "loop", "with"]


class Block(Fact):
    """Statements that run under one condition. Blocks refer to each other by their index in the scope."""

    kind: BlockKind
    parent: int
    at: int
    test: Code = NO_CODE  # the condition, the iterable, or the context manager
    inert: bool = False  # never runs on import, whatever the target: TYPE_CHECKING, `__main__`
    partner: int = 0  # the `try` that a handler or a no-exception block belongs to
    handlers: tuple[int, ...] = ()
    catches: tuple[Code, ...] = ()  # of a handler
    rethrows: Literal["never", "maybe", "always"] = "never"


BindingKind: TypeAlias = Literal[
    "module",  # `import module`, or a call that imports one
    "from",  # `from module import symbol`
    "def",
    "class",
    "assign",
    "mutate",  # `value` is a statement that changes the name's value in place
    "declare",  # an annotation with no value, which binds nothing
    "parameter",  # `value` is its default, unless that is a constant
    "element",  # `value` is what the loop runs over
    "opaque",
    "del",
]


class Binding(Fact):
    kind: BindingKind
    at: int  # from where on the name is bound
    block: int
    module: str = ""
    symbol: str = ""
    value: Code = NO_CODE
    annotation: Code = NO_CODE
    line: int = 0  # the span of a def or a class
    end: int = 0
    decorators: tuple[Code, ...] = ()
    _parameters: str = ""
    bases: tuple[Code, ...] = ()
    metaclass: Code = NO_CODE
    members: Raw = Raw(b"\xc0")  # a class's bindings, decoded only when asked for

    @property
    def parameters(self) -> Parameters | None:
        """Of a def. None when only its own tree can tell."""
        return read_parameters(self._parameters) if self._parameters else None

    @property
    def may_take_any_keyword(self) -> bool:
        return self.kind == "def" and "**" in (self._parameters or "**")


Bindings: TypeAlias = dict[str, list[Binding]]

StepKind: TypeAlias = Literal[
    "import",
    "lazy",  # a lazy loader imports the module on first use
    "raise",  # `code` is the exception
    "evaluate",
    "run",  # `code` is a whole loop
    "other",  # a statement in a `try` body that might raise anything
]


class Step(Fact):
    """Something that a scope does, and that can fail."""

    kind: StepKind
    at: int
    end: int
    block: int
    module: str = ""
    names: tuple[str, ...] = ()  # of a `from` import
    code: Code = NO_CODE


class Shape(Struct, array_like=True, omit_defaults=True, gc=False, frozen=True):
    """The arguments of a call."""

    positional: int
    keywords: tuple[str, ...] = ()
    star: bool = False
    double_star: bool = False


class Use(Fact):
    """A name that is read, with the attributes that follow it. A part "()" stands for a call's result."""

    parts: tuple[str, ...]
    at: int
    block: int
    tests: tuple[tuple[Code, bool], ...] = ()  # conditions within the statement: `a and b`, `x if c else y`
    call: Shape | None = None
    deferred: bool = False  # in a lambda or a generator expression
    looping: tuple[str, ...] = ()  # what a comprehension's variable runs over, when that is a list of names


class Scope(Fact):
    """A module's top level, or one function."""

    blocks: list[Block]
    bindings: Bindings
    steps: list[Step]
    stars: list[Step]
    # The rest is read only when asked for.
    uses: list[Use] = []
    statements: list[tuple[int, int]] = []  # where each starts, and its block
    header_uses: list[Use] = []  # a function's defaults and annotations, which its enclosing scope evaluates

    def statement_at(self, at: int) -> tuple[int, int]:
        """The start and the block of the last statement that starts no later than a position."""
        index = bisect_right(self.statements, (at, END))
        return self.statements[index - 1] if index else (0, 0)


def is_main_test(block: Block) -> bool:
    node = block.test.node if block.kind in ("if", "else") and not block.test.head else None
    match node.values[0] if isinstance(node, ast.BoolOp) else node:
        case ast.Compare(left=ast.Name(id="__name__")) as test:
            return any(isinstance(item, ast.Constant) and item.value == "__main__" for item in ast.walk(test))
    return False


def is_under_main(scope: Scope, block: int) -> bool:
    """Whether a block is inert for no other reason than `if __name__ == "__main__"`."""
    while scope.blocks[parent := scope.blocks[block].parent].inert:
        if scope.blocks[block].test.summary.mentions("TYPE_CHECKING"):
            return False
        block = parent
    return is_main_test(scope.blocks[block])


class Tampering(Fact):
    """What a file does to namespaces and to the import system."""

    patches: list[str] = []  # "module.name" that it assigns; "module.*" when the name is computed
    aliases: list[str] = []  # keys that it sets in sys.modules; "prefix*" when computed
    rebinds: list[str] = []  # names under `global`
    edits_sys_path: bool = False
    installs_finder: bool = False
    handouts: list[str] = []  # "Class" that a helper is given; "module:name" for a decorator given a module's name
    variables: list[str] = []  # the environment variables that it may set
    quoted: list[str] = []  # of a file that may serve any module: its strings that could be a module's name


class ModuleFacts(Fact):
    scope: Scope
    tampering: Tampering
    inner_imports: list[Step] = []  # those in its functions, all with block 0
    strings: list[tuple[str, int]] = []  # "package.module:Class" and "package.module.Class", with their positions
    opens_library: bool = False  # it may open one itself, or set the flags for that
    may_load: bool = False  # it may open one in any way, through a helper too
    lazy_imports: list[int] = []  # the positions of those that Python 3.15 puts off
    postpones_annotations: bool = False
    problem: str | None = None  # why it could not be read; the rest is then empty


def unreadable(problem: str) -> ModuleFacts:
    return ModuleFacts(Scope([Block("top", 0, 0)], {}, [], []), Tampering(), problem=problem)
