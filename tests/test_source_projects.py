"""`--source`: the user's own code as a root."""

import pytest
from support.miniature import make_environment, write_files

from depcheck.errors import CannotCheck
from depcheck.pipeline import scan
from depcheck.request import Request

INSTALLED = {"lib 1.0": {"lib.py": "kept = 1"}, "utils 1.0": {"utils.py": ""}}


def reported(tmp_path, files):
    write_files(tmp_path / "project", files)
    request = Request(target=str(make_environment(tmp_path, INSTALLED)), sources=(str(tmp_path / "project"),), jobs=1)
    return {(found.severity, found.file, found.line) for found in scan(request).findings if found.severity != "note"}


@pytest.mark.parametrize("path", ["run.py", "shop/views.py", "src/shop/views.py", "my-tools/run.py", "caf\udce9.py"])
def test_paths_are_relative_to_the_project(tmp_path, path):
    assert reported(tmp_path, {path: "from lib import kept\nfrom lib import gone"}) == {("error", path, 2)}


def test_the_main_block_of_a_script_runs(tmp_path):
    script = """\
        import lib
        def _main():
            lib.lost()
        if __name__ == "__main__":
            from lib import gone
            _main()
        """
    assert reported(tmp_path, {"run.py": script}) == {("error", "run.py", 3), ("error", "run.py", 5)}


def test_a_scripts_neighbour_comes_before_an_installed_module(tmp_path):
    assert reported(tmp_path, {"scripts/a.py": "from utils import mine", "scripts/utils.py": "mine = 1"}) == set()


def test_only_the_product_must_have_its_imports_installed(tmp_path):
    files = dict.fromkeys(["shop/api.py", "docs/conf.py", "noxfile.py", "tests/test_api.py"], "import absent")
    assert reported(tmp_path, files) == {("error", "shop/api.py", 1)}


def test_an_environment_inside_the_project_is_not_its_code(tmp_path):
    assert reported(tmp_path, {"a.py": "", "env/pyvenv.cfg": "", "env/bad.py": "from lib import gone"}) == set()


def test_a_folder_with_no_code_is_refused(tmp_path):
    with pytest.raises(CannotCheck, match="holds no Python files"):
        reported(tmp_path, {"notes.txt": ""})


def test_relative_imports_in_a_folder_whose_name_is_not_utf_8(tmp_path):
    files = {"caf\udce9/__init__.py": "from .b import x\nfrom lib import gone", "caf\udce9/b.py": "x = 1"}
    assert reported(tmp_path, files) == {("error", "caf\udce9/__init__.py", 2)}
