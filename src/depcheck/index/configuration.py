"""The indexes, proxy and certificates that pip and uv are configured with."""

from __future__ import annotations

import configparser
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from packaging.utils import canonicalize_name

from depcheck.errors import CannotCheck
from depcheck.index.addresses import as_url, credentials
from depcheck.index.toml_file import read_toml
from depcheck.settings.text import read_text


@dataclass(frozen=True, kw_only=True)
class Sources:
    """Where packages are looked for. Its URLs may hold credentials, so it has no repr."""

    index_url: str | None = field(default=None, repr=False)
    extra_urls: tuple[str, ...] = field(default=(), repr=False)  # pip's: their files are pooled
    first_urls: tuple[str, ...] = field(default=(), repr=False)  # uv's: the first that has a project hides the rest
    project_urls: Mapping[str, str] = field(default_factory=dict, repr=False)  # projects tied to one index
    find_links: tuple[str, ...] = field(default=(), repr=False)
    no_index: bool = False
    trusted_hosts: tuple[str, ...] = ()
    prereleases: bool = False
    as_written: Mapping[str, str] = field(default_factory=dict, repr=False)  # URLs, before ${VARIABLE} was expanded

    def overridden_by(self, other: Sources) -> Sources:
        return Sources(
            index_url=other.index_url or self.index_url,
            extra_urls=_joined(other.extra_urls, self.extra_urls),
            first_urls=_joined(other.first_urls, self.first_urls),
            project_urls={**self.project_urls, **other.project_urls},
            find_links=_joined(other.find_links, self.find_links),
            no_index=other.no_index or (self.no_index and not other.index_url),
            trusted_hosts=_joined(other.trusted_hosts, self.trusted_hosts),
            prereleases=other.prereleases or self.prereleases,
            as_written={**self.as_written, **other.as_written},
        )

    def with_main_index(self, url: str) -> Sources:
        """A uv index would hide the chosen one, so it joins the pool instead."""
        pooled = (*self.first_urls, *self.extra_urls)
        return replace(self, index_url=url, first_urls=(), extra_urls=pooled, no_index=False)

    @property
    def urls(self) -> tuple[str, ...]:
        listed = (self.index_url, *self.extra_urls, *self.first_urls, *self.project_urls.values(), *self.find_links)
        return tuple(url for url in listed if url)


@dataclass(frozen=True, kw_only=True)
class Connection:
    certificates: str | None = None
    client_certificate: str | None = None
    proxy: str | None = field(default=None, repr=False)
    timeout: float = 30
    retries: int = 4


def configured() -> tuple[Sources, Connection]:
    """Variables win over files, and at each level uv wins over pip."""
    files, variables = _pip_files(), _pip_variables()
    sources = _pip_sources(files)
    for path in _uv_files():
        document = read_toml(path)
        table = document.get("tool", {}).get("uv", {}) if path.name == "pyproject.toml" else document
        sources = sources.overridden_by(uv_sources(table, path))
    sources = sources.overridden_by(_pip_sources(variables)).overridden_by(_uv_variables())
    pip, get = files | variables, os.environ.get
    return sources, Connection(
        certificates=pip.get("cert") or get("REQUESTS_CA_BUNDLE") or get("SSL_CERT_FILE") or get("SSL_CERT_DIR"),
        client_certificate=pip.get("client-cert") or get("SSL_CLIENT_CERT"),
        proxy=pip.get("proxy"),
        timeout=_number(get("UV_HTTP_TIMEOUT") or pip.get("timeout"), Connection.timeout) or Connection.timeout,
        retries=int(_number(get("UV_HTTP_RETRIES") or pip.get("retries"), Connection.retries)),
    )


def uv_sources(table: Mapping[str, Any], path: Path) -> Sources:
    """What a uv.toml, or the `[tool.uv]` of a pyproject.toml, says."""
    try:
        options = {**table, **table.get("pip", {})}
        indexes = [(one, _named_url(one.get("name"), one["url"], path.parent)) for one in table.get("index", ())]
        defaults = [url for one, url in indexes if one.get("default")]
        defaults += [as_url(url, path.parent) for url in [options.get("index-url")] if url]
        by_name = {one.get("name"): url for one, url in indexes}
        return Sources(
            index_url=next(iter(defaults), None),
            first_urls=(
                *(url for one, url in indexes if not one.get("default") and not one.get("explicit")),
                *(as_url(url, path.parent) for url in options.get("extra-index-url", ())),
            ),
            project_urls={
                canonicalize_name(project): by_name[source["index"]]
                for project, source in table.get("sources", {}).items()
                if isinstance(source, dict) and "index" in source
            },
            find_links=tuple(as_url(link, path.parent) for link in options.get("find-links", ())),
            no_index=bool(options.get("no-index")),
            trusted_hosts=tuple(options.get("allow-insecure-host", ())),
        )
    except (AttributeError, KeyError, TypeError) as problem:
        raise CannotCheck(f"{path}: its uv index settings are not valid") from problem


