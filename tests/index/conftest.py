import pytest

from depcheck.index.requirements_environment import open_requirements
from depcheck.request import Request


@pytest.fixture
def opened(index, tmp_path):
    """Open a requirements text, or with None a file that is already there, as an environment."""

    def open_text(text, name="requirements.txt", **options):
        if text is not None:
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        options = {
            "python_version": "3.12",
            "python_platform": "linux",
            "cache_dir": str(tmp_path / "cache"),
            **options,
        }
        return open_requirements(Request(requirements=(name,), **options))

    return open_text


@pytest.fixture
def pins(opened):
    """The same, as `{name: version}` of what can be read."""

    def versions(text, name="requirements.txt", **options):
        return {one.name: one.version for one in opened(text, name, **options).distributions if not one.unreadable}

    return versions


@pytest.fixture
def read():
    return lambda environment, path: environment.tree.read(f"{environment.site_folders[0]}/{path}")
