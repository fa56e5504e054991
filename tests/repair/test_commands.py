"""The command of a plan reaches the indexes that the search used, and holds none of their secrets."""

import subprocess

import pytest
from support.command import COMMAND, child, depcheck
from support.package_index import serving

TOKEN = "x7Kp2mQ9vL4nR8sT"


@pytest.fixture
def private(index):
    """A second index, which is not configured, and alone has a broken pair and its cure."""
    with serving() as served:
        served.add("app 1.0", {"app.py": "from lib import thing"}, requires=["lib"])
        served.add("lib 1.0", {"lib.py": ""})
        served.add("lib 2.0", {"lib.py": "thing = 1"})
        yield served


@pytest.fixture
def fixed(tmp_path):
    def run(options, *arguments):
        (tmp_path / "requirements.txt").write_text(f"{options}\napp\nlib==1.0\n")
        outcome = depcheck("fix", "-r", "requirements.txt", "--format", "json", *arguments)
        assert (outcome.code, TOKEN in outcome.out + outcome.err) == (0, False), outcome.err
        return outcome.json

    return run


def options_of(plan):
    """As the shell hands them to pip."""
    words = plan["command"].partition(" --no-deps ")[2]
    return subprocess.run(f"printf '%s\\n' {words}", shell=True, capture_output=True, text=True).stdout.split()


def test_the_files_index_options_are_in_the_command(private, index, fixed, tmp_path):
    (tmp_path / "wheels").mkdir()
    plan = fixed(f"-i {index.url}\n--extra-index-url {private.url}\n-f wheels\n--trusted-host mirror.test")
    assert options_of(plan) == [
        *("--index-url", index.url, "--extra-index-url", private.url),
        *("--find-links", (tmp_path / "wheels").as_uri(), "--trusted-host", "mirror.test", "lib==2.0"),
    ]
    assert options_of(fixed(f"-i {index.url}", "--index-url", private.url)) == ["--index-url", private.url, "lib==2.0"]


def test_a_folder_of_wheels_with_no_index(private, fixed, tmp_path):
    for name, served in private.files.items():
        (tmp_path / name).write_bytes(served.data)
    assert options_of(fixed("--no-index\n-f .")) == ["--no-index", "--find-links", tmp_path.as_uri(), "lib==2.0"]


@pytest.mark.parametrize("path", [f"/{TOKEN}/simple", f"/t/{TOKEN}/simple/", f"/simple?key={TOKEN}"])
@pytest.mark.parametrize("in_file", [False, True])
def test_an_index_with_a_token_is_left_to_a_variable(private, fixed, monkeypatch, path, in_file):
    url = private.address + path
    plan = fixed(f"-i {url}") if in_file else fixed("", "--index-url", url)
    assert plan["advice"][0].startswith("Set INDEX_URL to the whole URL of the index at 127.0.0.1")
    assert all(TOKEN in seen.path for seen in private.seen if "/simple/" in seen.path)
    monkeypatch.delenv("INDEX_URL", raising=False)
    assert options_of(plan) == []  # the shell refuses, so pip does not turn to a public index
    monkeypatch.setenv("INDEX_URL", url)
    assert options_of(plan) == ["--index-url", url, "lib==2.0"]


@pytest.mark.parametrize("written", ["http://me:${SECRET}@HOST/simple", "http://HOST/${SECRET}/simple", "${WHOLE}"])
def test_a_variable_of_the_file_stays_a_variable(private, fixed, monkeypatch, written):
    written = written.replace("HOST", private.address.removeprefix("http://"))
    monkeypatch.setenv("SECRET", TOKEN)
    monkeypatch.setenv("WHOLE", whole := f"{private.address}/{TOKEN}/simple")
    expanded = written.replace("${SECRET}", TOKEN).replace("${WHOLE}", whole)
    assert options_of(fixed(f"--index-url={written}")) == ["--index-url", expanded, "lib==2.0"]


def test_a_password_is_left_out_and_the_plan_says_so(private, fixed):
    plan = fixed(f"-i {private.url.replace('://', f'://me:{TOKEN}@')}")
    assert options_of(plan) == ["--index-url", private.url, "lib==2.0"]
    assert "leaves out the credentials" in plan["advice"][0]


@pytest.mark.parametrize(("name", "shown"), [("-", "<stdin>"), ("/dev/stdin", "/dev/stdin")])
def test_a_piped_set_keeps_its_index_and_its_lines(private, name, shown):
    def run(*arguments):
        return child(*COMMAND, *arguments, "-r", name, "--format", "json", text=f"-i {private.url}\napp\nlib==1.0\n")

    (finding,) = run("scan").json["findings"]
    assert finding["origin"] == f"{shown}:3: lib==1.0"
    assert run("scan", "--with", "lib==2.0").code == 0
    plan = run("fix").json
    assert plan["edits"] == [{"file": shown, "line": 3, "before": "lib==1.0", "after": "lib==2.0"}]
    assert options_of(plan) == ["--index-url", private.url, "lib==2.0"]
