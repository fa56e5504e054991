"""What each kind of target opens, and what is said of one that holds nothing."""

import json
import os
import sys

import pytest
from support.miniature import make_environment, site_packages, write_files

from depcheck.errors import CannotCheck


def make_prefix(prefix, version="3.11", site_py="", lib="lib"):
    write_files(prefix, {f"{lib}/python{version}/os.py": "", f"{lib}/python{version}/site.py": site_py})
    write_files(prefix, {f"bin/python{version}": f"\0{version}.9\0"})
    site = prefix / f"{lib}/python{version}/site-packages"
    site.mkdir()
    return site


def metadata(label, suffix="dist-info"):
    name, version = label.split()
    file = "METADATA" if suffix == "dist-info" else "PKG-INFO"
    return {f"{name}-{version}.{suffix}/{file}": f"Name: {name}\nVersion: {version}\n"}


def conda_record(name, files, depends=()):
    paths = [f"lib/python3.11/site-packages/{file}" for file in files]
    return {
        f"conda-meta/{name}-5-0.json": json.dumps({"name": name, "version": "5", "files": paths, "depends": depends})
    }


@pytest.mark.parametrize("inner", ["", "bin/python", "bin/python3", "lib/python{}.{}/site-packages/"])
def test_every_way_to_name_a_venv(opened, tmp_path, monkeypatch, inner):
    venv = make_environment(tmp_path, {"app 1": {"app.py": ""}})
    monkeypatch.chdir(tmp_path)
    environment = opened("venv/" + inner.format(*sys.version_info))
    assert (environment.kind, environment.prefix, list(environment.installed)) == ("venv", str(venv), ["app"])
    assert environment.python.stdlib == os.path.dirname(os.path.realpath(os.__file__))


def test_conda_records_give_files_dependencies_and_packages_with_no_metadata(opened, tmp_path):
    site = make_prefix(tmp_path)
    (tmp_path / "lib/python3.1").symlink_to("python3.11")
    write_files(site, {**metadata("torch 2", "egg-info"), "odd/__init__.py": "", "cv2.abi3.so": ""})
    write_files(site, {**metadata("numpy 2"), "numpy-2.dist-info/RECORD": "numpy.py,,\n", "numpy.py": ""})
    records = {
        **conda_record("pytorch", ["torch-2.egg-info/PKG-INFO", "odd/__init__.py"], ["py-opencv >=4", "libgcc"]),
        **conda_record("py-opencv", ["cv2.abi3.so"]),
        **conda_record("numpy", ["numpy-1.dist-info/METADATA", "numpy.py"]),  # pip has replaced it since
        "conda-meta/cut-1-0.json": "{",
    }
    write_files(tmp_path, records)
    environment = opened(tmp_path)
    assert (environment.kind, environment.python.full_version, environment.notices) == ("conda", "3.11.9", ())
    assert {str(one.package): one.installer for one in environment.distributions} == {
        "numpy 2": None,
        "torch 2": "conda",
        "py-opencv 5": "conda",
    }
    assert [one.name for one in environment.owners(f"{site}/odd/__init__.py")] == ["torch"]
    assert [one.name for one in environment.requirements["torch"]] == ["py-opencv"]
    assert [one.subject for one in environment.unchecked] == [f"{tmp_path}/conda-meta/cut-1-0.json"]


def test_debian_in_a_root_file_system(opened, tmp_path):
    make_prefix(tmp_path / "usr", site_py="dist-packages")
    (tmp_path / "lib").symlink_to("usr/lib")
    (tmp_path / "usr/bin/python3").symlink_to("/usr/bin/python3.11")
    site = "/usr/lib/python3/dist-packages"
    crypto = {**metadata("crypto 1"), **metadata("crypto 1", "egg-info"), "_backend.so": ""}
    tool = {**metadata("tool 1", "egg-info"), "tool.py": ""}
    write_files(tmp_path / site[1:], {**crypto, **tool})
    write_files(tmp_path / "usr/local/lib/python3.11/dist-packages", metadata("local 1"))
    dpkg = {
        "status": "Package: python3-crypto\nArchitecture: amd64\n\n"
        "Package: tool\nDepends: python3-crypto (>= 1), a | b\n",
        "info/python3-crypto:amd64.list": "\n".join(f"{site}/{name}" for name in crypto),
        "info/tool.list": "\n".join(f"{site}/{name}" for name in tool),
    }
    write_files(tmp_path / "var/lib/dpkg", dpkg)
    environment = opened(tmp_path)
    assert (environment.kind, environment.notices) == ("rootfs", ())
    assert environment.site_folders == ("/usr/local/lib/python3.11/dist-packages", site)
    assert [one.name for one in environment.distributions] == ["local", "crypto", "tool"]
    assert [one.name for one in environment.owners(f"{site}/_backend.so")] == ["crypto"]
    assert [one.name for one in environment.requirements["tool"]] == ["crypto"]


