"""`versions`: every release is read, so a name that comes back is seen."""

import pytest
from support.command import depcheck
from support.package_index import sdist

from depcheck.errors import CannotCheck
from depcheck.repair.versions import provider_ranges
from depcheck.request import Request


def test_a_name_that_comes_goes_and_comes_back(index, publish):
    for version, has in (("1.0", 0), ("1.1", 1), ("1.2", 1), ("2.0", 0), ("2.1rc1", 1), ("10.0", 1)):
        publish(f"lib {version}", {"lib/__init__.py": "from .core import *", "lib/core.py": "thing = 1" * has})
    publish("lib 1.3", "", yanked=True)
    publish("lib 1.4", "thing = 1", tag="cp27-none-any")
    index.put("lib", *sdist("lib 11.0", {"PKG-INFO": "Name: lib\nVersion: 11.0", "setup.py": "setup(ext_modules=x)"}))
    history = provider_ranges("Lib", "lib.thing", Request())
    assert [(one.status, one.versions) for one in history.ranges] == [
        ("missing", ("1.0",)),
        ("present", ("1.1", "1.2", "1.4")),
        ("missing", ("2.0",)),
        ("present", ("10.0",)),
        ("unknown", ("11.0",)),
    ]
    assert [one.version for one in history.skipped] == ["1.3", "2.1rc1"]
    assert "1.1" in depcheck("versions", "lib", "lib.thing").out


def test_a_name_from_a_dependency_or_a_binary_is_never_called_missing(publish):
    publish("lib 1.0", "from other import *", "other")
    publish("lib 2.0", "from other import thing", "other")
    publish("lib 3.0", {"lib/__init__.py": "from ._native import *", "lib/_native.abi3.so": b""})
    assert "missing" not in {one.status for one in provider_ranges("lib", "lib.thing", Request()).ranges}


@pytest.mark.parametrize(
    ("distribution", "name", "message"),
    [("absent", "a.b", "no distribution named"), ("lib==1", "a.b", "not the name"), ("lib", "a..b", "not a dotted")],
)
def test_bad_arguments(index, distribution, name, message):
    with pytest.raises(CannotCheck, match=message):
        provider_ranges(distribution, name, Request())
