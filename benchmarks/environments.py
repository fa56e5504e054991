"""Real virtual environments, installed from pins and kept between runs."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from uv import find_uv_bin

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"
STACK_PYTHON = "3.12"


class CannotBuild(Exception):
    """An interpreter or a package is not to be had."""


def home() -> Path:
    """Where environments are kept. Beside uv's cache, they cost next to no space."""
    folder = Path(os.environ.get("CASE_ENVS") or Path(tempfile.gettempdir(), f"depcheck-cases-{os.getuid()}"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def environment(python: str, *steps: Sequence[str]) -> Path:
    """An environment with exactly these pins, installed one step after another. Never edit it."""
    recipe = tuple(list(step) for step in steps if step)
    path = home() / hashlib.sha256(repr((python, recipe)).encode()).hexdigest()[:12]
    marker = path / ".built"
    if not marker.exists():
        shutil.rmtree(path, ignore_errors=True)
        _build(path, python, recipe)
        marker.touch()
    return path


@contextmanager
def private_environment(python: str, *steps: Sequence[str]) -> Iterator[Path]:
    """One to change and throw away. Its files are hard links into uv's cache: replace them, never write into them."""
    with tempfile.TemporaryDirectory(dir=home()) as folder:
        _build(Path(folder), python, steps)
        try:
            yield Path(folder)
        finally:
            shutil.rmtree(home() / "bytecode" / folder.lstrip("/"), ignore_errors=True)


def stack_names() -> list[str]:
    return sorted(file.stem for file in (FIXTURES / "stacks").glob("*.txt"))


def stack_pins(name: str) -> list[str]:
    return (FIXTURES / "stacks" / f"{name}.txt").read_text(encoding="utf-8").split()


def stack(name: str) -> Path:
    return environment(STACK_PYTHON, stack_pins(name))


def site_packages(venv: Path) -> Path:
    return next(venv.glob("lib/python3*/site-packages"))


def tools(*pins: str) -> Path:
    """A folder that holds other people's tools, apart from every environment that they are to check."""
    folder = home() / "-".join(["tools", *pins])
    if not folder.exists():
        uv("install", "--python", sys.executable, "--target", str(folder), "--compile-bytecode", *pins)
    return folder


def pip_check(venv: Path) -> list[str]:
    """The command that `python -m pip check` would be if pip were installed there."""
    return ["env", f"PYTHONPATH={tools('pip==25.2')}", str(venv / "bin/python"), "-m", "pip", "check"]


def run_code(venv: Path, code: str) -> subprocess.CompletedProcess[str]:
    """Really run code in an environment. Its bytecode is kept elsewhere."""
    command = [str(venv / "bin/python"), "-I", "-X", f"pycache_prefix={home() / 'bytecode'}", "-c", code]
    with tempfile.TemporaryDirectory() as folder:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", cwd=folder, timeout=900)


def uv(*arguments: str) -> None:
    _run(find_uv_bin(), "pip", *arguments)


def interpreter(version: str) -> str:
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    if managed := sorted(pyenv.glob(f"versions/{version}.*/bin/python")):
        return str(managed[-1])
    if version == "{}.{}".format(*sys.version_info):
        return sys.executable
    if found := shutil.which(f"python{version}"):
        return found
    raise CannotBuild(f"Python {version} is neither in pyenv nor on PATH")


def _build(path: Path, python: str, steps: Sequence[Sequence[str]]) -> None:
    _run(interpreter(python), "-m", "venv", "--without-pip", str(path))
    for pins in filter(None, steps):
        uv("install", "--python", str(path), "--no-deps", *pins)


def _run(*command: str) -> None:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise CannotBuild(result.stderr.strip()[-400:])
