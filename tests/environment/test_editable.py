import pytest
from support.miniature import make_environment, site_packages, write_files

EDITABLE = {"app-1.dist-info/direct_url.json": '{"url": "file:///project", "dir_info": {"editable": true}}'}


def owner(environment, path):
    return [one.name for one in environment.owners(str(path))]


def test_a_path_line_to_a_src_folder(opened, tmp_path):
    source = tmp_path / "project/src"
    write_files(source, {"other_name/__init__.py": "", "app.egg-info/PKG-INFO": "Name: app\nVersion: 1\n"})
    environment = opened(make_environment(tmp_path, {"app 1": {**EDITABLE, "_app.pth": str(source)}}))
    assert owner(environment, source / "other_name/__init__.py") == ["app"]
    assert len(environment.distributions) == 1


def test_a_path_line_to_the_project_owns_no_tests(opened, tmp_path):
    project = tmp_path / "project"
    write_files(project, dict.fromkeys(["app/__init__.py", "tests/__init__.py", "setup.py"], ""))
    environment = opened(make_environment(tmp_path, {"app 1": {**EDITABLE, "app.pth": str(project)}}))
    assert environment.distribution("app").owned_paths == (str(project / "app"),)


@pytest.mark.parametrize(
    ("hook", "text"),
    [
        ("__editable___app_1_finder", "MAPPING: dict[str, str] = {'app': 'P/app', 'single': 'P/single'}"),
        ("__editable___app_1_finder", "MAPPING = {'app': 'P/app', 'single': 'P/single.py'}"),
        ("_editable_impl_app", "F.map_module('app', 'P/app/__init__.py')\nF.map_module('single', 'P/single.py')"),
        ("_app_editable", "install({'app': 'P/app/__init__.py'}, {'single': '../../../../project/single.py'}, None)"),
    ],
)
def test_a_finder(opened, tmp_path, hook, text):
    project = tmp_path / "project"
    write_files(project, dict.fromkeys(["app/__init__.py", "single.py", "setup.py"], ""))
    files = {**EDITABLE, "app.pth": f"import {hook}; {hook}.install()", f"{hook}.py": text.replace("P/", f"{project}/")}
    environment = opened(make_environment(tmp_path, {"app 1": files}))
    assert environment.mapped_modules == {"app": f"{project}/app", "single": f"{project}/single"}
    assert owner(environment, project / "app/__init__.py") == owner(environment, project / "single.py") == ["app"]
    assert owner(environment, project / "setup.py") == []
    assert environment.unchecked == ()


@pytest.mark.parametrize("text", ["install('app', {'app'}, '/build', ['ninja'])", "not python ("])
def test_a_finder_that_is_not_understood_is_unchecked(opened, tmp_path, text):
    files = {**EDITABLE, "app.pth": "import _app_editable_loader", "_app_editable_loader.py": text}
    environment = opened(make_environment(tmp_path, {"app 1": files}))
    assert environment.distribution("app").unreadable
    assert [one.subject for one in environment.unchecked] == ["app 1"]


def test_source_that_is_gone_is_unchecked(opened, tmp_path):
    venv = make_environment(tmp_path, {"app 1": {**EDITABLE, "app.pth": f"{tmp_path}/gone"}})
    write_files(site_packages(venv), {"old.egg-link": f"{tmp_path}/gone\n."})
    assert [one.reason for one in opened(venv).unchecked] == [
        f"it is an editable install of {tmp_path}/gone, which does not exist"
    ] * 2


def test_setup_py_develop(opened, tmp_path):
    project = tmp_path / "project"
    metadata = {"old.egg-info/PKG-INFO": "Name: old\nVersion: 3\n", "old.egg-info/top_level.txt": "code\n"}
    write_files(project, {**metadata, "code/__init__.py": "", "setup.py": ""})
    venv = make_environment(tmp_path, {})
    write_files(site_packages(venv), {"old.egg-link": f"{project}\n.", "easy-install.pth": f"{project}\n"})
    environment = opened(venv)
    assert owner(environment, project / "code/__init__.py") == ["old"]
    assert environment.distribution("old").editable
    assert environment.unchecked == ()
