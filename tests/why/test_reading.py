"""Logs as they are pasted."""

import gzip
import json
import sys
import traceback

import pytest

from depcheck import limits
from depcheck.logs.lines import read_lines, split_lines
from depcheck.logs.model import Frame
from depcheck.logs.reader import read_log
from depcheck.logs.secrets import hide, hide_in_source

SITE = "/opt/conda/lib/python3.12/site-packages"
PLAIN = f"""\
Traceback (most recent call last):
  File "/srv/main.py", line 3, in run
    x: int = serve()
             ^^^^^^^
  File "{SITE}/app/tools.py", line 12, in <module>
    from lib import gone
ImportError: cannot import name 'gone' from 'lib'
"""
FRAMES = (
    Frame("/srv/main.py", 3, "run", "x: int = serve()"),
    Frame(f"{SITE}/app/tools.py", 12, "<module>", "from lib import gone"),
)


def each(form):
    return "\n".join(form(number, line) for number, line in enumerate(PLAIN.splitlines()))


def read(text):
    return read_log(split_lines(text))


FORMS = {
    "plain": PLAIN,
    "stacked": each(lambda n, line: f"web-1  | (Worker_TP1 pid=7) ERROR 03-05 10:01:{n + 7:02} [ex.py:88] {line}"),
    "rank": each(lambda n, line: f"[rank0]: {line}"),
    "kubernetes": each(lambda n, line: f"2026-03-05T10:01:02.{n * 12345}Z stderr F {line}"),
    "journal": each(lambda n, line: f"Mar 05 10:01:0{n} host python[412]: {line}"),
    "numbered": each(lambda n, line: f"{n + 98:4} {line}"),
    "colour": each(lambda n, line: f"\x1b[1;36m(Core pid=9)\x1b[0;0m \x1b[31m{line}\x1b[0m"),
    "colour without its escape": each(lambda n, line: f"[1;36m(Core pid=9)[0;0m {line}"),
    "docker": each(lambda n, line: json.dumps({"log": line + "\n", "stream": "stderr", "time": f"10:0{n}"})),
    "one record": json.dumps({"level": "error", "message": "request failed", "error": {"stack": PLAIN}}),
    "repr": f"worker said {PLAIN!r}",
    "no indentation": each(lambda n, line: line.strip()),
    "quoted": each(lambda n, line: f"> {line}"),
    "double spaced": PLAIN.replace("\n", "\n\n"),
    "curly quotes": each(lambda n, line: line.replace('File "', "File \u201c").replace('",', "\u201d,")),
    "prose": f"Hello, I get this:\n```\n{PLAIN}```\nNote: it worked last week.\n",
    "header with a prefix of its own": f"[2026-03-05 10:01:02 TP0] Scheduler hit an exception: {PLAIN}",
    "others in between": each(lambda n, line: f"{line}\nINFO:     10.0.0.1:4242 - GET /health"),
    "last line repeated": PLAIN + "ERROR 03-05 10:01:02 ImportError: cannot import name 'gone' from 'lib'",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_traceback(form):
    log = read(FORMS[form])
    ((raised,),) = (crash.chain for crash in log.crashes)
    assert (raised.exception, raised.frames, log.python) == ("ImportError", FRAMES, "3.12")
    assert raised.message == "cannot import name 'gone' from 'lib'"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN.encode("utf-8-sig"),
        PLAIN.replace("\n", "\r\n").encode("utf-16"),
        PLAIN.encode("utf-16-le"),
        PLAIN.replace("\n", "\r").encode(),
        "\u542f\u52a8\n".encode("gb18030") + PLAIN.encode(),
        gzip.compress(PLAIN.encode()),
    ],
)
def test_files_as_they_are_saved(tmp_path, data):
    (tmp_path / "log").write_bytes(data)
    assert read_log(read_lines(str(tmp_path / "log"))) == read(PLAIN)


@pytest.mark.parametrize(
    "text",
    [
        f"File {SITE}/app/tools.py:12, in Tool.load(self)\n     11 import os\n---> 12 from lib import gone\n",
        f"{SITE}/app/tools.py:12: in load\n    from lib import gone\nE   ",
        f"\u2502 {SITE}/app/tools.py:12 in load  \u2502\n\u2502   11 import os \u2502\n"
        "\u2502 \u2771 12 from lib import gone   \u2502\n\u2570\u2500\u2500\u256f\n",
    ],
)
def test_the_frames_of_ipython_pytest_and_rich(text):
    (crash,) = read(text + "ImportError: no").crashes
    assert crash.chain[0].frames == (Frame(f"{SITE}/app/tools.py", 12, "load", "from lib import gone"),)


