"""`--confirm` loads binaries with the real loader, and looks for a known issue's symptom."""

from dataclasses import replace

import pytest
from native.builder import SUFFIX, calling, defining, extension, library, needs_compiler, runpath, scan
from support.miniature import make_environment, site_packages, write_files

from depcheck import pipeline
from depcheck.confirm import confirm
from depcheck.request import Request

IMPORTS = "from app import _ext"
EXTENSION = f"app/_ext{SUFFIX}"


def core(*functions):
    return library(defining(*functions), soname="libcore.so.1")


def user_of(*functions, flags=("-Wl,-z,now",)):
    return extension("_ext", calling(*functions), needs=(core(*functions),), flags=(*runpath("$ORIGIN/../lib"), *flags))


def broken(folder, rule, init=IMPORTS):
    files, libraries = {
        "missing-library": lambda: ({EXTENSION: user_of("old")}, {"lib/__init__.py": ""}),
        "missing-native-symbol": lambda: ({EXTENSION: user_of("old", "older")}, {"lib/libcore.so.1": core("new")}),
        "native-abi": lambda: ({"app/_ext.abi3.so": b"\xcf\xfa\xed\xfe" + bytes(99)}, {"lib/__init__.py": ""}),
    }[rule]()
    return scan(folder, {"app 1": {"app/__init__.py": init, **files}, "lib 1": libraries}, requires={"app": ["lib"]})


def verdicts(outcome):
    """On the findings of an earlier scan, so that the files can be changed in between."""
    report = confirm(pipeline.open_target(Request(target=str(outcome.venv))), outcome.report)
    return [one.confirmation for one in replace(outcome, report=report).findings if one.severity != "note"]


@needs_compiler
@pytest.mark.parametrize(
    ("rule", "words"),
    [("missing-library", "libcore.so.1"), ("missing-native-symbol", "undefined symbol"), ("native-abi", "ELF")],
)
def test_a_binary_that_does_not_load_is_confirmed(tmp_path, rule, words):
    outcome = broken(tmp_path, rule)
    assert {finding.rule for finding in outcome.findings} == {rule}
    assert {(said.verdict, words in said.detail) for said in verdicts(outcome)} == {("confirmed", True)}


@needs_compiler
def test_a_module_under_another_tag_is_confirmed(tmp_path):
    files = {"app/__init__.py": IMPORTS, "app/_ext.cpython-36m-x86_64-linux-gnu.so": extension("_ext")}
    assert [said.verdict for said in verdicts(scan(tmp_path, {"app 1": files}))] == ["confirmed"]


@needs_compiler
def test_a_symbol_that_the_import_left_unbound_is_not_refuted(tmp_path):
    init = f"import os, sys; sys.setdlopenflags(os.RTLD_LAZY)\n{IMPORTS}"
    files = {"app/__init__.py": init, EXTENSION: user_of("old", flags=())}
    outcome = scan(tmp_path, {"app 1": files, "lib 1": {"lib/libcore.so.1": core("new")}}, requires={"app": ["lib"]})
    assert (outcome.run(), [said.verdict for said in verdicts(outcome)]) == ("", ["untestable"])


@needs_compiler
@pytest.mark.parametrize("rule", ["missing-library", "missing-native-symbol", "native-abi"])
def test_a_binary_that_loads_is_refuted(tmp_path, rule):
    outcome = broken(tmp_path, rule)
    write_files(
        site_packages(outcome.venv), {"lib/libcore.so.1": core("old", "older"), "app/_ext.abi3.so": extension("_ext")}
    )
    assert {(said.verdict, said.detail) for said in verdicts(outcome)} == {("refuted", "it loads")}


@needs_compiler
def test_a_binary_that_fails_for_another_reason_is_untestable(tmp_path):
    outcome = broken(tmp_path, "missing-native-symbol")
    (site_packages(outcome.venv) / "lib/libcore.so.1").unlink()
    assert {(said.verdict, "libcore.so.1" in said.detail) for said in verdicts(outcome)} == {("untestable", True)}


@needs_compiler
def test_another_absent_module_does_not_confirm_a_wrong_abi(tmp_path):
    outcome = broken(tmp_path, "native-abi")
    write_files(site_packages(outcome.venv), {"app/__init__.py": "import driver"})
    assert [said.verdict for said in verdicts(outcome)] == ["untestable"]


TYPE_DICT = "raise AttributeError(\"attribute '__dict__' of 'type' objects is not writable\")"


@pytest.mark.parametrize(
    ("source", "verdict", "words"),
    [
        (TYPE_DICT, "confirmed", "importing tilelang fails with AttributeError"),
        (f"try:\n    {TYPE_DICT}\nexcept Exception:\n    raise OSError('no TVM')", "confirmed", "importing tilelang"),
        ("raise RuntimeError('no GPU')", "untestable", "no GPU"),
        ("raise KeyError('type')", "untestable", "KeyError"),
        ("raise RuntimeError('tilelang')", "untestable", "RuntimeError"),
        ("", "untestable", "does not show it"),
    ],
)
def test_a_known_issue_is_confirmed_only_by_its_symptom(tmp_path, source, verdict, words):
    said = known_issue(tmp_path, "0.1.9", source)
    assert (said.verdict, words in said.detail) == (verdict, True)


@pytest.mark.parametrize(("name", "verdict"), [("SIGABRT", "confirmed"), ("SIGKILL", "untestable")])
def test_a_symptom_may_be_a_signal(tmp_path, name, verdict):
    no_core = "resource.setrlimit(resource.RLIMIT_CORE, (0, 0))"
    source = f"import os, resource, signal; {no_core}; os.kill(os.getpid(), signal.{name})"
    assert known_issue(tmp_path, "0.1.11", source).verdict == verdict


def known_issue(folder, version, source):
    distributions = {f"tilelang {version}": {"tilelang/__init__.py": source}, "apache-tvm-ffi 0.1.12": {"ffi.py": ""}}
    report = pipeline.scan(Request(target=str(make_environment(folder, distributions)), confirm=True))
    (finding,) = (finding for finding in report.findings if finding.rule == "known-issue")
    return finding.confirmation
