"""What cannot start never passes. CPython is the judge."""

import compileall
import os
import shutil
import sys
from py_compile import PycInvalidationMode

import pytest
from support.command import COMMAND, bound_by_file_modes, child, depcheck
from support.miniature import install, make_environment, run_python, site_packages, write_files

from depcheck.facts import workers
from depcheck.facts.compiling import refusal

FILLER = "".join(f"def f{number}(a):\n    return a + {number}\n\n\n" for number in range(200))
DAMAGE = {
    "merge markers": b"<<<<<<< HEAD\nx = 1\n=======\nx = 2\n>>>>>>> vendor\n",
    "merge markers in a function": f"{FILLER}def g():\n<<<<<<< a\n    x = 1\n=======\n    x = 2\n>>>>>>> b\n".encode(),
    "NUL bytes": b"x = 1\n" + b"\0" * 64,
    "an open bracket": b"x = (1,",
    "UTF-16": "x = 1\n".encode("utf-16"),
    "UTF-16 with no mark": "x = 1\n".encode("utf-16-le"),
    "Latin-1": "x = 'é'\n".encode("latin-1"),
    "a wrong coding line": b"# coding: ascii\nx = '\xc3\xa9'\n",
    "a Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a2146\nsize 12345\n",
    "cut in its last docstring": f'{FILLER}def g():\n    """Return the'.encode(),
    "a typo in a function": f"def g():\n    x = = 1\n\n{FILLER}".encode(),
    "bad indentation in a function": f"def g():\n    x = 1\n      y = 2\n\n{FILLER}".encode(),
    "return outside a function": b"return 1\n",
    "a repeated parameter": f"def g(a, a):\n    pass\n\n{FILLER}".encode(),
    "a late future import": b"x = 1\nfrom __future__ import annotations\n",
}


def scan(venv, *options):
    return depcheck("scan", venv, "--no-config", "--no-cache", "--format", "json", *options)


def errors(outcome):
    return [(each["rule"], each["file"]) for each in outcome.json["findings"] if each["severity"] == "error"]


def essential(outcome):
    return [each["subject"] for each in outcome.json["unchecked"] if each["essential"]]


def environment(folder, app="import app.part, lib", **files):
    own = {"app/__init__.py": app, "app/part.py": files.get("part", ""), "app/odd.py": files.get("odd", "")}
    return make_environment(
        folder, {"app 1.0": own, "lib 1.0": {"lib.py": files.get("lib", "")}}, requires={"app": ["lib"]}
    )


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize(("where", "file"), [("part", "app/part.py"), ("lib", "lib.py")])
def test_a_file_on_the_start_up_path_that_does_not_compile(tmp_path, damage, where, file):
    venv = environment(tmp_path, **{where: DAMAGE[damage]})
    assert run_python(venv, "import app").returncode
    outcome = scan(venv)
    assert (outcome.code, errors(outcome), essential(outcome)) == (1, [("syntax-error", file)], [])


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_odd_file_that_nothing_loads_passes(tmp_path, damage):
    venv = environment(tmp_path, odd=DAMAGE[damage])
    assert not run_python(venv, "import app").returncode
    assert scan(venv).code == 0


def test_a_file_that_was_damaged_in_place_is_compiled_though_start_up_does_not_load_it(tmp_path):
    venv = environment(tmp_path, app="def later():\n    import app.part", part=FILLER)
    write_files(site_packages(venv), {"app/part.py": DAMAGE["a typo in a function"]})
    assert run_python(venv, "import app; app.later()").returncode
    (finding,) = (each for each in scan(venv).json["findings"] if each["rule"] == "syntax-error")
    assert (finding["severity"], finding["file"], finding["line"]) == ("error", "app/part.py", 2)


def test_a_handler_that_catches_the_damage(tmp_path):
    venv = environment(tmp_path, app="try:\n    import app.part\nexcept Exception:\n    pass", part=b"x = (1,")
    assert not run_python(venv, "import app").returncode
    assert scan(venv).code == 0


@pytest.mark.skipif(sys.version_info >= (3, 15), reason="Python 3.15 decodes comments too")
@pytest.mark.parametrize("source", [b"# caf\xe9\nkept = 1\n", b"\xef\xbb\xbf# coding: utf-8 \xe9\nkept = 1\n"])
def test_a_stray_byte_in_a_comment_hides_nothing(tmp_path, source):
    venv = environment(tmp_path, app="from lib import kept\nfrom lib import gone", lib=source)
    assert "cannot import name 'gone'" in run_python(venv, "import app").stderr
    assert errors(scan(venv)) == [("missing-name", "app/__init__.py")]


def test_a_codec_that_only_the_target_may_have_is_no_error_and_no_pass(tmp_path):
    outcome = scan(environment(tmp_path, part="# coding: future_fstrings\nx = 1\n"))
    assert (outcome.code, errors(outcome), essential(outcome)) == (2, [], ["app/part.py"])


