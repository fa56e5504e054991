import shutil

import pytest
from support.command import REPOSITORY, child


def git(folder, *arguments):
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    outcome = child("git", *identity, *arguments, cwd=folder)
    assert outcome.code == 0, outcome.err


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """Write files into a new git repository, which is the current folder, and stage them."""
    if not shutil.which("git"):
        pytest.skip("needs git")
    folder = tmp_path / "repository"
    folder.mkdir()
    monkeypatch.chdir(folder)
    git(folder, "init", "-q")

    def stage(files):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        git(folder, "add", *files)

    return stage


@pytest.fixture(scope="session")
def release(tmp_path_factory):
    """The working tree as a git repository with the tag `v0`: what a user would install from."""
    folder = tmp_path_factory.mktemp("release")
    for name in ("src", "rules"):
        shutil.copytree(REPOSITORY / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".pre-commit-hooks.yaml", "action.yml"):
        shutil.copy(REPOSITORY / name, folder)
    for arguments in (("init", "-q"), ("add", "."), ("commit", "-qm", "release"), ("tag", "v0")):
        git(folder, *arguments)
    return folder
