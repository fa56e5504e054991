"""A copy of an environment, as in a fresh container, is known by its content."""

import os
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pytest
from native.builder import SUFFIX, calling, defining, extension, library, needs_compiler, runpath
from support.miniature import make_environment, site_packages

from depcheck import limits, pipeline
from depcheck.facts import elf_headers
from depcheck.facts.digests import Digests
from depcheck.native.binaries import Binaries
from depcheck.pipeline import read_ahead
from depcheck.queries.store import Store
from depcheck.request import Request
from depcheck.trees.local import LocalTree

SOURCES = {"app 1.0": {"app/__init__.py": "from lib import name\n"}, "lib 1.0": {"lib/__init__.py": "name = 1\n"}}


@pytest.fixture(autouse=True)
def small_targets_are_read_ahead(monkeypatch):
    monkeypatch.setattr(limits, "CLOCK_GRAIN_NS", 0)
    monkeypatch.setattr(limits, "FILES_WORTH_READING_AHEAD", 1)
    monkeypatch.setattr(read_ahead, "can_fork", lambda: True)  # earlier tests may have left a server's thread


@pytest.fixture
def hashed_here(monkeypatch):
    paths, digest = [], LocalTree.digest
    monkeypatch.setattr(LocalTree, "digest", lambda tree, path, *more: paths.append(path) or digest(tree, path, *more))
    return paths


def scanned_and_copied(tmp_path, distributions):
    venv = make_environment(tmp_path / "built", distributions, requires={"app": ["lib"]})
    request = Request(target=str(venv), jobs=2, cache_dir=str(tmp_path / "cache"))
    assert not pipeline.scan(request).errors
    copy = shutil.copytree(venv, tmp_path / "copy", symlinks=True)
    return replace(request, target=str(copy)), site_packages(copy)


def with_binaries():
    core = library(defining("first"), soname="libcore.so")
    module = extension("_ext", calling("first"), needs=(core,), flags=runpath("$ORIGIN"))
    files = {"lib/__init__.py": "from lib import _ext\nname = 1\n", f"lib/_ext{SUFFIX}": module, "lib/libcore.so": core}
    return {**SOURCES, "lib 1.0": files}


def test_another_core_hashes_the_copy(tmp_path, hashed_here):
    request, site = scanned_and_copied(tmp_path, SOURCES)
    hashed_here.clear()
    assert not pipeline.scan(request).findings
    assert not [path for path in hashed_here if path.startswith(str(site))]


def test_with_one_job_each_file_is_hashed_once(tmp_path, hashed_here):
    request, site = scanned_and_copied(tmp_path, SOURCES)
    hashed_here.clear()
    for packages in ((), ("app",)):
        pipeline.scan(replace(request, jobs=1, packages=packages))
    assert hashed_here.count(f"{site}/lib/__init__.py") == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda site: (site / "lib/__init__.py").write_text("gone = 1\n"),
        lambda site: (site / "lib/__init__.py").unlink(),
        lambda site: shutil.rmtree(site / "lib"),
    ],
)
def test_what_is_read_ahead_is_the_copy_as_it_is(tmp_path, change):
    request, site = scanned_and_copied(tmp_path, SOURCES)
    change(site)
    report = pipeline.scan(request)
    assert report.errors
    assert report == pipeline.scan(replace(request, no_cache=True))


def test_a_cache_without_leave_to_write_is_left_alone_even_by_root(tmp_path):
    request, _ = scanned_and_copied(tmp_path, SOURCES)
    (file := tmp_path / "cache/facts.sqlite").chmod(0o444)
    stored = file.read_bytes()
    assert not pipeline.scan(request).findings
    assert file.read_bytes() == stored


@needs_compiler
def test_a_copied_binary_is_not_parsed_again(tmp_path, monkeypatch):
    request, _ = scanned_and_copied(tmp_path, with_binaries())
    monkeypatch.setattr(elf_headers, "_Headers", None)
    assert not pipeline.scan(replace(request, jobs=1)).findings


