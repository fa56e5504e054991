"""Downloads are kept, bounded, and never trusted over their checksum."""

import errno
import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from depcheck.errors import CannotCheck
from depcheck.index.download_cache import DownloadCache

FILES = {"lib/__init__.py": "x = 1", "lib/data.so": random.Random(0).randbytes(400_000)}


@pytest.fixture(autouse=True)
def packages(index):
    index.add("app 1.0", {"app.py": ""}, requires=["lib"])
    index.add("lib 1.0", FILES)


def entries(tmp_path):
    return [path for path in (tmp_path / "cache" / "index").iterdir() if path.name != "CACHEDIR.TAG"]


@pytest.mark.parametrize("ranges", [True, False])
def test_the_second_time_only_pages_are_asked_for(index, pins, ranges):
    index.ranges = ranges
    first = pins("app")
    index.seen.clear()
    assert pins("app") == first
    assert sorted(seen.path for seen in index.seen) == ["/simple/app/", "/simple/lib/"]


@pytest.mark.parametrize("hashes", [True, False])
def test_offline_uses_the_cache_alone(index, pins, hashes):
    index.hashes = hashes
    with pytest.raises(CannotCheck, match="not cached, and --offline"):
        pins("app", offline=True)
    assert not index.seen
    first = pins("app")
    index.seen.clear()
    assert pins("app", offline=True) == first
    assert not index.seen


@pytest.mark.parametrize("hashes", [True, False])
def test_a_replaced_file_is_noticed(index, opened, read, hashes):
    index.hashes = hashes
    before = opened("lib", no_deps=True)
    index.add("lib 1.0", {**FILES, "lib/__init__.py": "x = 2"})
    after = opened("lib", no_deps=True)
    assert read(after, "lib/__init__.py") == b"x = 2"
    path = f"{after.site_folders[0]}/lib/__init__.py"
    assert before.tree.info(path).stamp != after.tree.info(path).stamp


def test_one_file_has_one_stamp_in_every_release(index, opened):
    index.add("lib 2.0", FILES)
    old, new = opened("lib==1.0", no_deps=True), opened("lib==2.0", no_deps=True)
    path = f"{old.site_folders[0]}/lib/__init__.py"
    assert old.tree.info(path) == new.tree.info(path)


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: data.replace(b"lib", b"lob")]
)
def test_damaged_entries_are_fetched_again(opened, read, tmp_path, damage):
    opened("lib", no_deps=True, fetch_native=True)
    for path in entries(tmp_path):
        path.write_bytes(damage(path.read_bytes()))
    again = opened("lib", no_deps=True, fetch_native=True)
    assert (read(again, "lib/__init__.py"), read(again, "lib/data.so")) == (b"x = 1", FILES["lib/data.so"])


def test_no_cache_and_a_cache_that_cannot_be_written(pins, tmp_path):
    assert pins("lib", no_deps=True, no_cache=True, fetch_native=True) == {"lib": "1.0"}
    assert not (tmp_path / "cache").exists()
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert pins("lib", no_deps=True, fetch_native=True) == {"lib": "1.0"}


def test_a_full_disk_costs_only_the_caching(pins, tmp_path, monkeypatch):
    def full(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "link", full)
    assert pins("lib", no_deps=True) == {"lib": "1.0"}
    assert entries(tmp_path) == []


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_whole_download_goes_elsewhere_when_the_cache_is_full(opened, read, monkeypatch):
    monkeypatch.setattr(DownloadCache, "new_file", lambda self: open("/dev/full", "wb"))  # noqa: SIM115
    assert read(opened("lib", no_deps=True, fetch_native=True), "lib/data.so") == FILES["lib/data.so"]


def test_scans_at_once_agree(opened, pins, tmp_path):
    (tmp_path / "requirements.txt").write_text("app\nlib")
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: pins(None, no_deps=True), range(8)))
    assert results == [{"app": "1.0", "lib": "1.0"}] * 8


def test_the_least_recently_used_and_the_abandoned_go(tmp_path):
    cache = DownloadCache(tmp_path / "kept", limit=2500)
    for key in "abc":
        cache.put(key, bytes(1000))
    (tmp_path / "kept" / "depcheck-killed.part").write_bytes(b"half")
    (tmp_path / "kept" / "not-ours").write_bytes(bytes(5000))
    for path in (tmp_path / "kept").iterdir():
        os.utime(path, (0, 0))
    (tmp_path / "kept" / "depcheck-current.part").write_bytes(b"half")
    assert cache.get("a", bytes) == cache.get("c", bytes) == bytes(1000)
    cache.trim()
    assert (tmp_path / "kept" / "not-ours").exists()
    assert [key for key in "abc" if cache.get(key, bytes)] == ["a", "c"]
    assert [path.name for path in (tmp_path / "kept").glob("*.part")] == ["depcheck-current.part"]
