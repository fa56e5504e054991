import pytest
from support.miniature import make_environment

from depcheck.repair.search import fix
from depcheck.request import Request


@pytest.fixture
def publish(index):
    """`publish("lib 1.0", source, *requirements)`: a release whose one module is named after it."""

    def add(label, source="", *requires, **options):
        name = label.split()[0]
        files = source if isinstance(source, dict) else {f"{name.replace('-', '_')}/__init__.py": source}
        add.releases[label] = files, list(requires)
        index.add(label, files, requires=requires, **options)

    add.releases = {}
    return add


@pytest.fixture
def installed(publish, tmp_path):
    """A virtual environment of published releases."""

    def make(*labels):
        files = {label: publish.releases[label][0] for label in labels}
        requires = {label.split()[0]: publish.releases[label][1] for label in labels}
        return make_environment(tmp_path, files, requires=requires)

    return make


@pytest.fixture
def plan(installed):
    def run(*labels, fail_on="error", **options):
        return fix(Request(target=str(installed(*labels)), **options), fail_on=fail_on)

    return run
