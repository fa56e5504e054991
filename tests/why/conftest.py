"""Crashes are made by really running miniature packages, so the tracebacks are CPython's own."""

import subprocess

import pytest
from support.command import depcheck
from support.miniature import make_environment


class World:
    def __init__(self, index, folder):
        self.index, self.folder, self.releases = index, folder, {}

    def publish(self, label, source="", *requires):
        name = label.split()[0]
        files = source if isinstance(source, dict) else {f"{name}/__init__.py": source}
        self.releases[label] = files, list(requires)
        self.index.add(label, files, requires=requires)

    def install(self, *labels, name="venv"):
        files = {label: self.releases[label][0] for label in labels}
        requires = {label.split()[0]: self.releases[label][1] for label in labels}
        return make_environment(self.folder, files, requires=requires, name=name)

    def crash(self, venv, code):
        (self.folder / "main.py").write_text(code)
        done = subprocess.run([venv / "bin/python", "-B", self.folder / "main.py"], capture_output=True, text=True)
        assert done.returncode, "the code was meant to fail"
        return done.stderr

    def why(self, text, *arguments, format="json"):
        (self.folder / "crash.log").write_text(text, encoding="utf-8")
        return depcheck("why", self.folder / "crash.log", *arguments, "--format", format, "--jobs", 1)


@pytest.fixture
def world(index, tmp_path):
    return World(index, tmp_path)
