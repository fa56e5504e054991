"""Whatever happens to the cache, a scan gives the findings of an uncached one."""

import os
import random
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from pathlib import Path

import pytest
from support.command import COMMAND, child, depcheck
from support.miniature import install, make_environment, site_packages
from support.sizable import MODULES, sizable_environment

from depcheck import limits, pipeline
from depcheck.facts import workers
from depcheck.graph.program import Program
from depcheck.queries.store import Store, usage
from depcheck.request import Request


@pytest.fixture(scope="module")
def sizable(tmp_path_factory):
    """An environment, and its report with no cache."""
    venv = sizable_environment(tmp_path_factory.mktemp("sizable"))
    time.sleep(limits.CLOCK_GRAIN_NS / 1e9)  # files that have only just changed are not trusted to the cache
    report = pipeline.scan(Request(target=str(venv), no_cache=True, jobs=1))
    assert len(report.errors) == MODULES
    return venv, report


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
def small(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "CLOCK_GRAIN_NS", 0)
    app = {"app/__init__.py": "from lib import name_a\nimport lib.part\n"}
    lib = {"lib/__init__.py": "name_a = 1\n", "lib/part.py": ""}
    return make_environment(tmp_path, {"app 1.0": app, "lib 1.0": lib}, requires={"app": ["lib"]})


def scan(venv, cache, **options):
    return pipeline.scan(Request(target=str(venv), cache_dir=str(cache), **options))


def missing(venv, cache, **options):
    return {error.symbol or error.module for error in scan(venv, cache, **options).errors}


def scan_command(venv, *options):
    return [*COMMAND, "scan", str(venv), "--format", "json", *map(str, options)]


def assert_complete(outcome):
    assert (outcome.code, outcome.err) == (1, "")
    assert len(outcome.json["findings"]) == MODULES


def forbid_reading(monkeypatch, allowed=()):
    read = workers.encoded_facts

    def guarded(data, task):
        assert allowed if isinstance(task, str) else task.module in allowed
        return read(data, task)

    monkeypatch.setattr(workers, "encoded_facts", guarded)


def test_cold_cached_one_job_and_many_jobs_agree(sizable, cache, monkeypatch):
    venv, expected = sizable
    assert scan(venv, cache, jobs=3) == expected
    forbid_reading(monkeypatch)
    assert scan(venv, cache, jobs=1) == expected


def test_facts_are_shared_with_another_environment(small, cache, tmp_path, monkeypatch):
    scan(small, cache)
    twin = shutil.copytree(small, tmp_path / "twin", symlinks=True)
    (site_packages(twin) / "lib/__init__.py").write_text("")
    forbid_reading(monkeypatch, allowed=["lib"])
    assert missing(twin, cache, jobs=1) == {"name_a"}