@pytest.mark.parametrize("source", ["from app.part import New", "import app.gone", "from app import part\npart.New"])
def test_a_root_that_disagrees_with_itself_as_it_starts(tmp_path, source):
    venv = environment(tmp_path, app=source)
    assert run_python(venv, "import app").returncode
    assert [file for _, file in errors(scan(venv))] == ["app/__init__.py"]


@pytest.mark.parametrize("call", ["run(old=1)", "result = run(1)", "run (old=1)"])
def test_a_root_that_calls_its_own_function_wrongly_as_it_starts(tmp_path, call):
    source = f"from app.part import run\n{call}\ndef later():\n    run(old=2)"
    venv = environment(tmp_path, app=source, part="def run(): ...")
    assert "TypeError" in run_python(venv, "import app").stderr
    assert [(each["severity"], each["line"]) for each in scan(venv).json["findings"]] == [("error", 2)]


@pytest.mark.parametrize("line", ["import app.part", "from app.odd import New"])
@pytest.mark.parametrize(
    ("function", "call", "code"),
    [("main", "", 1), ("init", "init()", 1), ("init", "init (  # now\n)", 1), ("rare", "", 0)],
)
def test_a_roots_own_fault_in_a_function_that_runs_as_it_starts(tmp_path, line, function, call, code):
    source = f"def {function}():\n    {line}\n{call}\n" + "def main(): ..." * (function != "main")
    files = {"app/__init__.py": source, "app/part.py": "x = (1,", "app/odd.py": ""}
    venv = make_environment(
        tmp_path, {"app 1.0": files}, entry_points={"app": {"console_scripts": {"app": "app:main"}}}
    )
    assert run_python(venv, "import app; app.main()").returncode == code
    assert scan(venv).code == code


def test_a_roots_own_fault_under_an_undecided_condition_is_only_a_note(tmp_path):
    venv = environment(tmp_path, app="import random\nif random.random() > 2:\n    from app.part import New")
    assert not run_python(venv, "import app").returncode
    assert [finding["severity"] for finding in scan(venv).json["findings"]] == ["note"]


def dangle(folder):
    for file in folder.glob("*.py"):
        file.unlink()
        file.symlink_to("/no/such/cache")


@pytest.mark.parametrize("lose", [shutil.rmtree, dangle])
@pytest.mark.parametrize("options", [(), ("--package", "app")])
def test_a_root_whose_files_are_gone(tmp_path, lose, options):
    venv = environment(tmp_path)
    lose(site_packages(venv) / "app")
    assert run_python(venv, "import app.part").returncode
    outcome = scan(venv, *options)
    assert (outcome.code, errors(outcome)) == (1, [("missing-file", "app/__init__.py")])


def test_a_root_that_is_one_lost_file(tmp_path):
    venv = make_environment(tmp_path, {"app 1.0": {"app.py": ""}, "other 1.0": {"other.py": ""}})
    (site_packages(venv) / "app.py").unlink()
    assert errors(scan(venv)) == [("missing-file", "app.py")]


def test_a_root_that_has_lost_only_its_first_file(tmp_path):
    venv = environment(tmp_path)
    (site_packages(venv) / "app/__init__.py").unlink()
    outcome = scan(venv)
    assert (outcome.code, essential(outcome)) == (2, ["app/__init__.py"])


def test_a_shared_namespace_may_lose_its_first_file(tmp_path):
    files = {"backports/__init__.py": "import pkgutil", "backports/thing.py": ""}
    venv = make_environment(tmp_path, {"backports.thing 1.0": files})
    (site_packages(venv) / "backports/__init__.py").unlink()
    assert not run_python(venv, "import backports.thing").returncode
    assert scan(venv).code == 0


def test_an_editable_root_whose_project_is_gone(tmp_path):
    venv = environment(tmp_path)
    info = install(venv, "mine 1.0", {"mine.pth": str(tmp_path / "gone")})
    (info / "direct_url.json").write_text('{"dir_info": {"editable": true}}')
    outcome = scan(venv)
    assert (outcome.code, essential(outcome)) == (2, ["mine 1.0"])


@pytest.mark.parametrize("installed", [{}, {"pip 25.0": {"pip/__init__.py": ""}}, {"meta 1.0": {}}])
def test_an_environment_with_nothing_to_check(tmp_path, installed):
    venv = make_environment(tmp_path, installed)
    outcome = scan(venv)
    assert (outcome.code, essential(outcome), outcome.json["summary"]["passed"]) == (2, [str(venv)], False)
    assert scan(venv, "--fail-on-unchecked", "never").code == 0


def test_stripped_metadata(tmp_path):
    venv = environment(tmp_path, app="from lib import gone")
    for info in site_packages(venv).glob("*.dist-info"):
        shutil.rmtree(info)
    assert scan(venv).code == 2
    assert scan(venv, "--entry", "app").code == 1


