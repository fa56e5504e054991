"""Run pieces of code with the target's interpreter, in a child process with a time limit."""

from __future__ import annotations

import ast
import contextlib
import os
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from depcheck import limits
from depcheck.environment.model import Environment
from depcheck.errors import CannotCheck

Steps = tuple[str, ...]  # pieces of code that share one namespace


@dataclass(frozen=True)
class Raised:
    classes: tuple[str, ...]  # its own class first
    message: str
    frames: tuple[tuple[str, int], ...]  # the innermost last

    def __str__(self) -> str:
        return f"{self.classes[0]}: {' '.join(self.message.split())[:300]}"


@dataclass(frozen=True)
class Outcome:
    """How one step ended."""

    raised: tuple[Raised, ...] = ()  # what escaped, then its causes
    stopped: str | None = None  # why the child gave no answer

    @property
    def failed(self) -> bool:
        return bool(self.raised or self.stopped)

    def died_of(self, number: int) -> bool:
        return self.stopped == _death(number)

    def __str__(self) -> str:
        return self.stopped or str(self.raised[0])


@dataclass(frozen=True)
class Interpreter:
    environment: Environment
    scratch: str  # takes the bytecode and whatever the code writes to its working folder

    def run(self, questions: Sequence[Steps]) -> list[list[Outcome]]:
        """An outcome for each step of each question, all from one process."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        job, results = Path(folder, "job"), Path(folder, "job.results")
        job.write_text(ascii((self.environment.search_path, list(questions))), encoding="ascii")
        results.touch()
        unanswered = Outcome(stopped=self._wait_for(job))
        complete_lines = results.read_text(encoding="ascii").split("\n")[:-1]
        answers = (Outcome(tuple(Raised(*link) for link in ast.literal_eval(line))) for line in complete_lines)
        return [[next(answers, unanswered) for _ in steps] for steps in questions]

    def _wait_for(self, job: Path) -> str:
        """Run the probe, and say how it ended."""
        probe = resources.files("depcheck.confirm").joinpath("probe.py").read_text(encoding="utf-8")
        executable = str(self.environment.python.executable)
        try:
            child = subprocess.Popen(
                [executable, "-c", probe, str(job)],
                cwd=job.parent,
                env=self._variables(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        except OSError as problem:
            raise CannotCheck(f"--confirm cannot start {executable}: {problem.strerror}") from problem
        try:
            status = child.wait(limits.CONFIRM_SECONDS)
        except subprocess.TimeoutExpired:
            return f"no answer within {limits.CONFIRM_SECONDS} s"
        finally:
            with contextlib.suppress(OSError):
                os.killpg(child.pid, signal.SIGKILL)  # with whatever it has started
            child.wait()
        return _death(-status) if status < 0 else f"the interpreter exited with {status}"

    def _variables(self) -> dict[str, str]:
        """Ours, less those that steer Python, and with bytecode kept out of the target."""
        variables = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
        if self.environment.python.version >= (3, 8):
            return {**variables, "PYTHONPYCACHEPREFIX": os.path.join(self.scratch, "bytecode")}
        return {**variables, "PYTHONDONTWRITEBYTECODE": "1"}


def _death(number: int) -> str:
    return f"the interpreter died of signal {number}"