def test_fedora_has_four_site_folders(opened, tmp_path):
    make_prefix(tmp_path, site_py="RPM_BUILD_ROOT", lib="lib64")
    folders = [f"{tmp_path}/{lib}/python3.11/site-packages" for lib in ("local/lib64", "local/lib", "lib64", "lib")]
    for folder in folders:
        os.makedirs(folder, exist_ok=True)
    assert list(opened(tmp_path).site_folders) == folders


def test_of_several_pythons_it_says_which_it_took(opened, tmp_path):
    for version in ("2.7", "3.9", "3.11"):
        make_prefix(tmp_path, version)
    assert opened(tmp_path).python.version == (3, 11)
    (tmp_path / "bin/python3").symlink_to("python3.9")
    environment = opened(tmp_path)
    assert environment.python.version == (3, 9)
    assert all(text in environment.notices[0] for text in ("bin/python3.11", "--python-version"))
    assert opened(tmp_path, python_version="3.11").python.version == (3, 11)
    assert opened(tmp_path / "bin/python3.11").python.version == (3, 11)
    with pytest.raises(CannotCheck, match=r"has no Python 3\.8, only 3\.9, 3\.11, 2\.7"):
        opened(tmp_path, python_version="3.8")
    with pytest.raises(CannotCheck, match=r"reads 3\.6 and later"):
        opened(tmp_path / "bin/python2.7")


def test_a_venv_whose_interpreter_is_gone(opened, tmp_path):
    write_files(tmp_path, {"pyvenv.cfg": "home = /absent/bin\nversion_info = 3.9.4.final.0\n"})
    write_files(tmp_path / "lib/python3.9/site-packages", metadata("app 1"))
    environment = opened(tmp_path)
    assert (environment.python.full_version, environment.python.stdlib) == ("3.9.4", None)
    assert not environment.has_system_libraries
    assert "interpreter is not here" in environment.notices[0]


@pytest.mark.parametrize(
    ("files", "options", "suffix"),
    [
        ({"app-1.dist-info/WHEEL": "Tag: cp39-cp39-musllinux_1_2_aarch64"}, {}, ".cpython-39-aarch64-linux-musl.so"),
        ({"app-1.dist-info/WHEEL": "Tag: cp313-cp313t-linux_x86_64"}, {}, ".cpython-313t-x86_64-linux-gnu.so"),
        ({"app-1.dist-info/WHEEL": "Tag: cp310-cp310-win_amd64"}, {}, ".cp310-win_amd64.pyd"),
        ({"app-1.dist-info/WHEEL": "Tag: cp39-cp39-linux_ppc64le"}, {}, ".cpython-39-powerpc64le-linux-gnu.so"),
        ({"app/__pycache__/x.cpython-38.pyc": ""}, {}, ".cpython-38-"),
        ({"app/__pycache__/x.cpython-38.pyc": ""}, {"python_version": "3.7"}, ".cpython-37m-"),
    ],
)
def test_a_bare_folder_tells_its_python(opened, tmp_path, files, options, suffix):
    write_files(tmp_path, {**metadata("app 1"), **files})
    environment = opened(tmp_path, **options)
    assert environment.kind == "site-packages"
    assert environment.python.extension_suffixes[0].startswith(suffix)


def test_a_bare_folder_that_does_not_gets_a_notice(opened, tmp_path):
    write_files(tmp_path, metadata("app 1"))
    assert "Choose with --python-version" in opened(tmp_path).notices[0]


