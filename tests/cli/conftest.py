import pytest
from support.miniature import make_environment


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty repository as the current folder."""
    folder = tmp_path / "project"
    (folder / ".git").mkdir(parents=True)
    monkeypatch.chdir(folder)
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
