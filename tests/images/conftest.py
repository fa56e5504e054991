import subprocess
import sys
from contextlib import ExitStack

import pytest
from support.images import layer

from depcheck.environment.discovery import open_environment
from depcheck.request import Request


@pytest.fixture
def opened(tmp_path, monkeypatch):
    """Opens a path, or the members or the bytes of an archive: as a file, or `piped` to standard input."""
    with ExitStack() as stack:

        def open_image(source, *, piped=False, name=None, **options):
            path = source
            if isinstance(source, (dict, list, bytes)):
                path = tmp_path / "image.tar"
                path.write_bytes(source if isinstance(source, bytes) else layer(source))
            if piped:
                writer = stack.enter_context(subprocess.Popen(["cat", path], stdout=subprocess.PIPE, text=True))
                monkeypatch.setattr(sys, "stdin", writer.stdout)
                path = "-"
            environment = open_environment(Request(target=f"{path}:{name}" if name else str(path), **options))
            stack.callback(environment.tree.close)
            return environment

        yield open_image