@needs_compiler
@pytest.mark.parametrize("jobs", [1, 2])
def test_a_library_of_the_same_name_and_size_with_another_symbol(tmp_path, jobs):
    request, site = scanned_and_copied(tmp_path, with_binaries())
    other = library(defining("other"), soname="libcore.so")
    assert len(other) == os.path.getsize(site / "lib/libcore.so")
    (site / "lib/libcore.so").write_bytes(other)
    assert [finding.symbol for finding in pipeline.scan(replace(request, jobs=jobs)).findings] == ["first"]


@needs_compiler
def test_a_library_that_is_replaced_during_a_scan_does_not_speak_for_the_old_one(tmp_path, monkeypatch):
    changing, untouched = (make_environment(tmp_path / name, with_binaries()) for name in ("changing", "untouched"))
    request, find = Request(target=str(changing), jobs=1, cache_dir=str(tmp_path / "cache")), Binaries._find

    def find_and_replace(binaries, path):
        found = find(binaries, path)
        if found and found.name == "libcore.so":
            Path(path).write_bytes(library(defining("other"), soname="libcore.so"))
        return found

    with monkeypatch.context() as patch:
        patch.setattr(Binaries, "_find", find_and_replace)
        assert "changed during the scan" in " ".join(one.reason for one in pipeline.scan(request).unchecked)
    assert not pipeline.scan(replace(request, target=str(untouched))).findings


@needs_compiler
def test_a_library_that_gains_a_hard_link_during_a_scan_is_still_read(tmp_path, monkeypatch):
    find = Binaries._find

    def find_and_link(binaries, path):
        found = find(binaries, path)
        if found and found.name == "libcore.so":
            time.sleep(0.02)  # or else its ctime may stay the same
            os.link(path, tmp_path / "link")
        return found

    monkeypatch.setattr(Binaries, "_find", find_and_link)
    venv = make_environment(tmp_path, with_binaries())
    assert not pipeline.scan(Request(target=str(venv), jobs=1, cache_dir=str(tmp_path / "cache"))).unchecked


@needs_compiler
def test_only_a_library_is_known_by_its_parts(tmp_path):
    padded = library(defining("first")) + bytes(100_000)
    digests, tree = Digests(Store(None)), LocalTree()

    def are_alike(name):
        for folder, ending in (("one", b"1"), ("two", b"2")):
            (tmp_path / folder).mkdir(exist_ok=True)
            (tmp_path / folder / name).write_bytes(padded + ending)
        one, two = (f"{tmp_path}/{folder}/{name}" for folder in ("one", "two"))
        return digests.of_file(tree, one, tree.info(one)) == digests.of_file(tree, two, tree.info(two))

    assert list(map(are_alike, ["a.so", "a.so.1", "a.so.1.py", "a.py"])) == [True, True, False, False]


def test_an_operator_that_leaves_the_middle_of_a_library(tmp_path):
    def quant(name):
        init = "import torch\nlibrary = torch.Library('quant')\n"
        return {"quant/__init__.py": init, "quant/kernels.so": bytes(50_000) + name + bytes(50_000)}

    app = {"app/__init__.py": "import torch, quant\ntorch.ops.quant.unpack\n"}
    torch = {"torch.py": "ops = object()\nclass Library:\n    def __init__(self, name): ...\n"}
    request, site = scanned_and_copied(tmp_path, {"app 1.0": app, "lib 1.0": quant(b"unpack"), "torch 2.0": torch})
    (site / "quant/kernels.so").write_bytes(quant(b"repack")["quant/kernels.so"])
    assert "missing-operator" in {finding.rule for finding in pipeline.scan(request).findings}


def test_a_folder_that_is_swapped_after_the_reading_ahead_does_not_speak_for_the_old_one(tmp_path, monkeypatch):
    request, site = scanned_and_copied(tmp_path, SOURCES)
    (site / "lib/__init__.py").write_text("gone = 1\n")
    (other := tmp_path / "other").mkdir()
    (other / "__init__.py").write_text("name = 2\n")
    take = read_ahead.ReadAhead.take

    def take_and_swap(ahead):
        take(ahead)
        (site / "lib").rename(tmp_path / "aside")
        other.rename(site / "lib")

    with monkeypatch.context() as patch:
        patch.setattr(read_ahead.ReadAhead, "take", take_and_swap)
        pipeline.scan(request)
    (site / "lib").rename(other)
    (tmp_path / "aside").rename(site / "lib")
    assert [error.symbol for error in pipeline.scan(request).errors] == ["name"]
