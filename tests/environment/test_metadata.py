"""Installed metadata, sound and damaged."""

import importlib.metadata
import os
import sysconfig

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from support.miniature import install, make_environment, site_packages, write_files

from depcheck.environment.declared import Declared
from depcheck.environment.distribution import EntryPoint
from depcheck.environment.metadata import read_distributions
from depcheck.errors import CannotCheck
from depcheck.trees.local import LocalTree


def read(folder, files):
    write_files(folder, files)
    return read_distributions(LocalTree(), str(folder))


def test_agrees_with_importlib_on_the_running_environment():
    site = sysconfig.get_path("purelib")
    ours = {one.name: one for one in read_distributions(LocalTree(), site)}
    theirs = {canonicalize_name(one.name): one for one in importlib.metadata.distributions(path=[site])}
    assert ours.keys() == theirs.keys() >= {"pytest"}
    for name, real in theirs.items():
        assert ours[name].version == real.version
        assert list(ours[name].requirements) == [Requirement(line) for line in real.requires or ()]
        assert {(e.group, e.name, e.module, e.attribute) for e in ours[name].entry_points} == {
            (e.group, e.name, e.module, e.attr) for e in real.entry_points
        }
        assert ours[name].files.keys() >= {os.path.normpath(file.locate()) for file in real.files or ()}


@pytest.mark.parametrize("version", ["0.23.0+empty", "0.10.1.dev620+g1234", "2.8.1+cu12torch2.7cxx11abiFALSE", "a b"])
def test_a_version_is_kept_as_written(tmp_path, version):
    [found] = read(tmp_path, {"x-1.dist-info/METADATA": f"Name: My_App\nVersion: {version}\n"})
    assert (found.name, found.version, found.flaws) == ("my-app", version, ())


@pytest.mark.parametrize(
    "text",
    [
        b"\xef\xbb\xbfName: app\nVersion: 1\nRequires-Dist: lib>=2\n",
        b"Name: app\r\nVersion: 1\r\nRequires-Dist: lib>=2\r\n\r\nRequires-Dist: in-the-description\r\n",
        b"name: app\nVERSION: 1\nrequires-dist: lib\n >=2\n",
        b"Name: app\nVersion: 1\nAuthor: \xd5\xc5\nLicense: text\n        \n        Name: no\nRequires-Dist: lib (>=2)",
    ],
)
def test_headers_as_tools_write_them(tmp_path, text):
    [found] = read(tmp_path, {"app-1.dist-info/METADATA": text})
    assert (str(found.package), list(map(str, found.requirements)), found.flaws) == ("app 1", ["lib>=2"], ())


@pytest.mark.parametrize("files", [{"METADATA": b""}, {"METADATA": bytes(range(256))}, {"INSTALLER": "pip"}])
def test_without_metadata_the_folder_names_it(tmp_path, files):
    [found] = read(tmp_path, {f"my_app-1.2.dist-info/{name}": content for name, content in files.items()})
    assert str(found.package) == "my-app 1.2"
    assert "no name and version" in found.flaws[0]


def test_a_fifo_for_metadata_does_not_block(tmp_path):
    (tmp_path / "app-1.dist-info").mkdir()
    os.mkfifo(tmp_path / "app-1.dist-info/METADATA")
    assert read(tmp_path, {})[0].flaws


def test_an_invalid_requirement_costs_only_itself(opened, tmp_path):
    lines = ["good>=1", "pytz>dev", "old>=3.6.*; python_version >= '3'", "???", "deep; " + "(" * 5000]
    environment = opened(make_environment(tmp_path, {"app 1": {}}, requires={"app": lines}))
    assert [(one.name, str(one.specifier)) for one in environment.requirements["app"]] == [
        ("good", ">=1"),
        ("pytz", ""),
        ("old", ""),
    ]
    assert len(environment.unchecked) == 4


