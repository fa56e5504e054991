"""Native faults and known issues on the real vLLM stack. Run with `pytest -m stacks`."""

import pytest

from benchmarks.environments import STACK_PYTHON, environment, run_code, stack_pins
from depcheck import pipeline
from depcheck.request import Request

pytestmark = pytest.mark.stacks


def vllm_with(*changes):
    changed = {pin.partition("==")[0] for pin in changes}
    pins = [pin for pin in stack_pins("vllm-0.25.0") if pin.partition("==")[0] not in changed]
    venv = environment(STACK_PYTHON, [*pins, *changes])
    return venv, pipeline.scan(Request(target=str(venv)))


def about(findings, *names):
    return [one for one in findings if {side.name for side in (one.importer, one.provider) if side} & set(names)]


@pytest.mark.parametrize(("version", "lazy_symbols"), [("0.1.12", []), ("0.1.13.post3", ["Stringify"])])
def test_a_newer_tvm_ffi_breaks_tilelang(version, lazy_symbols):
    venv, report = vllm_with(f"apache-tvm-ffi=={version}")
    (error,) = about(report.errors, "tilelang")
    assert (error.rule, error.provider.name) == ("known-issue", "apache-tvm-ffi")
    assert error.raises in run_code(venv, "import tilelang").stderr
    unbound = [one.message for one in report.warnings if one.rule == "missing-native-symbol"]
    assert [name for name in ["Stringify"] if any(name in message for message in unbound)] == lazy_symbols


def test_a_violated_range_that_works_is_a_warning():
    venv, report = vllm_with("xgrammar==0.2.6")
    assert about(report.errors, "xgrammar", "apache-tvm-ffi") == []
    assert "xgrammar requires apache-tvm-ffi>=0.1.10" in [warning.declared for warning in report.warnings]
    assert run_code(venv, "import xgrammar, tilelang").returncode == 0
