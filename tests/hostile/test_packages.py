"""Requirements, replies and archives past their real limits, each within 3 GB and 60 s."""

import gzip
import io
import tarfile
import zipfile

import pytest
from support.capped import run_capped, scan_capped
from support.command import depcheck
from support.package_index import wheel

from depcheck import limits

PKG_INFO = b"Metadata-Version: 2.2\nName: odd\nVersion: 1.0\n"
ZEROS = gzip.compress(bytes(16 * limits.MEBIBYTE))  # gzip members may follow each other, so a bomb is cheap to make


@pytest.fixture
def arguments(index, tmp_path):
    index.add("app 1.0", {"app/__init__.py": "from lib import gone"}, requires=["lib"])
    index.add("lib 1.0", {"lib.py": ""})
    (tmp_path / "requirements.txt").write_text("app\nodd")
    return "-r", "requirements.txt"


def header(name, size=0, kind=tarfile.REGTYPE, link=""):
    member = tarfile.TarInfo(name)
    member.size, member.type, member.linkname = size, kind, link
    return member.tobuf(tarfile.GNU_FORMAT)


def sdist_with(*compressed):
    files = {"PKG-INFO": PKG_INFO, "odd.py": b"kept = 1"}
    start = b"".join(header(f"odd-1.0/{name}", len(data)) + data.ljust(512, b"\0") for name, data in files.items())
    return b"".join([gzip.compress(start), *compressed, gzip.compress(bytes(1024))])


def reason_for_odd(report):
    return " ".join(entry["reason"] for entry in report["unchecked"] if "odd" in entry["subject"])


@pytest.mark.parametrize(
    ("rest", "reason"),
    [
        (lambda: [gzip.compress(header("odd-1.0/data", 4 * limits.GIBIBYTE)), *[ZEROS] * 256], "expands to more"),
        (lambda: [gzip.compress(header("x", 4 * limits.GIBIBYTE, tarfile.GNUTYPE_LONGNAME)), *[ZEROS] * 256], "sdist"),
        (lambda: [gzip.compress(header("x", 4 * limits.GIBIBYTE, tarfile.XHDTYPE)), *[ZEROS] * 256], "sdist"),
        (lambda: [gzip.compress(header("/absolute/out.py"))], "unsafe path"),
    ],
    ids=["expansion", "long name", "extended header", "absolute path"],
)
def test_a_hostile_sdist_is_unchecked(index, arguments, rest, reason):
    index.put("odd", "odd-1.0.tar.gz", sdist_with(*rest()))
    assert reason in reason_for_odd(scan_capped(*arguments))


def test_an_sdist_with_too_many_members_is_unchecked(index, arguments, monkeypatch):
    monkeypatch.setattr(limits, "SDIST_MEMBERS", 100)  # the real limit takes many seconds to reach
    index.put("odd", "odd-1.0.tar.gz", sdist_with(gzip.compress(header("odd-1.0/data") * 100)))
    outcome = depcheck("scan", *arguments, "--format", "json")
    assert (outcome.code, "more than 100 members" in reason_for_odd(outcome.json)) == (1, True)


@pytest.mark.parametrize("kind", [tarfile.SYMTYPE, tarfile.LNKTYPE], ids=["symbolic", "hard"])
def test_a_link_in_an_sdist_leads_to_no_file_of_this_machine(index, arguments, tmp_path, kind):
    (outside := tmp_path / "outside.py").write_text("from lib import leaked")
    index.put("odd", "odd-1.0.tar.gz", sdist_with(gzip.compress(header("odd-1.0/odd.py", 0, kind, str(outside)))))
    assert "leaked" not in str(scan_capped(*arguments))


def test_a_link_in_a_wheel_is_only_its_text(index, arguments, tmp_path):
    (outside := tmp_path / "outside.py").write_text("from lib import leaked")
    name, data = wheel("odd 1.0", {})
    with zipfile.ZipFile(buffer := io.BytesIO(data), "a") as archive:
        link = zipfile.ZipInfo("odd.py")
        link.external_attr = 0o120777 << 16
        archive.writestr(link, str(outside))
    index.put("odd", name, buffer.getvalue())
    assert "leaked" not in str(scan_capped(*arguments))


def test_a_wheels_source_of_300_megabytes_is_unchecked(index, arguments):
    name, data = wheel("odd 1.0", {"odd/__init__.py": "import odd.huge"})
    buffer = io.BytesIO(data)
    with (
        zipfile.ZipFile(buffer, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("odd/huge.py", "w") as member,
    ):
        for _ in range(300):
            member.write(bytes(limits.MEBIBYTE))
    index.put("odd", name, buffer.getvalue())
    assert "limit" in reason_for_odd(scan_capped(*arguments))


def test_a_page_that_expands_without_end_is_refused(index, arguments):
    index.interfere = lambda handler: handler.reply(200, ZEROS * 256, {"Content-Encoding": "gzip"})
    outcome = run_capped(*arguments)
    assert (outcome.code, "is over the limit of 64 MiB" in outcome.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("app\n" * (limits.REQUIREMENTS_LINES + 1), "more than 20,000 requirements"),
        ("app" + "[" * limits.REQUIREMENT_CHARACTERS, "longer than 8,192 characters"),
        ("app -" + " -C a" * limits.MEBIBYTE, "the line is too long"),
        ("#" * (limits.METADATA_FILE_BYTES + 1), "larger than the limit"),
    ],
    ids=["lines", "requirement", "line", "file"],
)
def test_a_requirements_file_past_a_limit_is_refused(arguments, tmp_path, text, cause):
    (tmp_path / "requirements.txt").write_text(text)
    outcome = run_capped(*arguments)
    assert (outcome.code, cause in outcome.err) == (2, True)


def test_escape_codes_from_an_index_or_a_file_are_not_shown_raw(index, arguments, tmp_path):
    index.add("odd 1.0", {"odd.py": ""}, requires_python="\x1b[2J", metadata=["Requires-Python: \x1b]0;x\x07"])
    for text in ("odd\n\x1b[2Japp", "odd==2\n# \x1b[2J", "odd @ file:///\x1b[2J"):
        (tmp_path / "requirements.txt").write_text(text)
        outcome = run_capped(*arguments)
        assert (outcome.code, "\x1b" in outcome.out + outcome.err) == (2, False)