PIECES = [
    "a",
    "b-c",
    "[x]",
    "[",
    " ",
    "(",
    ")",
    ",",
    ";",
    ">=",
    "==",
    "~=",
    "!=",
    "1",
    ".2",
    ".*",
    "extra",
    "'x'",
    " and ",
]


@settings(max_examples=500, derandomize=True, deadline=None)
@given(st.sampled_from(["a", "a>=1", "a==1;extra"]), st.lists(st.sampled_from(PIECES), max_size=5))
def test_the_quick_test_of_validity_agrees_with_packaging(start, pieces):
    line = start + "".join(pieces)
    try:
        Requirement(line)
    except InvalidRequirement:
        assert Declared([line]).invalid == [line]
    else:
        assert Declared([line]).invalid == []


def test_markers_and_extras_are_those_of_the_target(opened, tmp_path):
    site = tmp_path / "lib/python3.7/site-packages"
    files = {
        "app-1.dist-info/METADATA": "Name: app\nVersion: 1\nRequires-Dist: lib[Fast_IO]\n",
        "app-1.dist-info/WHEEL": "Tag: cp37-cp37m-manylinux2014_aarch64\n",
        "lib-1.egg-info/PKG-INFO": "Name: lib\nVersion: 1\n",
        "lib-1.egg-info/requires.txt": """
            always
            [:python_version < "3.8"]
            backport
            [:platform_machine == "x86_64" or sys_platform == "win32"]
            intel
            [fast-io:platform_machine == "aarch64"]
            neon
            [docs]
            sphinx
        """,
    }
    write_files(site, files)
    environment = opened(site)
    assert [one.name for one in environment.requirements["lib"]] == ["always", "backport", "neon"]
    assert environment.distribution("lib").extras == ("fast-io", "docs")


def test_record_rows(tmp_path):
    record = b'a.py,sha256=x,3\r\n"b,c.py",,\n../bin/tool,,\n/abs/d.py,,7\n./e//f.py,,huge\n\xff.py,,\njunk\nz.py,,\n'
    [found] = read(tmp_path / "site", {"app-1.dist-info/RECORD": record})
    assert dict(found.files) == {
        f"{tmp_path}/site/a.py": ("sha256=x", 3),
        f"{tmp_path}/site/b,c.py": ("", None),
        f"{tmp_path}/bin/tool": ("", None),
        "/abs/d.py": ("", 7),
        f"{tmp_path}/site/e/f.py": ("", None),
        f"{tmp_path}/site/\udcff.py": ("", None),
        f"{tmp_path}/site/z.py": ("", None),
    }


def test_a_record_from_windows(tmp_path):
    [found] = read(tmp_path, {"app-1.dist-info/RECORD": b"app\\a.py,,\r\napp-1.dist-info\\RECORD,,\r\n"})
    assert f"{tmp_path}/app/a.py" in found.files


@pytest.mark.parametrize("record", [b"app/__init__.py,sha256=x,0\napp/cu", bytes(100), b""])
def test_with_a_damaged_record_names_tell_the_owner(opened, tmp_path, record):
    venv = make_environment(tmp_path, {})
    (install(venv, "app 1", {"app/__init__.py": "", "app/cut.py": ""}) / "RECORD").write_bytes(record)
    environment = opened(venv)
    assert [one.name for one in environment.owners(f"{site_packages(venv)}/app/cut.py")] == ["app"]
    assert any("RECORD" in one.reason for one in environment.unchecked)


def test_entry_points(tmp_path):
    text = "stray = x\n[console_scripts]\n# note\nTool = app.cli : Main.run [a, b]\nbad line\n[a.b]\nname:x = app\n"
    [found] = read(
        tmp_path, {"app-1.dist-info/entry_points.txt": text, "app-1.dist-info/METADATA": "Name: a\nVersion: 1"}
    )
    assert found.entry_points == (
        EntryPoint("console_scripts", "Tool", "app.cli", "Main.run", ("a", "b")),
        EntryPoint("a.b", "name:x", "app"),
    )
    assert found.flaws == ("its entry point 'stray = x' is not valid, nor are 1 more",)


