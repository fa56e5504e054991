import re

import pytest
from support.sample_reports import assert_fits_schema

APP = "{padding}def serve():\n    from app import tools\n"
TOOLS = "from lib import new\n"


@pytest.fixture
def log(world):
    """Of 30 releases of app, 1.12 to 1.14 have the same lines. lib gains the name in 2.0; 2.2 needs a newer core."""
    for minor in range(30):
        lines = 12 if 12 <= minor <= 14 else minor
        files = {"app/__init__.py": APP.format(padding="\n" * lines), "app/tools.py": TOOLS}
        world.publish(f"app 1.{minor}", files, "lib==2.2" if minor == 14 else "lib>=1", "core==1.0")
    for version in ("1.0", "2.0"):
        world.publish(f"core {version}")
    for version in ("1.0", "1.1", "2.0", "2.1", "2.2"):
        world.publish(f"lib {version}", "new = 1" * (version >= "2"), "core>=2" if version == "2.2" else "core")
    return world.crash(world.install("app 1.13", "lib 1.1", "core 1.0"), "import app; app.serve()")


@pytest.mark.parametrize("is_mangled", [False, True])
def test_the_frames_give_the_releases_and_the_plan_fits_their_pins(world, log, is_mangled):
    if is_mangled:
        log = re.sub(r"^ +|<module>", "", log.replace("__init__", "init"), flags=re.MULTILINE)
    outcome = world.why(log)
    assert outcome.json["inferred"] == [{"name": "app", "versions": ["1.12", "1.13", "1.14"], "basis": "frames"}]
    (failure,), plan = outcome.json["failures"], outcome.json["plan"]
    assert (outcome.code, failure["certainty"], failure["provider"]) == (1, "likely", {"name": "lib", "version": None})
    assert failure["evidence"] == ["lib 2.0 is the first release that has lib.new"]
    assert plan["changes"] == [{"name": "lib", "from": None, "to": "2.0"}]
    assert plan["rejected"] == [{"name": "lib", "version": "2.2", "reason": "needs core>=2; app requires core==1.0"}]
    assert plan["advice"][0] == "If you have app 1.14 or later, mind that it requires lib==2.2."
    assert_fits_schema(outcome.json, "why")
    assert len({seen.path for seen in world.index.downloads if "app-" in seen.path}) < 25


def test_a_pasted_list_settles_the_versions(world, log):
    found = world.why(f"Package Version\napp     1.13\nlib     1.1\n\n{log}").json
    assert found["inferred"] == [{"name": "app", "versions": ["1.13"], "basis": "stated"}]
    assert found["plan"]["changes"] == [{"name": "lib", "from": "1.1", "to": "2.0"}]


def test_patched_code_and_no_index_still_name_the_provider(world, log):
    patched = world.why(log.replace("from app import tools", "import app.tools")).json
    offline = world.why(log, "--offline", "--no-cache").json
    for found, notice in ((patched, "No release of app"), (offline, "Other releases were not read")):
        assert (found["failures"][0]["provider"]["name"], found["inferred"]) == ("lib", [])
        assert found["notices"][0].startswith(notice)


@pytest.mark.parametrize(("name", "code"), [("new", 1), ("nwe", 0)])
def test_a_lone_last_line_needs_a_release_that_has_the_name(world, log, name, code):
    assert world.why(f"It says `ImportError: cannot import name '{name}' from 'lib'`").code == code


def test_a_member_is_traced_to_a_package_that_is_in_no_frame(world):
    world.publish("lib 1.0", "class Pen:\n    def size(self): ...")
    world.publish("lib 2.0", "class Pen: ...")
    world.publish("app 1.0", "import lib\ndef use(pen):\n    pen.size()", "lib")
    log = world.crash(world.install("app 1.0", "lib 2.0"), "import app, lib; app.use(lib.Pen())")
    assert world.why(log).json["plan"]["changes"] == [{"name": "lib", "from": None, "to": "1.0"}]


@pytest.mark.parametrize("code", ["import lbi", "import app; app.fail()", "import main; main.nothing"])
def test_the_index_hears_nothing_of_an_ordinary_crash(world, code):
    world.publish("app 1.0", "def fail(): raise MemoryError")
    outcome = world.why(world.crash(world.install("app 1.0"), code))
    assert (outcome.code, world.index.seen) == (0, [])
