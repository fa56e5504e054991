"""URLs, and keeping their credentials out of everything that is shown or stored."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from depcheck.settings.credentials import hide_path_tokens

_USER_INFORMATION = re.compile(r"(?<=://)[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?#]*)\?[^\s#]*")


def without_credentials(url: str) -> str:
    return _USER_INFORMATION.sub("", url, count=1)


def redact(text: str) -> str:
    """Text with no user, password, token or query in any URL."""
    return hide_path_tokens(_QUERY.sub(r"\1", re.sub(r"(?<=://)\S*@", _keep_revision, text)))


def _keep_revision(match: re.Match[str]) -> str:
    """A password may hold a bare "/", but "host/project@tag" holds no credentials."""
    user, slash, rest = match[0].partition("/")
    if "@" in user:
        return user.rpartition("@")[2] + slash + rest
    return "" if re.search(r":(?!\d+$)", user) else match[0]


def origin(url: str) -> tuple[str, str, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname or "", parts.port or {"http": 80, "https": 443}.get(parts.scheme)


def host(url: str) -> str:
    """All that a message says of a remote address, since some indexes keep their token in the path."""
    return urlsplit(without_credentials(url)).netloc or local_path(url)


def credentials(url: str) -> tuple[str, str] | None:
    parts = urlsplit(url)
    return None if parts.username is None else (unquote(parts.username), unquote(parts.password or ""))


def is_local(url: str) -> bool:
    return url.startswith("file:")


def is_remote(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def local_path(url: str) -> str:
    return unquote(urlsplit(url).path)


def shown_path(url: str) -> str:
    """A path that leads nowhere may be a remote address, with its credentials, that lacks the scheme."""
    path = local_path(url)
    folder = next(str(parent) for parent in (*Path(path).parents, Path("/")) if os.path.isdir(parent))
    rest = path.removeprefix(folder).lstrip("/")
    return os.path.join(folder, redact(f"https://{rest}").removeprefix("https://"))


def filename(url: str) -> str:
    return local_path(url).rstrip("/").rpartition("/")[2]


def as_url(location: str, folder: str | os.PathLike[str] = ".") -> str:
    """A URL as it is, and a path as a `file:` URL."""
    if scheme := re.match(r"[a-z][a-z0-9+.-]*://|file:", location, re.IGNORECASE):
        url = scheme[0].lower() + location[scheme.end() :]
        if not is_local(url) or url.startswith("file:/"):
            return url
        location = unquote(url.removeprefix("file:"))
    return Path(os.path.abspath(Path(folder, os.path.expanduser(location)))).as_uri()