def test_what_pip_left_behind_is_no_distribution(opened, tmp_path):
    venv = make_environment(tmp_path, {"numpy 2.0": {"numpy/__init__.py": ""}})
    write_files(
        site_packages(venv), {"~umpy-1.26.dist-info/METADATA": "Name: numpy\nVersion: 1.26\n", "~umpy/a.py": ""}
    )
    environment = opened(venv)
    assert [str(one.package) for one in environment.distributions] == ["numpy 2.0"]
    assert "~umpy-1.26.dist-info" in environment.notices[0]


@pytest.mark.parametrize(("first", "last"), [("1", "2"), ("2", "1")])
def test_of_two_records_the_one_on_disk_counts(opened, tmp_path, first, last):
    venv = make_environment(tmp_path, {f"lib {first}": {"lib.py": "old"}, f"lib {last}": {"lib.py": "newer"}})
    assert opened(venv).distribution("lib").version == last


@pytest.mark.parametrize(
    ("name", "metadata", "modules", "owned"),
    [
        (
            "PyYAML",
            {"top_level.txt": "_yaml\nyaml\ngone"},
            ["_yaml.abi3.so", "yaml/__init__.py"],
            ["_yaml.abi3.so", "yaml"],
        ),
        ("PyJWT", {}, ["jwt/__init__.py", "other.py"], ["jwt"]),
        ("flask-login", {}, ["flask/__init__.py", "flask_login.py"], ["flask_login.py"]),
        ("flask-gone", {}, ["flask/__init__.py"], []),
        ("zope.event", {}, ["zope/event/__init__.py", "zope/interface/__init__.py"], ["zope/event"]),
        (
            "lazr.uri",
            {"top_level.txt": "lazr", "namespace_packages.txt": "lazr"},
            ["lazr/__init__.py", "lazr/uri/__init__.py", "lazr/rest/__init__.py"],
            ["lazr/uri"],
        ),
    ],
)
def test_ownership_with_no_list_of_files(tmp_path, name, metadata, modules, owned):
    files = {f"x.egg-info/{file}": text for file, text in {**metadata, "PKG-INFO": f"Name: {name}\nVersion: 1"}.items()}
    [found] = read(tmp_path, {**files, **dict.fromkeys(modules, "")})
    assert found.owned_paths == tuple(f"{tmp_path}/{path}" for path in owned)


def test_the_older_forms_of_egg_info(tmp_path):
    files = {
        "one-1-py3.8.egg-info": "Name: one\nVersion: 1\n",
        "one.py": "",
        "two-2.egg-info/PKG-INFO": "Name: two\nVersion: 2\n",
        "two-2.egg-info/installed-files.txt": "../second/__init__.py\n./\n",
    }
    one, two = read(tmp_path, files)
    assert one.owned_paths == (f"{tmp_path}/one.py",)
    assert list(two.files) == [f"{tmp_path}/second/__init__.py"]


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"big.pth": "a\n" * 600_000}, "larger than the limit of 1 MiB"),
        ({"big-1.dist-info/entry_points.txt": "[a]\n" + "b=c\n" * 300_000}, "larger than the limit of 1 MiB"),
        ({"big-1.dist-info/METADATA": "Requires-Dist: a\n" * 5001}, "only the first 5,000"),
    ],
    ids=["pth", "entry points", "requirements"],
)
def test_past_a_limit_one_file_is_unchecked(opened, tmp_path, files, reason):
    venv = make_environment(tmp_path, {"app 1": {}})
    write_files(site_packages(venv), files)
    environment = opened(venv)
    assert "app" in environment.installed
    assert any(reason in one.reason for one in environment.unchecked)


def test_too_much_metadata_in_one_folder_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("depcheck.limits.METADATA_FOLDER_BYTES", 1000)
    with pytest.raises(CannotCheck, match="the metadata in"):
        read(tmp_path, {f"p{number}-1.dist-info/RECORD": "a.py,,\n" * 50 for number in range(3)})
