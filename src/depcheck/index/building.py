"""`--allow-build`: the one place where a package's own code runs."""

from __future__ import annotations

import os
import shutil
from typing import IO

from depcheck.index import addresses
from depcheck.index.configuration import Connection, Sources
from depcheck.index.releases import Release
from depcheck.index.remote_file import Unavailable
from depcheck.index.source_files import read_folder
from depcheck.index.source_project import members_of
from depcheck.index.uv import run_uv, scratch_folder
from depcheck.trees.wheel import Pack
from depcheck.trees.zip_directory import BadArchive


def build(
    release: Release, sdist: IO[bytes] | None, sources: Sources, connection: Connection, *, offline: bool
) -> Pack:
    """Build a downloaded sdist, or else the folder or repository at the release's URL, with depcheck's own Python."""
    assert release.file is not None
    with scratch_folder() as folder:
        location, installed = release.file.url, os.path.join(folder, "installed")
        if sdist is not None:
            location = addresses.as_url(os.path.basename(release.file.filename), folder)
            with open(addresses.local_path(location), "wb") as copy:
                sdist.seek(0)
                shutil.copyfileobj(sdist, copy)
        # In a file, since a command line is visible to other users and the URL may hold a token.
        with open(os.path.join(folder, "build.txt"), "w", encoding="utf-8") as listed:
            listed.write(location + (f"#subdirectory={release.subdirectory}" if release.subdirectory else ""))
        arguments = ["pip", "install", "--no-deps", "--target", installed, "-r", "build.txt"]
        arguments += ["--offline"] * offline + ["--no-index"] * sources.no_index
        result = run_uv(arguments, folder, {**os.environ, **_variables(sources, connection)})
        if result.returncode:
            last_lines = addresses.redact(" ".join(result.stderr.split()))[-400:]
            raise Unavailable(f"its build failed: {last_lines}")
        try:
            files = read_folder(installed, is_installed=True)
        except BadArchive as problem:
            raise Unavailable(f"its build {problem}") from problem
    # direct_url.json and uv's own notes name the URL, and the scripts name this Python.
    kept = {path: data for path, data in files.items() if not path.endswith((".json", ".lock")) and path[:4] != "bin/"}
    return Pack(tuple(members_of(kept)))


def _variables(sources: Sources, connection: Connection) -> dict[str, str]:
    """Build requirements come from the same indexes."""
    given = {
        "UV_DEFAULT_INDEX": sources.index_url,
        "UV_INDEX": " ".join(sources.first_urls),
        "UV_EXTRA_INDEX_URL": " ".join(sources.extra_urls),
        "UV_FIND_LINKS": ",".join(sources.find_links),
        "UV_INSECURE_HOST": " ".join(sources.trusted_hosts),
        "SSL_CERT_FILE": connection.certificates if os.path.isfile(connection.certificates or "") else None,
        "SSL_CLIENT_CERT": connection.client_certificate,
        "ALL_PROXY": connection.proxy,
    }
    return {name: value for name, value in given.items() if value}
