"""Checks that are shared among processes give the report of one process, and leave a cache that is as good."""

import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from support.miniature import make_environment, site_packages
from support.package_graphs import wild_graph
from support.use_graphs import use_graph

from depcheck import limits, pipeline
from depcheck.checks import run
from depcheck.graph.routes import Routes
from depcheck.queries import forks
from depcheck.queries.forks import Claims, can_fork
from depcheck.request import Request
from depcheck.resolve import processes

APP = {
    "app/__init__.py": "__all__ = ['a', 'z']\n",
    "app/a.py": "",
    # `lib.late` and `lib.cut` are read by the checks alone, and so only in the process that has `app.z`.
    "app/z.py": "import lib\ndef run():\n    return lib.late.name, lib.cut.name\n",
}
LIB = {"lib/__init__.py": "", "lib/late.py": "name = 1\n", "lib/cut.py": "name = 1\n"}


@pytest.fixture(autouse=True)
def a_fork_checks_every_module(monkeypatch):
    parent = os.getpid()

    class LeftToForks(Claims):
        def take_from(self, index):
            return iter(()) if os.getpid() == parent else super().take_from(index)

    monkeypatch.setattr(processes, "Claims", LeftToForks)
    monkeypatch.setattr(processes, "can_fork", lambda waiting: True)  # earlier tests may have left a server's thread
    monkeypatch.setattr(limits, "MODULES_A_PROCESS", 1)
    monkeypatch.setattr(limits, "CLOCK_GRAIN_NS", 0)


@pytest.fixture
def checked_here(monkeypatch):
    names, check = [], run._check_module
    monkeypatch.setattr(run, "_check_module", lambda *given: names.append(given[1].name) or check(*given))
    return names


@pytest.fixture
def request_(tmp_path):
    venv = make_environment(tmp_path, {"app 1.0": APP, "lib 1.0": LIB}, requires={"app": ["lib"]})
    return Request(target=str(venv), jobs=2, cache_dir=str(tmp_path / "cache"))


def alone(request):
    return pipeline.scan(replace(request, jobs=1, no_cache=True))


@pytest.mark.parametrize("seed", range(12))
def test_random_packages(seed, tmp_path, checked_here):
    distributions = (wild_graph if seed % 2 else use_graph)(seed).distributions
    needs = [label.split()[0] for label in distributions if label != "app 1.0"]
    request = Request(target=str(make_environment(tmp_path, distributions, requires={"app": needs})), jobs=3)
    report = pipeline.scan(request)
    assert not checked_here
    assert report == alone(request)


def test_what_a_fork_worked_out_serves_a_copy(request_, tmp_path, checked_here):
    pipeline.scan(request_)
    twin = shutil.copytree(request_.target, tmp_path / "twin", symlinks=True)
    assert not pipeline.scan(replace(request_, target=str(twin), jobs=1)).findings
    assert not checked_here


def test_a_change_to_a_file_that_only_a_fork_read_is_noticed(request_, tmp_path):
    assert not pipeline.scan(request_).findings
    (site_packages(tmp_path / request_.target) / "lib/late.py").write_text("other = 1\n")
    assert [error.symbol for error in pipeline.scan(request_).errors] == ["name"]


def test_what_a_fork_could_not_read_is_listed(request_, tmp_path):
    (site_packages(tmp_path / request_.target) / "lib/cut.py").write_text("def broken(:\n")
    report = pipeline.scan(request_)
    assert [entry.subject for entry in report.unchecked] == ["lib/cut.py"]
    assert report == alone(request_)


def test_the_modules_of_a_fork_that_is_killed_are_checked_here(request_, tmp_path, monkeypatch):
    (site_packages(tmp_path / request_.target) / "lib/late.py").write_text("other = 1\n")
    parent, check = os.getpid(), run._check_module

    def dying(context, module):
        if os.getpid() != parent and module.name == "app.z":
            os.kill(os.getpid(), signal.SIGKILL)
        return check(context, module)

    monkeypatch.setattr(run, "_check_module", dying)
    assert [error.symbol for error in pipeline.scan(request_).errors] == ["name"]


def test_a_system_that_refuses_to_fork(request_, monkeypatch, checked_here):
    def refuse():
        raise BlockingIOError

    monkeypatch.setattr(os, "fork", refuse)
    assert not pipeline.scan(request_).findings
    assert "app.z" in checked_here


def test_a_caller_with_threads_of_its_own_is_not_forked():
    both_run = threading.Barrier(2)

    def ask(_):
        both_run.wait()
        return can_fork(waiting=1)

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, range(2))) == [False, False]


def test_a_caller_s_one_thread_is_not_forked_beside_its_main_one():
    with ThreadPoolExecutor(1) as pool:
        assert not pool.submit(can_fork).result()


def test_progress_on_a_terminal_does_not_stop_forks():
    code = """
from depcheck.cli import terminal
from depcheck.queries.forks import can_fork, threading
terminal._is_terminal = lambda stream: True
with terminal.watching(quiet=False):
    print(threading.active_count(), can_fork())
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["2", str(sys.platform == "linux")]


def test_a_fork_ends_with_its_parent():
    code = """
import time
from depcheck.queries.forks import in_a_fork
in_a_fork(lambda: print(flush=True) or time.sleep(600))
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        parent.kill()
        assert parent.communicate(timeout=60)[0] == b""  # the fork held the pipe open too


def test_in_a_large_program_even_a_few_modules_go_to_a_fork(request_, tmp_path, monkeypatch, checked_here):
    monkeypatch.setattr(limits, "MODULES_A_PROCESS", 1000)
    monkeypatch.setattr(limits, "LARGE_PROGRAM_MODULES", 1)
    pipeline.scan(request_)
    (site_packages(tmp_path / request_.target) / "lib/late.py").write_text("other = 1\n")
    assert [error.symbol for error in pipeline.scan(request_).errors] == ["name"]
    assert not checked_here


def test_work_that_raises_in_a_fork_raises_here(monkeypatch):
    monkeypatch.setattr(forks, "can_fork", lambda: True)
    assert forks.in_a_fork(os.getpid) != os.getpid()
    with pytest.raises(ZeroDivisionError):
        forks.in_a_fork(lambda: 1 / 0)


def test_each_item_is_claimed_once():
    claims = Claims(10)
    first, second = claims.take_from(0), claims.take_from(8)
    taken = [next(first), *(next(second) for _ in range(3))]
    assert taken == [0, 8, 9, 4]
    assert sorted([*taken, *first, *second]) == list(range(10))


def test_a_question_that_a_fork_has_asked_again_is_not_asked_here(request_, tmp_path, monkeypatch):
    (site_packages(tmp_path / request_.target) / "lib/late.py").write_text("other = 1\n")
    first, here, find = pipeline.scan(request_), [], Routes._find_route
    monkeypatch.setattr(limits, "LARGE_PROGRAM_MODULES", 1)
    monkeypatch.setattr(Routes, "_find_route", lambda *given: here.append(given[1]) or find(*given))
    twin = shutil.copytree(request_.target, tmp_path / "twin", symlinks=True)
    assert pipeline.scan(replace(request_, target=str(twin))).errors == first.errors != ()
    assert not here
    pipeline.scan(replace(request_, target=str(shutil.copytree(twin, tmp_path / "third", symlinks=True)), jobs=1))
    assert here
