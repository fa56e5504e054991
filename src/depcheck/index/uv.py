"""Running uv."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence

from uv import find_uv_bin

from depcheck.errors import CannotCheck

_SECONDS = 1800


def run_uv(
    arguments: Sequence[str], folder: str, variables: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """With no `variables`, uv sees none of the user's settings, credentials or proxies."""
    if variables is None:
        variables = {key: value for key, value in os.environ.items() if not _is_setting(key)}
        variables |= {"UV_HTTP_TIMEOUT": str(_SECONDS), "NO_PROXY": "*"}
    # Left to choose, uv would run the interpreter of the active environment, which may be the target.
    common = ["--python", sys.executable, "--no-python-downloads", "--no-config", "--color", "never", "--no-progress"]
    try:
        return subprocess.run(
            [find_uv_bin(), *arguments, *common, "--cache-dir", os.path.join(folder, "uv-cache")],
            cwd=folder,
            env={**variables, "UV_NO_WRAP": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise CannotCheck(f"uv did not finish in {_SECONDS // 60} minutes") from None
    except OSError as problem:
        raise CannotCheck(f"cannot run uv: {problem}") from problem


def scratch_folder() -> tempfile.TemporaryDirectory[str]:
    try:
        return tempfile.TemporaryDirectory(prefix="depcheck-", ignore_cleanup_errors=True)
    except OSError as problem:
        raise CannotCheck(f"cannot make a temporary folder: {problem.strerror}") from problem


def default_index() -> str:
    """The index that uv uses when none is configured."""
    with scratch_folder() as folder:
        result = run_uv(["pip", "compile", "-", "--emit-index-url", "--no-header", "--offline"], folder)
    option, _, url = result.stdout.strip().partition(" ")
    if option != "--index-url":
        raise CannotCheck(f"no package index is configured, and uv names none: {result.stderr.strip()}")
    return url


def _is_setting(variable: str) -> bool:
    name = variable.upper()
    return name.startswith(("UV_", "PIP_", "SSL_")) or name.endswith("_PROXY") or name == "NETRC"