def test_an_edit_that_keeps_the_size_and_the_date_is_noticed(small, cache):
    file = site_packages(small) / "lib/__init__.py"
    assert missing(small, cache) == missing(small, cache) == set()
    before = file.stat()
    time.sleep(0.02)  # the kernel's clock ticks coarsely
    file.write_text("name_b = 1\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert missing(small, cache) == {"name_a"}


def test_edits_in_quick_succession_are_noticed(small, cache, monkeypatch):
    monkeypatch.undo()
    for letter in "ababab":
        (site_packages(small) / "lib/__init__.py").write_text(f"name_{letter} = 1\n")
        assert missing(small, cache) == ({"name_a"} if letter == "b" else set())


@pytest.mark.parametrize("disturb", [Path.unlink, lambda path: path.write_text("")], ids=["removed", "emptied"])
def test_a_file_that_changes_during_a_scan_leaves_no_result(small, cache, monkeypatch, disturb):
    file, text, link = site_packages(small) / "app/__init__.py", "import lib\nlib.gone\n", Program.link
    file.write_text(text)
    with monkeypatch.context() as patch:
        patch.setattr(Program, "link", lambda *arguments: (link(*arguments), disturb(file)))
        scan(small, cache)
    file.write_text(text)
    assert missing(small, cache) == {"gone"}


def test_a_folder_that_is_away_during_a_scan_leaves_no_result(small, cache, monkeypatch):
    folder, link = site_packages(small) / "app", Program.link
    (folder / "__init__.py").write_text("import lib\nlib.gone\n")
    with monkeypatch.context() as patch:
        patch.setattr(Program, "link", lambda *arguments: (link(*arguments), folder.rename(folder.with_name("off"))))
        scan(small, cache)
    folder.with_name("off").rename(folder)
    assert missing(small, cache) == {"gone"}


def test_files_that_come_and_go_are_noticed(small, cache):
    site = site_packages(small)
    assert missing(small, cache) == set()
    (site / "lib/part.py").unlink()
    assert "lib.part" in missing(small, cache)
    (site / "lib/part.py").touch()
    assert missing(small, cache) == set()
    install(small, "newcomer 1.0", {"newcomer.py": "from lib import other"})
    assert missing(small, cache) == {"other"}


def test_other_options_do_not_get_the_last_result(small, cache):
    install(small, "other 1.0", {"other.py": "from lib import gone"})
    assert missing(small, cache) == {"gone"}
    assert missing(small, cache, packages=("app",)) == set()


def test_no_cache_neither_reads_nor_writes(small, cache, monkeypatch):
    scan(small, cache, no_cache=True)
    assert not cache.exists()
    scan(small, cache)
    forbid_reading(monkeypatch)
    with pytest.raises(AssertionError):
        scan(small, cache, no_cache=True, jobs=1)


def test_scans_at_once(sizable, cache):
    venv, expected = sizable
    scans = [subprocess.Popen(scan_command(venv, "--cache-dir", cache), stdout=subprocess.PIPE) for _ in range(3)]
    outputs = {each.communicate(timeout=60)[0] for each in scans}
    assert ([each.returncode for each in scans], len(outputs)) == ([1, 1, 1], 1)
    assert scan(venv, cache) == expected


def test_a_kill_in_mid_write(sizable, cache):
    venv, expected = sizable
    scan(venv, cache)
    (database,) = cache.glob("*.sqlite")
    writer = (
        f"import os, sqlite3; run = sqlite3.connect({str(database)!r}).execute; run('PRAGMA cache_size = 1'); "
        "run('UPDATE entries SET value = zeroblob(20000)'); os.kill(os.getpid(), 9)"
    )
    assert child(COMMAND[0], "-c", writer).code == -9
    assert len(list(cache.iterdir())) > 1, "the write should have left its journal"
    assert scan(venv, cache) == expected


def flip_bytes(data):
    dice, damaged = random.Random(1), bytearray(data)
    for _ in range(len(data) // 300):
        damaged[dice.randrange(100, len(data))] ^= 0xFF
    return bytes(damaged)


@pytest.mark.parametrize(
    "damage",
    [flip_bytes, lambda data: data[: len(data) // 2], lambda data: b"", lambda data: b"junk" * 5000],
    ids=["flipped", "cut", "emptied", "junk"],
)
def test_corruption(sizable, cache, damage):
    venv, expected = sizable
    scan(venv, cache, jobs=1)
    for file in cache.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert scan(venv, cache, jobs=1) == scan(venv, cache, jobs=1) == expected


def test_entries_that_were_swapped_are_not_believed(sizable, cache):
    venv, expected = sizable
    scan(venv, cache, jobs=1)
    with closing(sqlite3.connect(next(cache.glob("*.sqlite")))) as database, database:
        database.execute("UPDATE entries SET value = (SELECT value FROM entries ORDER BY length(value) DESC LIMIT 1)")
    assert scan(venv, cache, jobs=1) == expected


def test_a_full_disk(sizable, cache):
    # A limit on file size makes writes fail part-way, as a full disk does, and needs no privileges.
    full = ("sh", "-c", 'ulimit -f 40; exec "$@"', "sh")
    venv, expected = sizable
    assert_complete(child(*full, *scan_command(venv, "--cache-dir", cache), PYTHONDONTWRITEBYTECODE=1))
    assert scan(venv, cache) == expected


def test_a_home_that_cannot_be_written(sizable, tmp_path):
    home = tmp_path / "home"
    home.touch()  # nothing can be made below a file, even by root
    assert_complete(child(*scan_command(sizable[0]), HOME=home, XDG_CACHE_HOME="", DEPCHECK_CACHE_DIR=""))


def test_the_size_is_bounded(cache, monkeypatch):
    monkeypatch.setattr(limits, "CACHE_BYTES", 1_000_000)
    store = Store(cache)
    for number in range(200):
        store.put(str(number), bytes(50_000))
        store.flush()
    assert (store.get("0"), store.get("199")) == (None, bytes(50_000))
    store.close()
    assert usage(cache) < 1_500_000


def test_clearing_takes_only_what_is_ours(small, cache):
    scan(small, cache)
    (cache / "notes.txt").write_text("mine")
    assert str(cache) in depcheck("cache", "show", "--cache-dir", cache).out
    assert depcheck("cache", "clear", "--cache-dir", cache).code == 0
    assert [file.name for file in cache.iterdir()] == ["notes.txt"]


RULE = """
schema = 1
level = "{level}"
fails = "app"
because-of = "lib"
versions = {{ app = "", lib = "" }}
summary = "it breaks"
symptom = "a crash"
cure = "upgrade"
established = "read"
evidence = "its source"
"""


def known_issues(venv, cache, folder):
    findings = scan(venv, cache, rules=(str(folder),)).findings
    uncached = scan(venv, cache, rules=(str(folder),), no_cache=True).findings
    assert findings == uncached
    return [finding.severity for finding in findings if finding.rule == "known-issue"]


@pytest.mark.parametrize("name", ["rule.toml", "RULE.TOML"])
def test_a_changed_rule_is_noticed(small, cache, tmp_path, name):
    (folder := tmp_path / "rules").mkdir()
    for level in ("warning", "error"):
        (folder / name).write_text(RULE.format(level=level))
        assert known_issues(small, cache, folder) == [level]
    (folder / name).rename(folder / "renamed.toml")
    assert known_issues(small, cache, folder) == ["error"]


def test_an_editors_lock_beside_a_rule_is_passed_over(small, cache, tmp_path):
    (folder := tmp_path / "rules").mkdir()
    (folder / "rule.toml").write_text(RULE.format(level="error"))
    (folder / ".#rule.toml").symlink_to("nowhere")
    assert known_issues(small, cache, folder) == ["error"]
