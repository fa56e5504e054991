"""A plan as one shell line to paste."""

from __future__ import annotations

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from depcheck.environment.model import Environment
from depcheck.index import addresses
from depcheck.index.configuration import Sources
from depcheck.model import Change

_VARIABLE = r"\$\{\w+\}"
_LOGIN_FROM_VARIABLES = re.compile(rf"(?<=://)(?:(?:[\w.%-]+|{_VARIABLE}):)?{_VARIABLE}:?@")


def install_command(
    changes: Sequence[Change], environment: Environment, sources: Sources
) -> tuple[str | None, tuple[str, ...]]:
    """With `--no-deps` and every pin, so that the installer adds no ideas of its own. Then what to mind."""
    python = environment.python.executable or "python{}.{}".format(*environment.python.version)
    is_pinned_set = environment.kind == "requirements"
    has_pip = is_pinned_set or "pip" in environment.installed
    tool, where = ([python, "-m", "pip"], []) if has_pip else (["uv", "pip"], ["--python", python])
    if environment.python.executable is None and not is_pinned_set:
        where += ["--target", environment.site_folders[0]]
    if environment.kind != "venv" and environment.tree.kind(f"{environment.python.stdlib}/EXTERNALLY-MANAGED"):
        where += ["--break-system-packages"]
    steps = []
    advice: tuple[str, ...] = ()
    if removed := [change.name for change in changes if change.after is None]:
        removal = [*tool, "uninstall", *(["-y"] if has_pip else []), *where]
        steps.append(shlex.join([*(["uv", "pip", "uninstall", *where] if "--target" in where else removal), *removed]))
    if pins := [f"{change.name}=={change.after}" for change in changes if change.after]:
        options = ["--no-deps"]
        if any(change.before == change.after for change in changes):
            options.append("--force-reinstall")
        indexes, advice = _index_options(sources, changes)
        # pip's --target leaves the old release's metadata behind, and uv's does not.
        install = [*(["uv", "pip"] if "--target" in where else tool), "install", *where, *options]
        steps.append(" ".join([shlex.join(install), *indexes, shlex.join(pins)]))
    return " && ".join(steps) or None, advice


def _index_options(sources: Sources, changes: Sequence[Change]) -> tuple[list[str], tuple[str, ...]]:
    """Quoted for the shell, with sentences on the credentials that they leave out."""
    words = ["--no-index"] * sources.no_index
    advice = []
    hidden = 0
    for option, url in dict.fromkeys(_locations(sources, changes)):
        if addresses.is_local(url) and not os.path.exists(addresses.local_path(url)):
            continue  # pip would pass over it, and it may be a URL that lacks its scheme
        written = sources.as_written.get(url, url)
        login = _LOGIN_FROM_VARIABLES.search(written)
        public = addresses.without_credentials(written)
        if not addresses.is_local(url) and addresses.redact(public) != public:
            hidden += 1
            variable = "INDEX_URL" if hidden == 1 else f"INDEX_URL_{hidden}"
            words += [option, f'"${{{variable}:?}}"']
            advice.append(f"Set {variable} to the whole URL of the index at {_host(url)}, which may hold a token.")
            continue
        words += [option, _quoted_but_for_variables(written if login else public)]
        if public != written and not login:
            advice.append(f"The command leaves out the credentials for {_host(url)}: put them in ~/.netrc.")
    for host in sources.trusted_hosts:
        words += ["--trusted-host", shlex.quote(host)]
    return words, tuple(advice)


def _locations(sources: Sources, changes: Sequence[Change]) -> Iterator[tuple[str, str]]:
    """pip has no index that hides another or serves one project, so all those are extra ones."""
    if not sources.no_index:
        tied = filter(None, (sources.project_urls.get(change.name) for change in changes))
        yield from (("--index-url", url) for url in [sources.index_url] if url)
        yield from (("--extra-index-url", url) for url in (*tied, *sources.first_urls, *sources.extra_urls))
    yield from (("--find-links", url) for url in sources.find_links)


def _host(url: str) -> str:
    return addresses.host(addresses.redact(url))


def _quoted_but_for_variables(text: str) -> str:
    pieces = filter(None, re.split(f"({_VARIABLE})", text))
    return "".join(f'"{piece}"' if re.fullmatch(_VARIABLE, piece) else shlex.quote(piece) for piece in pieces)