def test_the_active_environment(opened, tmp_path, monkeypatch):
    venvs = {name: make_environment(tmp_path, {}, name=name) for name in ("PATH", "CONDA_PREFIX", "VIRTUAL_ENV")}
    for name, venv in venvs.items():
        monkeypatch.setenv(name, str(venv / "bin" if name == "PATH" else venv))
        environment = opened()
        assert environment.prefix == str(venv)
        assert name in environment.notices[0]
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "deleted"))
    with pytest.raises(CannotCheck, match="VIRTUAL_ENV"):
        opened()


def test_a_pyenv_shim_leads_to_its_version(opened, tmp_path, monkeypatch):
    for version in ("3.9", "3.11"):
        make_prefix(tmp_path / f"pyenv/versions/{version}.9", version)
    write_files(tmp_path, {"pyenv/shims/python3": "#!/bin/sh", "pyenv/version": "3.9.9\n"})
    monkeypatch.setenv("PATH", str(tmp_path / "pyenv/shims"))
    monkeypatch.chdir(tmp_path)
    assert opened().python.version == (3, 9)
    write_files(tmp_path, {".python-version": "# ours\n3.11\n"})
    assert opened().python.version == (3, 11)


def test_an_environment_that_holds_only_depcheck_is_never_the_active_one(opened, tmp_path, monkeypatch):
    tool = {"depcheck-scan 1": {}, "rich 1": {}, "pip 1": {}}
    own = make_environment(tmp_path, tool, requires={"depcheck-scan": ["rich"]}, name="own")
    project = make_environment(tmp_path, {}, name="project")
    monkeypatch.setattr(sys, "prefix", str(own))
    monkeypatch.setenv("VIRTUAL_ENV", str(own))
    monkeypatch.setenv("PATH", f"{own}/bin:{project}/bin")
    assert opened().prefix == str(project)
    monkeypatch.setenv("PATH", f"{own}/bin")
    with pytest.raises(CannotCheck, match="other than depcheck's own"):
        opened()
    write_files(site_packages(own), metadata("flask 3"))
    assert opened().prefix == str(own)


@pytest.mark.parametrize(
    ("target", "message"),
    [
        ("absent", "absent does not exist$"),
        ("empty", "empty holds no Python environment$"),
        ("project", r"did you mean project/\.venv\?"),
        ("project/requirements.txt", "give it with -r"),
        ("project/setup.py", "no Python environment, interpreter or image archive"),
        ("dead", "link to something that does not exist"),
        ("loop", "cannot read loop"),
        ("fifo", "it is empty"),
        ("nul\0", "cannot read"),
        ("", "empty string"),
        ("vendor/engine:v1", r"docker save vendor/engine:v1 \| depcheck scan -.*skopeo copy docker://vendor/engine:v1"),
    ],
)
def test_a_target_that_holds_nothing(opened, tmp_path, monkeypatch, target, message):
    monkeypatch.chdir(tmp_path)
    make_environment(tmp_path / "project", {}, name=".venv")
    write_files(tmp_path / "project", {"requirements.txt": "flask\n", "setup.py": "#", **metadata("app 1", "egg-info")})
    os.mkdir("empty")
    os.symlink("absent", "dead")
    os.symlink("loop", "loop")
    os.mkfifo("fifo")
    with pytest.raises(CannotCheck, match=message):
        opened(target)


def test_link_loops_fifos_and_undecodable_names_in_a_site_folder(opened, tmp_path):
    venv = make_environment(tmp_path, {"app 1": {"app.py": ""}})
    site = site_packages(venv)
    (site / "loop.dist-info").symlink_to("loop.dist-info")
    (site / "self").symlink_to(".")
    os.mkfifo(site / "pipe.pth")
    write_files(site, {"a.pth": b"self\nself/self\nloop.dist-info\n\xff\0\n", "\udcff-1.dist-info/METADATA": b"\xff"})
    environment = opened(venv)
    assert environment.search_path[-1] == str(site)
    assert sorted(environment.installed) == ["app", "\udcff"]
