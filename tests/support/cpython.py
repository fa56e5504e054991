"""CPython as the judge: really run an environment's code, and say where it fails."""

import ast
from dataclasses import dataclass

from support.miniature import run_python, site_packages

# It imports next to nothing, so that it attaches no submodule and hides no failure.
_RUNNER = """
import os, sys

def places(problem):
    while problem is not None:
        if isinstance(problem, SyntaxError) and problem.filename:
            yield problem.filename, problem.lineno
        step = problem.__traceback__
        while step:
            yield step.tb_frame.f_code.co_filename, step.tb_lineno
            step = step.tb_next
        problem = problem.__cause__ or problem.__context__

def apart(label, action):
    if os.fork():
        os.wait()
        return
    try:
        action()
    except BaseException as problem:
        print("FAILED", ascii((label, f"{type(problem).__name__}: {problem}", list(places(problem)))), flush=True)
    os._exit(0)

def use(name):
    __import__(name)
    for label, value in list(vars(sys.modules[name]).items()):
        if type(value) is type(use) and value.__module__ == name and not label.startswith("_"):
            if value.__code__.co_argcount == len(value.__defaults__ or ()):
                apart(f"{name}.{label}()", value)

for name in MODULES:
    apart(name, lambda: use(name))
for code in SNIPPETS:
    apart(code, lambda: exec(code, {}))
"""


@dataclass(frozen=True)
class Failure:
    action: str
    exception: str
    places: frozenset[tuple[str, int]]  # every line of the environment's code in the traceback and its causes


def failures(venv, modules, snippets=()):
    """Import each module and call its public functions that need no argument, each apart; then run the snippets."""
    result = run_python(venv, f"MODULES, SNIPPETS = {list(modules)!r}, {list(snippets)!r}\n{_RUNNER}")
    assert result.returncode == 0, result.stderr
    site = f"{site_packages(venv)}/"
    reported = [line.removeprefix("FAILED ") for line in result.stdout.splitlines() if line.startswith("FAILED ")]
    return [
        Failure(action, exception, frozenset((file.removeprefix(site), line) for file, line in places if site in file))
        for action, exception, places in map(ast.literal_eval, reported)
    ]
