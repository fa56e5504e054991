"""Plain facts about one source file. Conditions and values stay as text: nothing here depends on the target."""

from __future__ import annotations

from typing import Literal, TypeAlias

from msgspec import Raw, Struct

# A position is one integer, so that "before" is a comparison. Columns past the last count as the last.
COLUMN_BITS = 10
END = 1 << 60
IN_CLASS = "<class>"  # before a name that a class body imports, under which the scope around it knows that import


def position(line: int, column: int = 0) -> int:
    return line << COLUMN_BITS | (column if column < 1 << COLUMN_BITS else (1 << COLUMN_BITS) - 1)


def line_of(at: int) -> int:
    return at >> COLUMN_BITS


class Fact(Struct, array_like=True, omit_defaults=True, gc=False):
    pass


BlockKind: TypeAlias = Literal["top", "if", "else", "try", "handler", "no-exception", "loop", "with"]


class Block(Fact):
    """Statements that run under one condition. Blocks refer to each other by their index in the scope."""

    kind: BlockKind
    parent: int
    at: int
    test: str = ""  # the condition, the iterable, or the context manager
    inert: bool = False  # never runs on import, whatever the target: TYPE_CHECKING, `__main__`
    partner: int = 0  # the `try` that a handler or a no-exception block belongs to
    handlers: tuple[int, ...] = ()
    catches: tuple[str, ...] = ()  # of a handler, as written
    rethrows: Literal["never", "maybe", "always"] = "never"


BindingKind: TypeAlias = Literal[
    "module",  # text: the module
    "from",  # text: "module:name"
    "def",  # text: the parameters
    "class",  # text: the bases and keywords
    "assign",  # text: the value
    "mutate",  # text: a statement that changes the value in place
    "declare",  # text: an annotation with no value, which binds nothing
    "parameter",  # text: the annotation
    "element",  # text: what the loop runs over
    "opaque",
    "del",
]


class Binding(Fact):
    kind: BindingKind
    at: int  # from where on the name is bound
    block: int
    text: str = ""
    annotation: str = ""
    line: int = 0  # the span of a def or a class
    end: int = 0
    decorators: tuple[str, ...] = ()
    checks_versions: bool = False  # a def that mentions a version
    members: Raw = Raw(b"\xc0")  # a class's bindings, decoded only when asked for


Bindings: TypeAlias = dict[str, list[Binding]]

StepKind: TypeAlias = Literal[
    "import",  # text: the module
    "lazy",  # text: a module that a lazy loader imports on first use
    "raise",  # text: the exception
    "evaluate",  # text: an expression
    "run",  # text: a whole loop
    "other",  # a statement in a `try` body that might raise anything
]


class Step(Fact):
    """Something that a scope does, and that can fail."""

    kind: StepKind
    at: int
    block: int
    text: str = ""
    names: tuple[str, ...] = ()  # of a `from` import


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
    tests: tuple[tuple[str, bool], ...] = ()  # conditions within the statement: `a and b`, `x if c else y`
    call: Shape | None = None
    deferred: bool = False  # in a lambda or a generator expression
    looping: tuple[str, ...] = ()  # what a comprehension's variable runs over, when that is a list of names


class Scope(Fact):
    """A module's top level, or one function."""

    blocks: list[Block]
    bindings: Bindings
    steps: list[Step]
    stars: list[Step]
    uses: list[Use] = []  # only when asked for
    header_uses: list[Use] = []  # a function's defaults and annotations, which its enclosing scope evaluates


def is_main_test(block: Block) -> bool:
    return block.test.startswith("__name__") and "__main__" in block.test


def is_under_main(scope: Scope, block: int) -> bool:
    """Whether a block is inert for no other reason than `if __name__ == "__main__"`."""
    while scope.blocks[parent := scope.blocks[block].parent].inert:
        if "TYPE_CHECKING" in scope.blocks[block].test:
            return False
        block = parent
    return is_main_test(scope.blocks[block])


class Tampering(Fact):
    """What a file does to namespaces and to the import system."""

    patches: list[str] = []  # "module.name" that it assigns; "module.*" when the name is computed
    aliases: list[str] = []  # keys that it sets in sys.modules; "prefix*" when computed
    rebinds: list[str] = []  # names under `global`
    writes_globals: bool = False
    edits_sys_path: bool = False
    installs_finder: bool = False
    handouts: list[str] = []  # "Class" that a helper is given; "module:name" for a decorator given a module's name


class ModuleFacts(Fact):
    scope: Scope
    tampering: Tampering
    inner_imports: list[Step] = []  # what the text of its functions seems to import
    strings: list[tuple[str, int]] = []  # "package.module:Class" and "package.module.Class", with their lines
    opens_library: bool = False  # it may open one itself, or set the flags for that
    may_load: bool = False  # it may open one in any way, through a helper too
    lazy_imports: list[int] = []  # the positions of those that Python 3.15 puts off
    problem: str | None = None  # why it could not be read; the rest is then empty


def unreadable(problem: str) -> ModuleFacts:
    return ModuleFacts(Scope([Block("top", 0, 0)], {}, [], []), Tampering(), problem=problem)