@pytest.mark.parametrize("is_recorded", [False, True])
def test_a_root_that_is_only_bytecode(tmp_path, is_recorded):
    venv = environment(tmp_path, app="from lib import gone")
    folder, record = site_packages(venv) / "app", site_packages(venv) / "app-1.0.dist-info/RECORD"
    compileall.compile_dir(folder, legacy=True, quiet=2)
    for file in folder.glob("*.py"):
        file.unlink()
    if is_recorded:
        record.write_text(record.read_text().replace(".py,", ".pyc,"))
    assert "cannot import name 'gone'" in run_python(venv, "import app").stderr
    outcome = scan(venv)
    assert (outcome.code, essential(outcome)) == (2, ["app/__init__.pyc"])


def test_a_file_that_python_has_compiled_is_not_compiled_again(tmp_path, monkeypatch):
    venv, compiled = environment(tmp_path, part=FILLER), []
    compileall.compile_dir(site_packages(venv), quiet=2, invalidation_mode=PycInvalidationMode.TIMESTAMP)
    monkeypatch.setattr(workers, "refusal", lambda data: compiled.append(data) or refusal(data))
    assert (scan(venv).code, compiled) == (0, [])


@pytest.mark.parametrize("keeps", ["size", "time"])
def test_old_bytecode_does_not_vouch_for_an_edited_file(tmp_path, keeps):
    venv = environment(tmp_path, lib=f"def g():\n    x = 1 + 1\n{FILLER}")
    compileall.compile_dir(site_packages(venv), quiet=2, invalidation_mode=PycInvalidationMode.TIMESTAMP)
    file = site_packages(venv) / "lib.py"
    changed = file.stat().st_mtime + 5 * (keeps == "size")
    file.write_text(file.read_text().replace("1 + 1", "1 + =" if keeps == "size" else "="))
    os.utime(file, (changed, changed))
    assert "SyntaxError" in run_python(venv, "import app").stderr
    assert errors(scan(venv)) == [("syntax-error", "lib.py")]


def test_a_venv_whose_python_has_changed(tmp_path):
    venv = environment(tmp_path)
    write_files(tmp_path, {"newer/bin/python3.99": ""})
    (venv / "bin/python").unlink()
    (venv / "bin/python").symlink_to(tmp_path / "newer/bin/python3.99")
    outcome = scan(venv)
    assert outcome.code == 2
    assert "will not see these packages" in outcome.json["unchecked"][0]["reason"]


def test_a_venv_that_has_lost_its_config(tmp_path):
    venv = environment(tmp_path)
    (venv / "bin/activate").touch()
    (venv / "pyvenv.cfg").unlink()
    assert "No module named 'app'" in run_python(venv, "import app").stderr
    assert scan(venv).code == 2


def test_a_venv_that_was_copied_into_a_root_file_system_without_its_python(tmp_path):
    venv = make_environment(tmp_path / "root/opt", {"app 1.0": {"app.py": ""}})
    os.makedirs(tmp_path / "root/usr/bin")
    assert scan(venv).code == 0
    outcome = scan(tmp_path / "root")
    assert (outcome.code, essential(outcome)) == (2, ["/opt/venv/bin/python"])


@pytest.mark.parametrize(("setting", "code"), [("essential", 0), ("any", 2), ("never", 0)])
def test_what_is_not_essential_fails_only_on_request(tmp_path, setting, code):
    venv = environment(tmp_path, odd="# coding: future_fstrings\n")
    (tmp_path / "depcheck.toml").write_text(f'fail-on-unchecked = "{setting}"')
    assert scan(venv, "--fail-on-unchecked", setting).code == code
    outcome = depcheck("scan", venv, "--config", tmp_path / "depcheck.toml")
    assert outcome.code == code
    verdict = "Could not check" if code else "Passed"
    assert outcome.out.splitlines()[-1] == f"{verdict}: 0 errors, 0 warnings; some files were not checked"


def test_a_finding_outranks_what_was_not_checked(tmp_path):
    venv = environment(tmp_path, app="import app.part\nfrom lib import gone", part="# coding: future_fstrings\n")
    assert (scan(venv).code, scan(venv, "--fail-on", "never").code) == (1, 2)


def test_fix_does_not_pass_what_it_could_not_check(tmp_path):
    outcome = depcheck("fix", make_environment(tmp_path, {}), "--no-config", "--offline")
    assert outcome.code == 2
    assert "this is no pass" in " ".join(outcome.out.split())


@pytest.mark.parametrize(("path", "code"), [("app/part.py", 2), ("lib.py", 2), ("app", 2), ("app/odd.py", 0)])
def test_a_file_that_may_not_be_read(tmp_path, path, code):
    venv = environment(tmp_path)
    powerless = bound_by_file_modes()
    (locked := site_packages(venv) / path).chmod(0)
    try:
        outcome = child(*powerless, *COMMAND, "scan", venv, "--no-config")
    finally:
        locked.chmod(0o755)
    assert outcome.code == code