def test_interleaved_workers_are_taken_apart_and_repeats_are_folded():
    texts = {1: PLAIN, 10: PLAIN.replace("gone", "lost"), 2: PLAIN}
    rows = zip(*([f"rank{rank} {line}" for line in text.splitlines()] for rank, text in texts.items()), strict=True)
    log = read("\n".join(line for row in rows for line in row))
    assert [(crash.chain[0].frames[-1].text, crash.count) for crash in log.crashes] == [
        ("from lib import gone", 2),
        ("from lib import lost", 1),
    ]


def failure(cause=None):
    try:
        try:
            {}["key"]
        except KeyError as first:
            raise ValueError("second") from (first if cause else None)
    except ValueError as problem:
        return problem


def test_a_chain_as_cpython_prints_it():
    (crash,) = read("".join(traceback.format_exception(failure(cause=True)))).crashes
    assert [(one.exception, one.is_from_previous) for one in crash.chain] == [("KeyError", False), ("ValueError", True)]


@pytest.mark.skipif(sys.version_info < (3, 11), reason="groups came with Python 3.11")
def test_each_member_of_a_group_is_a_failure():
    group = ExceptionGroup("tasks failed", [failure(), failure(cause=True)])  # noqa: F821
    log = read("".join(traceback.format_exception(group)))
    assert [[one.exception for one in crash.chain if one.frames] for crash in log.crashes] == [
        ["ValueError"],
        ["KeyError", "ValueError"],
    ]


def test_stated_versions():
    log = read(
        "numpy      2.1.0\ntorch==2.7.1+cu126\n[pip3] triton==3.3.1\n[conda] scipy 1.14.0 pypi_0 pypi\n"
        "pandas   2.2.3   py312h6a678d5_0  conda-forge\nPython version : 3.11.9 (main)\nsglang: 0.5.12\n"
        "INFO 03-05 [api.py:1] vLLM API server version 0.25.0\nloading took 3.5 seconds or so\n"
    )
    assert log.python == "3.11"
    assert log.versions == {
        "numpy": "2.1.0",
        "torch": "2.7.1+cu126",
        "triton": "3.3.1",
        "scipy": "1.14.0",
        "pandas": "2.2.3",
        "sglang": "0.5.12",
        "vllm": "0.25.0",
    }


def test_a_flood_of_other_errors_is_bounded_and_hides_no_conflict():
    log = read("".join(f"KeyError: 'user{number}x'\n" for number in range(500)) + PLAIN)
    assert (len(log.crashes), log.dropped) == (limits.LOG_FAILURES + 1, 500 - limits.LOG_FAILURES)
    assert log.crashes[-1].chain[0].frames == FRAMES


@pytest.mark.parametrize(
    "form",
    [
        "cannot reach https://bob:{}@example.invalid/simple",
        "cannot reach https://example.invalid/v1?key={}",
        "bad api_key={}",
        "bad {{'password': '{}'}}",
        "refused Authorization: Bearer {}",
        "Command '['serve', '--api-key', '{}']' failed",
        "serve --hf-token {} failed",
        "prog: error: unrecognized arguments: --pin {}",
        "no file /home/{}/model",
        r"No such file or directory: 'C:\\Users\\{}\\model'",
        "refused Authorization: Token {}",
        "refused Cookie: theme=dark; session={}",
        "bad password:   {}",
        "serve --api-key  {} failed",
        "invalid api_key '{}'",
        "bad {{'password': b'two {}'}}",
        'bad password="cut short {}',
        r'bad password="a\"{}"',
        r"body {{\"password\": \"two {}\"}}",
    ],
)
def test_a_secret_is_hidden_by_its_place(form):
    assert "hunter2" not in hide(form.format("hunter2"))


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ('login("", "hunter2")', 'login("", "***")'),
        (r'login("a\"hunter2", port)', 'login("***", port)'),
        (r'login("C:\\", "hunter2")', 'login("***", "***")'),
        ('login("""a"hunter2""", port)', 'login("""***""", port)'),
        ("login('hunter2\\", "login('***'"),
    ],
)
def test_every_string_in_a_line_of_code_is_hidden(line, shown):
    assert hide_in_source(line) == shown


@pytest.mark.parametrize(
    "token", ["hf_aBcD1234efGh", "sk-proj-abcdefghij", "9f86d081884c7d659a2feaa0", "xK9mQ2vL7pRt4"]
)
def test_a_token_is_hidden_by_its_looks(token):
    assert hide(f"KeyError: '{token}'") == "KeyError: '***'"
    assert hide_in_source(f"connect('bob', \"{token}\")") == "connect('***', \"***\")"


@pytest.mark.parametrize(
    "text",
    [
        "cannot import name 'Qwen3VLMoeForConditionalGeneration' from 'transformers'",
        "'DFlash2DraftModel' is not a registered model",
        "cannot import name 'hf_hub_download'",
        "lib.so: undefined symbol: _ZN3c104cuda9SetDeviceEab",
        "module 'lib' has no attribute 'X509_V_FLAG_CB_ISSUER_CHECK'",
    ],
)
def test_names_are_not_taken_for_secrets(text):
    assert hide(text) == text
