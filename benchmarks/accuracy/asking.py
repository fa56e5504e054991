"""Ask an environment's own interpreter whether modules have names."""

from __future__ import annotations

import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from benchmarks.environments import run_code


class Question(NamedTuple):
    module: str
    name: str
    importer: str = ""  # if given, it must not be an optional feature whose package is absent


class Reply(Enum):
    PRESENT = "present"
    COMPILED = "compiled"  # present, and made by an extension module
    ABSENT = "absent"  # the module loads, and has no such name
    UNTOLD = "untold"  # the module fails, the interpreter dies, or the name is itself a module

    @property
    def is_there(self) -> bool:
        return self in (Reply.PRESENT, Reply.COMPILED)


# Each reply is written at once, so that what was learnt outlives a crash.
_CHILD = """
import importlib, inspect, os, signal, sys, types
sys.dont_write_bytecode = not KEEP_BYTECODE
def lacks_a_package(importer):
    try:
        importlib.import_module(importer)
    except BaseException as problem:
        return any(isinstance(cause, ModuleNotFoundError) for cause in (problem, problem.__context__))
    return False
def is_extension(module):
    file = issubclass(type(module), types.ModuleType) and object.__getattribute__(module, "__dict__").get("__file__")
    return type(file) is str and file.endswith(".so") and "site-packages" in file
def is_compiled(provider, name, value):
    if is_extension(provider) or type(value) is types.BuiltinFunctionType:
        return True
    if not any(vars(module).get(name, ask) is value for module in filter(is_extension, list(sys.modules.values()))):
        return False
    try:  # an extension module also holds what it imports from Python code
        return not inspect.getsource(value)
    except Exception:
        return True
def ask(module, name, importer):
    if importer and lacks_a_package(importer):
        return "untold"
    provider = importlib.import_module(module)
    try:
        value = getattr(provider, name)
    except AttributeError:
        return "absent"
    # isinstance() would read __class__, which wakes a lazy proxy.
    if issubclass(type(value), types.ModuleType):
        return "untold"
    return "compiled" if is_compiled(provider, name, value) else "present"
asker = os.getpid()
open(REPLIES, "w").close()
for question in QUESTIONS:
    signal.alarm(300)
    try:
        reply = ask(*question)
    except BaseException:
        reply = "untold"
    if os.getpid() != asker:
        break
    with open(REPLIES, "a") as file:
        file.write(reply + "\\n")
os._exit(0)
"""


def ask(venv: Path, questions: Sequence[Question], *, keep_bytecode: bool = False) -> list[Reply]:
    """A question on which the interpreter dies is untold, and a new interpreter takes the rest.

    Keep no bytecode of edited files: CPython takes two edits of one size, in one second, for the same.
    """
    replies: list[Reply] = []
    while rest := questions[len(replies) :]:
        replies += _until_death(venv, rest, keep_bytecode)
        if len(replies) < len(questions):
            replies.append(Reply.UNTOLD)
    return replies


def _until_death(venv: Path, questions: Sequence[Question], keep_bytecode: bool) -> list[Reply]:
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "replies")
        values = (list(map(tuple, questions)), str(file), keep_bytecode)
        complaint = ""
        with suppress(subprocess.TimeoutExpired):
            complaint = run_code(venv, f"QUESTIONS, REPLIES, KEEP_BYTECODE = {values!r}\n{_CHILD}").stderr
        if not file.exists():
            raise RuntimeError(f"the interpreter of {venv} does not start: {complaint[-400:]}")
        return [Reply(word) for word in file.read_text().split()]
