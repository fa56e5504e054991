import os

import pytest
from support.engines import make_engines


@pytest.fixture(scope="session")
def engines(tmp_path_factory):
    return make_engines(tmp_path_factory.mktemp("engines"))


@pytest.fixture(autouse=True)
def _own_surroundings(tmp_path, monkeypatch):
    """A launch reads the working folder, the variables and the model cache of whoever runs it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_", "VLLM_", "SGLANG_", "XDG_CACHE", "MODEL", "UNSET")):
            monkeypatch.delenv(name)
