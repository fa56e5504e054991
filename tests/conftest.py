import pytest
from support.package_index import serving, use_only


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """Keep the tests out of the user's cache. They share one, so the standard library is read once."""
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setenv("DEPCHECK_CACHE_DIR", str(folder))
        yield folder


@pytest.fixture(autouse=True)
def plain_shell(monkeypatch):
    """One that asks for no colour or width."""
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR", "DEPCHECK_DEBUG"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def index(monkeypatch, tmp_path):
    with serving() as served:
        use_only(served, monkeypatch, tmp_path)
        yield served