def _pip_files() -> dict[str, str]:
    chosen = os.environ.get("PIP_CONFIG_FILE")
    if chosen == os.devnull:
        return {}
    prefix = os.environ.get("VIRTUAL_ENV") or os.environ.get("CONDA_PREFIX") or sys.prefix
    home = Path(os.path.expanduser("~"))
    user = [home / ".pip/pip.conf", home / "Library/Application Support/pip/pip.conf", _user_folder() / "pip/pip.conf"]
    paths = [*_system_files(), *(() if chosen and os.path.exists(chosen) else user), Path(prefix, "pip.conf")]
    sections: dict[str, dict[str, str]] = {"global": {}, "install": {}}
    for path in filter(os.path.isfile, [*paths, Path(chosen or "")]):
        parser = configparser.RawConfigParser(strict=False)
        try:
            parser.read_string(read_text(path))
        except configparser.Error:
            raise CannotCheck(f"{path} is not a valid pip configuration file") from None  # the cause quotes lines
        for name, options in sections.items():
            options |= _pip_options(parser.items(name) if parser.has_section(name) else ())
    return sections["global"] | sections["install"]


def _pip_variables() -> dict[str, str]:
    return _pip_options((name[4:], value) for name, value in os.environ.items() if name.startswith("PIP_"))


def _pip_options(items: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {key.lower().replace("_", "-").removeprefix("default-"): value.strip() for key, value in items if value}


def _pip_sources(options: Mapping[str, str]) -> Sources:
    return Sources(
        index_url=as_url(url) if (url := options.get("index-url")) else None,
        extra_urls=tuple(map(as_url, options.get("extra-index-url", "").split())),
        find_links=tuple(map(as_url, options.get("find-links", "").split())),
        no_index=_is_on(options.get("no-index")),
        trusted_hosts=tuple(options.get("trusted-host", "").split()),
        prereleases=_is_on(options.get("pre")),
    )


def _uv_files() -> Iterator[Path]:
    if chosen := os.environ.get("UV_CONFIG_FILE"):
        yield Path(chosen)
    elif not _is_on(os.environ.get("UV_NO_CONFIG")):
        system = (folder / "uv/uv.toml" for folder in (*_system_folders(), Path("/etc")))
        yield from list(filter(os.path.isfile, system))[:1]
        yield from filter(os.path.isfile, [_user_folder() / "uv/uv.toml"])
        here = Path.cwd()
        nearby = (folder / name for folder in (here, *here.parents) for name in ("uv.toml", "pyproject.toml"))
        yield from [path for path in filter(os.path.isfile, nearby) if _configures_uv(path)][:1]


def _configures_uv(path: Path) -> bool:
    try:
        return path.name == "uv.toml" or "uv" in read_toml(path).get("tool", {})
    except (CannotCheck, TypeError):  # uv, too, passes over a pyproject.toml that it cannot parse
        return False


def _uv_variables() -> Sources:
    get = os.environ.get
    default = get("UV_DEFAULT_INDEX") or get("UV_INDEX_URL")
    return Sources(
        index_url=_uv_index(default) if default else None,
        first_urls=tuple(map(_uv_index, [*get("UV_INDEX", "").split(), *get("UV_EXTRA_INDEX_URL", "").split()])),
        find_links=tuple(as_url(link) for link in get("UV_FIND_LINKS", "").split(",") if link),
        trusted_hosts=tuple(get("UV_INSECURE_HOST", "").split()),
    )


def _uv_index(text: str) -> str:
    named = re.fullmatch(r"([\w.-]+)=(.+)", text)
    return _named_url(named[1], named[2], Path()) if named else as_url(text)


def _named_url(name: str | None, location: str, folder: Path) -> str:
    """With the credentials that UV_INDEX_<NAME>_USERNAME and _PASSWORD give it."""
    url = as_url(location, folder)
    stem = "UV_INDEX_" + re.sub(r"\W", "_", name or "").upper()
    user, password = (quote(os.environ.get(f"{stem}_{part}", ""), safe="") for part in ("USERNAME", "PASSWORD"))
    return url.replace("://", f"://{user}:{password}@", 1) if (user or password) and not credentials(url) else url


def _system_files() -> list[Path]:
    return [*(folder / "pip/pip.conf" for folder in _system_folders()), Path("/etc/pip.conf")]


def _system_folders() -> list[Path]:
    return [Path(folder) for folder in (os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))


def _is_on(value: str | None) -> bool:
    return (value or "").lower() in ("1", "true", "yes", "on", "y", "t")


def _number(text: str | None, default: float) -> float:
    if text and not re.fullmatch(r"\d{1,6}(\.\d*)?", text):
        raise CannotCheck(f"pip or uv is configured with a time-out or retry count of {text!r}, which is not a number")
    return float(text) if text else default


def _joined(first: tuple[str, ...], second: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys((*first, *second)))
