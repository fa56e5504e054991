"""Signs that a file writes into namespaces, or changes how imports are found."""

from __future__ import annotations

import re

from depcheck.facts.byte_classes import none_of
from depcheck.facts.model import Scope, Tampering
from depcheck.facts.spelling import Spellings

_DOT_THEN_EQUALS = re.compile(rb"\.%s{0,300}=[^\n]*" % none_of(b"=\n"))
_ATTRIBUTE_STORE = re.compile(rb"\n(?!self\.)([A-Za-z_]\w*\.[\w.]+(?:[ \t]*=[ \t]*[\w.]+)*)[ \t]*(?::[^=\n]+)?=(?!=)")
# After a colon or a semicolon on the same line, or one of several targets.
_CROWDED_STORE = re.compile(
    rb"\n(?:(?:if |elif |else\b|except\b|try\b|with )[^\n:]*:|(?=[\w.]+, *[\w.]+[\w., ]* = ))([\w., ]+)=(?!=)"
)
_LATER_STORE = re.compile(rb";([\w., ]+)=(?!=)")
_DOTTED = re.compile(rb"\w+(?:\.\w+)+")
_SETATTR = re.compile(rb"""setattr\(\s*([\w.]+)\s*,\s*(?:["'](\w+)["']\s*,)?""")
_DICT_STORE = re.compile(rb"""\.__dict__(?:\[(?:["'](\w+)["']|[^\]\n]*)\] *=(?!=)|\.(?:update|setdefault)\()""")
_MODULES_STORE = re.compile(rb"modules(?:\[([^\n]*?)\][ \t]*=(?!=)|\.setdefault\(\s*([^,]*),|\.update\()")
_MODULES_ATTRIBUTE = re.compile(rb"""modules\[["']([\w.]+)["']\]\.(\w+) *=(?!=)""")
_PACKAGE_ATTRIBUTE = re.compile(rb"modules\[__package__\]\.(\w+) *=(?!=)")
_GLOBAL = re.compile(rb"global(?<!\wglobal) +([\w, ]+)")
_PATH_EDIT = re.compile(rb"sys\.path(?:\.(?:insert|append|extend)\(|(?:\[[^\n]*\])? *\+?=(?!=))|addsitedir\(")
_FINDER = re.compile(rb"sys\.meta_path(?:\.(?:insert|append|extend)\(|(?:\[[^\n]*\])? *\+?=(?!=))")
_NAMESPACE_WORDS = (b"globals()", b"vars()", b"locals()", b"exec(", b"modules[", b"modules.get(", b"module(__name__")
_FIRST_ARGUMENT = re.compile(r"""([\w.]+)\(\s*(?:["']([\w.]+)["']|(?:\w+\.)*(\w+))\s*[,)]""")
_ONLY_LOOKS = re.compile(
    r"(?i)register|dispatch|overload|wraps|implements|doc|isinstance|issubclass|append|add$|set_module$"
)
_LITERAL = re.compile(r"""["']([\w.]+)["']""")


def tampering(masked: bytes, source: bytes, scope: Scope, spellings: Spellings) -> Tampering:
    return Tampering(
        sorted(_patches(masked, spellings)),
        sorted(_aliases(masked, source, spellings.module)) if b"modules" in masked else [],
        sorted({name.strip().decode() for names in _GLOBAL.findall(masked) for name in names.split(b",")}),
        any(word in masked for word in _NAMESPACE_WORDS),
        bool(_PATH_EDIT.search(masked)) if b"sys.path" in masked or b"addsitedir" in masked else False,
        bool(_FINDER.search(masked)),
        sorted(_handouts(scope)),
    )


def _handouts(scope: Scope) -> set[str]:
    calls = [("", step.text) for step in scope.steps if step.kind == "evaluate"]
    calls += [(name, text) for name, items in scope.bindings.items() for item in items for text in item.decorators]
    matches = ((name, call) for name, text in calls if (call := _FIRST_ARGUMENT.match(text)))
    return {call[3] or f"{call[2]}:{name}" for name, call in matches if not _ONLY_LOOKS.search(call[1])}


def _patches(masked: bytes, spellings: Spellings) -> set[str]:
    # A store has a dot before an equals sign. Few lines do, and the patterns are slow to turn a line down.
    ends = _DOT_THEN_EQUALS.finditer(masked)
    lines = [masked[masked.rfind(b"\n", 0, end.start()) + 1 : end.end()].lstrip() for end in ends]
    stores = b"\n" + b"\n".join(lines)
    written = {target.strip() for targets in _ATTRIBUTE_STORE.findall(stores) for target in targets.split(b"=")}
    for targets in (*_CROWDED_STORE.findall(stores), *_LATER_STORE.findall(stores)):
        written.update(_DOTTED.findall(targets))
    written.update(owner + b"." + (name or b"*") for owner, name in _SETATTR.findall(masked))
    for found in _DICT_STORE.finditer(masked):
        owner = re.split(rb"[^\w.]", masked[max(0, found.start() - 100) : found.start()])[-1]
        written.add(owner + b"." + (found[1] or b"*"))
    patches = {target for name in written if b"." in name for target in spellings.spelt_out(name.decode())}
    package = spellings.module.rpartition(".")[0]
    patches.update(f"{package}.{name.decode()}" for name in _PACKAGE_ATTRIBUTE.findall(masked))
    patches.update(f"{module.decode()}.{name.decode()}" for module, name in _MODULES_ATTRIBUTE.findall(masked))
    return patches


def _aliases(masked: bytes, source: bytes, module: str) -> set[str]:
    if not any(masked[: found.start()].endswith(b"sys.") for found in _MODULES_STORE.finditer(masked)):
        return set()
    # The mask drops the constant parts of f-strings, so keys are read from the source.
    return {
        _key((found[1] or found[2] or b"").decode("utf-8", "replace").strip(), module)
        for found in _MODULES_STORE.finditer(source)
        if source[max(0, found.start() - 4) : found.start()] == b"sys."
    }


def _key(text: str, module: str) -> str:
    """A key of sys.modules as a name, or as its constant start and "*"."""
    text = re.sub(r"""^__name__ *\+ *(["'])""", lambda found: found[1] + module, text)
    text = text.replace("{__name__}", module)
    if text in ("__name__", "__spec__.name"):
        return module
    if literal := _LITERAL.fullmatch(text.removeprefix("f")):
        return literal[1]
    start = re.match(r"""f?["']([\w.]*)""", text)
    return f"{start[1] if start else ''}*"
