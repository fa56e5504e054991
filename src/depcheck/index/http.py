"""GET with credentials, retries, time-outs and a bound on every reply."""

from __future__ import annotations

import base64
import os
import ssl
import threading
import time
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import takewhile
from typing import IO, Any
from urllib.parse import urljoin

import requests
import urllib3
from requests.adapters import HTTPAdapter

from depcheck.errors import CannotCheck
from depcheck.index import addresses
from depcheck.index.configuration import Connection
from depcheck.version import __version__

_TRANSIENT = (408, 429, 500, 502, 503, 504, 520, 527)
_REDIRECTS = 10
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
_SLOWEST_BYTES_A_SECOND = 2048
_CONNECTIONS = 32


class TooLarge(Exception):
    """A reply outgrew its limit."""


class _Transient(Exception):
    def __init__(self, reason: str, pause: float = 0) -> None:
        super().__init__(reason)
        self.pause = pause


@dataclass(frozen=True)
class Reply:
    status: int
    url: str  # after redirects
    headers: Mapping[str, str]


class _Adapter(HTTPAdapter):
    """Its verified connections share one TLS context."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(pool_connections=_CONNECTIONS, pool_maxsize=_CONNECTIONS)
        self._context = context

    def build_connection_pool_key_attributes(self, request: Any, verify: Any, cert: Any = None) -> Any:
        host, pool = super().build_connection_pool_key_attributes(request, verify, cert)
        # For any other connection, urllib3 would change the context: turn its checks off, or add a key to it.
        is_usual = verify and not cert and host["scheme"] == "https"
        return host, {**pool, "ssl_context": self._context} if is_usual else pool


class Client:
    """Credentials go only to the scheme, host and port that they were given for."""

    def __init__(self, connection: Connection, known_urls: Iterable[str], trusted_hosts: Iterable[str]) -> None:
        self._connection = connection
        self._trusted = {entry.rpartition("://")[2].rstrip("/").lower() for entry in trusted_hosts}
        self._known = [url for url in known_urls if _has_credentials(url)]
        self._cancelled = threading.Event()
        self._adapters: dict[int, HTTPAdapter] = {}
        self._context = _context_that_loads_once()
        if self._trusted:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def get(self, url: str, headers: Mapping[str, str], body: IO[bytes], limit: int, range_limit: int = 0) -> Reply:
        """Fill `body` when the status is 200, or 206 under `range_limit`. Raises CannotCheck when out of reach."""
        attempt = 0
        while True:
            try:
                return self._follow(url, headers, body, {200: limit, 206: range_limit})
            except _Transient as problem:
                pause = min(max(problem.pause, _FIRST_PAUSE * 2 ** min(attempt, 10)), _LONGEST_PAUSE)
                attempt += 1
                if attempt > self._connection.retries or self._cancelled.wait(pause):
                    tries = f" ({attempt} tries)" if attempt > 1 else ""
                    raise CannotCheck(f"cannot reach {addresses.host(url)}: {problem}{tries}") from None
            except (ValueError, requests.exceptions.InvalidSchema):  # their messages quote the URL
                start = "/".join(addresses.redact(url).split("/")[:3])
                raise CannotCheck(f"not a usable URL or proxy: {start}") from None

    def close(self) -> None:
        """Also ends the transfers that other threads have under way."""
        self._cancelled.set()
        self._adapter.close()

    @property
    def _adapter(self) -> HTTPAdapter:
        """A fork must not speak on its parent's connections."""
        return self._adapters.get(os.getpid()) or self._adapters.setdefault(os.getpid(), _Adapter(self._context))

    def _follow(self, url: str, headers: Mapping[str, str], body: IO[bytes], limits: Mapping[int, int]) -> Reply:
        known = [url, *self._known] if _has_credentials(url) else self._known
        for _ in range(_REDIRECTS):
            plain = addresses.without_credentials(url)
            with self._send(plain, {**headers, **_authorization(plain, known)}) as response:
                status = response.status_code
                if status in _TRANSIENT:
                    raise _Transient(f"it answers HTTP {status}", _retry_after(response))
                if not response.is_redirect:
                    if status in limits:
                        self._copy(response, body, limits[status])
                    return Reply(status, plain, response.headers)
                url = urljoin(plain, response.headers["location"])
                known = [url, *known] if _has_credentials(url) else known
                if not addresses.is_remote(url):
                    raise CannotCheck(f"{addresses.host(plain)} redirects to an address that is not HTTP")
        raise CannotCheck(f"{addresses.host(url)} redirects more than {_REDIRECTS} times")

    def _send(self, url: str, headers: Mapping[str, str]) -> requests.Response:
        if self._cancelled.is_set():
            raise _Transient("cancelled")
        connection, host = self._connection, addresses.host(url)
        request = requests.Request("GET", url, {"User-Agent": f"depcheck/{__version__}", **headers}).prepare()
        is_trusted = bool(self._trusted & {host.lower(), addresses.origin(url)[1], "*"})
        try:
            # A session would follow redirects itself, reading their bodies without bound.
            return self._adapter.send(
                request,
                stream=True,
                timeout=connection.timeout,
                verify=not is_trusted and (os.path.expanduser(connection.certificates or "") or True),
                cert=connection.client_certificate,
                proxies={"all": connection.proxy} if connection.proxy else requests.utils.get_environ_proxies(url),
            )
        except requests.exceptions.SSLError:
            raise CannotCheck(f"no secure connection to {host}: check its certificate, or set PIP_CERT") from None
        except requests.exceptions.ProxyError:
            raise _Transient("the proxy does not connect to it") from None
        except requests.Timeout:
            raise _Transient(f"no answer in {connection.timeout:g} s") from None
        except (requests.ConnectionError, urllib3.exceptions.HTTPError):
            raise _Transient("the connection failed") from None
        except requests.RequestException:
            raise ValueError from None
        except OSError as problem:  # a certificate file that is not there
            raise CannotCheck(str(problem)) from None

    def _copy(self, response: requests.Response, body: IO[bytes], limit: int) -> None:
        stated = response.headers.get("content-length", "")
        if stated.isdecimal() and int(stated[:20]) > limit:
            raise TooLarge
        started, size = time.monotonic(), 0
        # Some servers label a .tar.gz as encoded, and its hash is that of the bytes as they are.
        decodes = response.request.headers.get("Accept-Encoding") != "identity"
        try:
            body.seek(0)
            body.truncate()
            while chunk := response.raw.read1(1 << 20, decode_content=decodes):
                size += len(chunk)
                if size > limit:
                    raise TooLarge
                allowed = self._connection.timeout + size / _SLOWEST_BYTES_A_SECOND
                if self._cancelled.is_set() or time.monotonic() - started > allowed:
                    raise _Transient("its reply is too slow")
                body.write(chunk)
            body.flush()
        except urllib3.exceptions.HTTPError:
            raise _Transient("its reply was cut short") from None
        if stated.isdecimal() and response.raw.tell() < int(stated):
            raise _Transient("its reply was cut short")


