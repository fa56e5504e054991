"""What runs inside the target's interpreter. It must stay valid on Python 3.6, and import as little as it can."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MESSAGE_CHARACTERS = 2000


def main(job_file: str) -> None:
    """Run each step of each question, and write one line for each as soon as it is known."""
    with open(job_file, encoding="ascii") as job:
        search_path, questions = eval(job.read())
    sys.path[:] = [entry for entry in sys.path if entry]
    sys.path += [entry for entry in search_path if entry not in sys.path]
    del sys.argv[1:]
    process = os.getpid()
    with open(job_file + ".results", "w", encoding="ascii") as results:
        for steps in questions:
            namespace = {"bind": bind, "method_of": method_of, "load": load}
            for step in steps:
                outcome = attempt(step, namespace)
                if os.getpid() != process:  # the target's code has forked
                    os._exit(0)
                print(ascii(outcome), file=results, flush=True)
    os._exit(0)  # its threads and exit handlers are of no interest


def attempt(code: str, namespace: "dict[str, Any]") -> "list[Any]":
    """What the code raised, followed by its causes; nothing when it ran."""
    try:
        exec(code, namespace)
    except BaseException as problem:
        chain = [problem]
        while (chain[-1].__cause__ or chain[-1].__context__) not in (None, *chain):
            chain.append(chain[-1].__cause__ or chain[-1].__context__ or problem)
        return [describe(link) for link in chain]
    return []


def describe(problem: BaseException) -> "tuple[Any, ...]":
    frames = []
    step = problem.__traceback__
    while step:
        frames.append((step.tb_frame.f_code.co_filename, step.tb_lineno or 0))
        step = step.tb_next
    if isinstance(problem, SyntaxError) and problem.filename:
        frames.append((problem.filename, problem.lineno or 0))
    classes = tuple(kind.__name__ for kind in type(problem).__mro__)
    return classes, str(problem)[:MESSAGE_CHARACTERS], tuple(frames)


def load(path: str, symbol: str) -> None:
    """Load a binary, binding every symbol at once."""
    import ctypes

    try:
        loaded = ctypes.CDLL(path, os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        loaded = None
    if loaded is None:
        ctypes.CDLL(path, os.RTLD_NOW)
    elif symbol and not hasattr(loaded, symbol) and not hasattr(ctypes.CDLL(None), symbol):
        raise LookupError("it is loaded already, so the loader does not bind its symbols again")


def method_of(classes: "Any", name: str) -> "Any":
    """A method as an instance would see it, though no instance is made."""
    for kind in classes:
        if name in vars(kind):
            return vars(kind)[name].__get__(object(), kind)
    raise LookupError("no class in the hierarchy defines " + name)


def bind(callee: "Any", positional: int, keywords: "list[str]", unpacks: bool) -> None:
    """Raise TypeError when the arguments do not fit. The callee is never called."""
    import inspect

    try:
        signature = inspect.signature(callee, follow_wrapped=not inspect.isroutine(callee))
    except (TypeError, ValueError):
        raise LookupError("the callee has no signature") from None
    fit = signature.bind_partial if unpacks else signature.bind
    fit(*[None] * positional, **dict.fromkeys(keywords))
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in signature.parameters.values()):
        raise LookupError("the callee passes its keywords on, so only a real call could tell")


if __name__ == "__main__":
    main(sys.argv[1])
