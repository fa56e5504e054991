"""To look a name up in a large wheel fetches only the files that are read."""

import random
from dataclasses import replace

import pytest

from depcheck import limits
from depcheck.repair import versions
from depcheck.repair.search import fix
from depcheck.request import Request

FILLER = {f"lib/zfiller{number}.py": f"# {random.Random(number).randbytes(50_000).hex()}" for number in range(24)}
CHAIN = {f"lib/step{number}.py": f"from lib.step{number + 1} import *" for number in range(6)}


@pytest.fixture
def request_for(publish, installed, tmp_path):
    """Only lib 4.0 has the name, at the end of a chain of star imports."""
    publish("app 1.0", "from lib import name", "lib")
    for number in range(1, 5):
        last = "name = 1" if number == 4 else f"other = {number}"
        publish(
            f"lib {number}.0", {"lib/__init__.py": "from lib.step0 import *", **CHAIN, "lib/step6.py": last, **FILLER}
        )
    target = str(installed("app 1.0", "lib 1.0"))
    return lambda **options: Request(target=target, cache_dir=str(tmp_path / "cache"), jobs=1, **options)


def moves(request):
    return {change.name: change.after for change in fix(request).changes}


def share_fetched(index, version):
    name = f"lib-{version}-py3-none-any.whl"
    return sum(seen.sent for seen in index.downloads if seen.path.endswith(name)) / len(index.files[name].data)


@pytest.mark.parametrize("hashes", [True, False])
def test_only_the_finalist_is_fetched_in_full_and_the_search_repeats_offline(index, request_for, hashes):
    index.hashes = hashes
    assert moves(request_for()) == {"lib": "4.0"}
    assert share_fetched(index, "2.0") < 0.25 < 0.9 < share_fetched(index, "4.0")
    index.seen.clear()
    assert moves(request_for(offline=True)) == {"lib": "4.0"}
    assert not index.seen


@pytest.mark.parametrize("at_once", [1, 12])
def test_the_history_of_a_name_fetches_no_release_in_full(index, request_for, publish, monkeypatch, at_once):
    monkeypatch.setattr(versions, "_AT_ONCE", at_once)
    publish("lib 5.0", {"lib/__init__.py": "", **FILLER})
    history = versions.provider_ranges("lib", "lib.name", replace(request_for(), target=None))
    assert [(one.status, one.first) for one in history.ranges] == [
        ("missing", "1.0"),
        ("present", "4.0"),
        ("missing", "5.0"),
    ]
    assert max(share_fetched(index, f"{number}.0") for number in range(1, 6)) < 0.25


def test_files_that_were_only_fetched_ahead_do_not_pile_up(index, publish, monkeypatch):
    monkeypatch.setattr(versions, "_AT_ONCE", 1)
    monkeypatch.setattr(limits, "SPARSE_WHEEL_READS", 3)
    homes = {f"lib/home{number}.py": f"name = {number}" for number in range(1, 6)}
    for number in range(1, 6):
        publish(f"lib {number}.0", {"lib/__init__.py": f"from lib.home{number} import *", **homes, **FILLER})
    assert [one.status for one in versions.provider_ranges("lib", "lib.name", Request()).ranges] == ["present"]
    requests = [sum(f"lib-{number}.0" in seen.path for seen in index.downloads) for number in range(2, 6)]
    assert len(set(requests)) == 1


@pytest.mark.parametrize(
    ("source", "answer", "status"), [("name = 1", 500, "present"), ("from lib.core import *", 403, "unknown")]
)
def test_a_file_that_is_refused_counts_only_when_it_is_read(index, publish, monkeypatch, source, answer, status):
    monkeypatch.setattr(versions, "_AT_ONCE", 1)
    for version, start in (("1.0", "from lib.core import *"), ("2.0", source)):
        publish(f"lib {version}", {"lib/__init__.py": start, "lib/core.py": "name = 1", **FILLER})
    at = index.files["lib-2.0-py3-none-any.whl"].data.index(b"lib/core.py") - 30

    def refuse(handler):
        is_core = (handler.headers["Range"] or "").startswith(f"bytes={at}-")
        return "lib-2.0" in handler.path and is_core and handler.reply(answer)

    index.interfere = refuse
    last = versions.provider_ranges("lib", "lib.name", Request()).ranges[-1]
    assert (last.status, "HTTP 403" in (last.reason or "")) == (status, status == "unknown")


def test_a_look_up_that_reads_many_files_gets_the_rest_together(index, request_for, monkeypatch):
    monkeypatch.setattr(limits, "SPARSE_WHEEL_READS", 2)
    assert moves(request_for()) == {"lib": "4.0"}
    assert share_fetched(index, "2.0") > 0.9


def test_an_index_that_serves_no_ranges_sends_each_wheel_once(index, request_for):
    index.ranges = False
    assert moves(request_for()) == {"lib": "4.0"}
    assert [share_fetched(index, version) for version in ("2.0", "3.0", "4.0")] == [1, 1, 1]


@pytest.mark.parametrize("path", ["lib/step6.py", "lib/zfiller3.py"])
def test_releases_with_a_damaged_file_are_not_taken_and_do_not_end_the_search(index, request_for, publish, path):
    for number in (5, 6, 7):
        publish(f"lib {number}.0", publish.releases["lib 4.0"][0])
    for served in (index.files[f"lib-{number}.0-py3-none-any.whl"] for number in (4, 5, 6)):
        at = served.data.index(path.encode()) + len(path) + 2
        served.data = served.data[:at] + bytes([served.data[at] ^ 1]) + served.data[at + 1 :]
    plan = fix(request_for())
    assert [change.after for change in plan.changes] == ["7.0"]
    assert [one.version for one in plan.rejected if one.reason.startswith("cannot be read")] == ["4.0", "5.0", "6.0"]


def test_a_wheel_that_the_index_stops_serving_is_passed_over(index, request_for):
    def refuse_sources(handler):
        is_start = (handler.headers["Range"] or "").startswith("bytes=0-")
        return "lib-2.0" in handler.path and is_start and handler.reply(403)

    index.interfere = refuse_sources
    plan = fix(request_for())
    assert [change.after for change in plan.changes] == ["4.0"]
    assert any("lib-2.0" in seen.path and not seen.sent for seen in index.downloads)
