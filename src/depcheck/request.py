"""Everything that a caller can ask of one scan."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Focus:
    """Less than a whole scan, which proves nothing."""

    modules: tuple[str, ...]  # those whose code is checked
    is_code_only: bool = True  # the checks of the whole target and of its binaries are left out

    def covers(self, other: Focus | None) -> bool:
        return other is not None and self.is_code_only == other.is_code_only and {*self.modules} >= {*other.modules}


@dataclass(frozen=True, kw_only=True)
class Request:
    """Each field is the command-line option of the same name."""

    target: str | None = None
    requirements: tuple[str, ...] = ()
    extras: tuple[str, ...] = ()
    all_extras: bool = False
    groups: tuple[str, ...] = ()

    packages: tuple[str, ...] = ()
    entries: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    all: bool = False
    with_requirements: tuple[str, ...] = ()
    no_deps: bool = False
    launch: str | None = None
    launch_file: str | None = None
    service: str | None = None
    model: str | None = None
    gpu: str | None = None
    driver: str | None = None

    python: str | None = None  # which Python, by its path inside an image or a root file system
    python_version: str | None = None
    python_platform: str | None = None
    index_url: str | None = None
    installer: str | None = None  # "pip" or "uv"
    offline: bool = False
    allow_build: bool = False
    fetch_native: bool = False
    allow_change: tuple[str, ...] = ()

    rules: tuple[str, ...] = ()
    confirm: bool = False
    no_cache: bool = False
    cache_dir: str | None = None
    jobs: int | None = None
    focus: Focus | None = None  # no option sets it: `fix` does, to screen a release
    sieve: bool = True  # no option sets it: tests switch the sieve off, to parse every function and compare
