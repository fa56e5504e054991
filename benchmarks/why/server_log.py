"""Real tracebacks, as a server with two workers would write them."""

from __future__ import annotations

import hashlib
import subprocess
import tempfile
from pathlib import Path

from benchmarks.environments import home, run_code

_AFTERMATH = """\
(APIServer pid=1) Traceback (most recent call last):
(APIServer pid=1)   File "/srv/launch.py", line 40, in wait_for_workers
(APIServer pid=1)     raise RuntimeError(
(APIServer pid=1) RuntimeError: Engine core initialization failed. See root cause above. Failed core proc(s): {}
"""


def traceback_of(venv: Path, code: str) -> str:
    """What a trigger writes to standard error. Kept, as importing an engine takes a minute."""
    kept = home() / "tracebacks" / hashlib.sha256(f"{venv.name}{code}".encode()).hexdigest()[:16]
    if not kept.exists():
        kept.parent.mkdir(exist_ok=True)
        kept.write_text(_failure(run_code(venv, code)), encoding="utf-8")
    return kept.read_text(encoding="utf-8")


def traceback_of_script(venv: Path, code: str) -> str:
    """From a file, so that the user's frames quote their lines."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "main.py").write_text(code, encoding="utf-8")
        command = [str(venv / "bin/python"), "-X", f"pycache_prefix={home() / 'bytecode'}", "main.py"]
        return _failure(subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=300))


def in_server_log(traceback: str) -> str:
    rows = ["server-1  | INFO 03-05 10:01:00 [launcher.py:12] Starting 2 workers"]
    for number, line in enumerate(traceback.splitlines()):
        time = f"03-05 10:01:{number // 4 % 60:02}"
        for rank in (0, 1):
            worker = f"\x1b[1;36m(Worker_TP{rank} pid={70 + rank})\x1b[0;0m"
            rows.append(f"server-1  | {worker} ERROR {time} [executor.py:88] {line}")
        if number % 5 == 0:
            rows.append(f'server-1  | (APIServer pid=1) INFO:     10.0.0.{number % 250}:4242 - "GET /health" 200 OK')
    return "\n".join([*rows, *(f"server-1  | {line}" for line in _AFTERMATH.splitlines())]) + "\n"


def _failure(result: subprocess.CompletedProcess[str]) -> str:
    if result.returncode == 0:
        raise RuntimeError("the code did not fail")
    return result.stderr
