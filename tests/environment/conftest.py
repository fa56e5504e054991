import pytest

from depcheck.environment.discovery import open_environment
from depcheck.request import Request


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch, tmp_path):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONNOUSERSITE", "PYENV_VERSION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))


@pytest.fixture
def opened():
    return lambda target=None, **options: open_environment(Request(target=target and str(target), **options))
