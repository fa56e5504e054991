import pytest
from support.miniature import make_environment


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty repository as the current folder, and a shell that asks for no colour or width."""
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
    for name in ("COLUMNS", "FORCE_COLOR", "NO_COLOR", "DEPCHECK_DEBUG"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def broken(tmp_path):
    """One error, `lib.gone`, and one warning, an unmet range on `other`."""
    return make_environment(
        tmp_path,
        {
            "app 1.0": {"app/__init__.py": "from lib import gone"},
            "lib 2.0": {"lib.py": ""},
            "other 1.0": {"other.py": ""},
        },
        requires={"app": ["lib", "other>=2"]},
    )
