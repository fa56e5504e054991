"""To look a name up in a large wheel fetches only the files that are read."""

import random

import pytest

from depcheck import limits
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


def test_a_look_up_that_reads_many_files_gets_the_rest_together(index, request_for, monkeypatch):
    monkeypatch.setattr(limits, "SPARSE_WHEEL_READS", 2)
    assert moves(request_for()) == {"lib": "4.0"}
    assert share_fetched(index, "2.0") > 0.9


def test_an_index_that_serves_no_ranges_sends_each_wheel_once(index, request_for):
    index.ranges = False
    assert moves(request_for()) == {"lib": "4.0"}
    assert [share_fetched(index, version) for version in ("2.0", "3.0", "4.0")] == [1, 1, 1]


def test_a_release_with_a_damaged_file_is_not_taken(index, request_for, publish):
    files = publish.releases["lib 4.0"][0]
    publish("lib 5.0", files)
    served = index.files["lib-4.0-py3-none-any.whl"]
    at = served.data.index(b"lib/step6.py") + len("lib/step6.py") + 2
    served.data = served.data[:at] + bytes([served.data[at] ^ 1]) + served.data[at + 1 :]
    assert moves(request_for()) == {"lib": "5.0"}