def _context_that_loads_once() -> ssl.SSLContext:
    """urllib3 loads the certificates for each new connection, which takes longer than most downloads."""
    context, lock = urllib3.util.create_urllib3_context(), threading.Lock()
    load = cache(context.load_verify_locations)

    def load_once(*places: str | None) -> None:
        with lock:
            load(*places)

    context.load_verify_locations = load_once  # type: ignore[assignment, method-assign]
    return context


def _has_credentials(url: str) -> bool:
    return addresses.is_remote(url) and addresses.without_credentials(url) != url


def _authorization(url: str, known: Iterable[str]) -> dict[str, str]:
    """Of several indexes on one host, use the credentials with the longest matching path."""
    same = [one for one in known if addresses.origin(one) == addresses.origin(url)]
    nearest = max(same, key=lambda one: _shared_segments(addresses.without_credentials(one), url), default="")
    found = addresses.credentials(nearest) or requests.utils.get_netrc_auth(url)
    return {"Authorization": "Basic " + base64.b64encode(":".join(found).encode()).decode()} if found else {}


def _shared_segments(first: str, second: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, first.split("/"), second.split("/")))))


def _retry_after(response: requests.Response) -> float:
    try:
        return urllib3.Retry().parse_retry_after(response.headers.get("retry-after", "0"))
    except (urllib3.exceptions.InvalidHeader, OverflowError):
        return 0
