import re
from pathlib import Path

import pytest
from support.miniature import make_environment

from depcheck import pipeline
from depcheck.errors import CannotCheck
from depcheck.request import Request
from depcheck.settings.known_issues import load_known_issues

PROFILED = (
    "vllm serve GLM-5.1-w8a8 --quantization ascend --enable-expert-parallel --trust-remote-code "
    """--no-enable-prefix-caching --additional-config '{"dump_config_path": "config.json"}' """
    """--compilation-config '{"cudagraph_mode":"FULL_DECODE_ONLY"}'"""
)
HUNG = (
    "vllm serve Qwen3.5-4B --dtype float16 --mamba-ssm-cache-dtype float16 "
    """--speculative-config '{"method": "qwen3_5_mtp","num_speculative_tokens":1}' """
    """--compilation-config '{"cudagraph_mode": "FULL_DECODE_ONLY"}' """
    """--additional-config '{"ascend_compilation_config": {"enable_npugraph_ex": false}}' --enforce-eager"""
)
PROFILER_STACK = "vllm=0.20.2+empty vllm-ascend=0.20.2rc1 mindstudio-probe=26.1.0"
NO_NPUGRAPH = '"config.json", "ascend_compilation_config": {"enable_npugraph_ex": false}'

# For each shipped rule: its level, what makes it fire, and near misses. A set is pins, and then a command after " $ ".
SHIPPED = {
    "tilelang-tvm-ffi-type-dict": (
        "error",
        ["tilelang=0.1.9 apache-tvm-ffi=0.1.12", "tilelang=0.1.9+maca apache-tvm-ffi=0.1.13.post3"],
        ["tilelang=0.1.9 apache-tvm-ffi=0.1.11", "apache-tvm-ffi=0.1.12"],
    ),
    "tilelang-tvm-ffi-abort": (
        "error",
        ["tilelang=0.1.11 apache-tvm-ffi=0.1.12"],
        ["tilelang=0.1.13 apache-tvm-ffi=0.1.12"],
    ),
    "transformers-kernels-revision": (
        "error",
        ["transformers=5.6.0 kernels=0.15.1"],
        ["transformers=5.6.0 kernels=0.14.1", "transformers=5.13.0 kernels=0.15.1"],
    ),
    "transformers-newer-kernels-revision": (
        "error",
        ["transformers=5.6.0 kernels=0.19.3 huggingface-hub=1.33.0"],
        ["transformers=5.6.0 kernels=0.19.3 huggingface-hub=1.15.0"],
    ),
    "instrumentator-fastapi-included-router": (
        "error",
        ["prometheus-fastapi-instrumentator=7.1.0 fastapi=0.137.0"],
        ["prometheus-fastapi-instrumentator=8.0.1 fastapi=0.137.0"],
    ),
    "vllm-transformers-aimv2": ("error", ["vllm=0.9.2 transformers=4.54.0"], ["vllm=0.9.2 transformers=4.53.3"]),
    "aiobotocore-botocore-ruleset": (
        "warning",
        ["aiobotocore=2.4.0 botocore=1.28.0"],
        ["aiobotocore=2.4.0 botocore=1.27.59"],
    ),
    "deepgram-websockets-extra-headers": (
        "warning",
        ["deepgram-sdk=3.7.6 websockets=14.0"],
        ["deepgram-sdk=3.7.6 websockets=13.1"],
    ),
    "docker-urllib3-chunked": ("warning", ["docker=6.0.1 urllib3=2.0.2"], ["docker=6.0.1 urllib3=1.26.15"]),
    "flagembedding-transformers-prepare-for-model": (
        "warning",
        ["flagembedding=1.4.0 transformers=5.6.0"],
        ["flagembedding=1.4.0 transformers=4.57.6"],
    ),
    "otel-qdrant-removed-methods": (
        "warning",
        ["opentelemetry-instrumentation-qdrant=0.48.1 qdrant-client=1.16.1"],
        ["opentelemetry-instrumentation-qdrant=0.48.1 qdrant-client=1.15.1"],
    ),
    "vcrpy-urllib3-version-string": ("warning", ["vcrpy=6.0.2 urllib3=2.3.0"], ["vcrpy=6.0.2 urllib3=2.2.3"]),
    "vllm-ascend-profiler-graph-compilation": (
        "warning",
        [f"{PROFILER_STACK} $ {PROFILED}"],
        [
            PROFILER_STACK,
            f"{PROFILER_STACK} $ {PROFILED} --enforce-eager",
            f"{PROFILER_STACK} $ {PROFILED.replace('FULL_DECODE_ONLY', 'NONE')}",
            f"{PROFILER_STACK} $ " + PROFILED.replace('"config.json"', NO_NPUGRAPH),
            f"{PROFILER_STACK.replace('26.1.0', '26.2.0')} $ {PROFILED}",
        ],
    ),
    "vllm-ascend-300i-pro-hang": (
        "note",
        [f"vllm=0.23.0+empty vllm-ascend=0.23.0 $ {HUNG}"],
        [f"vllm=0.23.0+empty vllm-ascend=0.23.0 $ {PROFILED}"],
    ),
    "vllm-enforce-eager-cancels-graphs": (
        "note",
        [f"vllm=0.23.0 $ {HUNG}"],
        [f"vllm=0.23.0 $ {PROFILED}", "vllm=0.23.0 $ vllm serve m --enforce-eager"],
    ),
}
MODULES = {
    "vllm": ["entrypoints/cli/main.py", "transformers_utils/configs/ovis.py"],
    "transformers": ["integrations/hub_kernels.py"],
}

OWN_RULE = """
schema = 1
level = "error"
fails = "App"
because-of = "lib"
summary = "requests hang"
symptom = "TimeoutError"
cure = "Hold lib at 1.9."
established = "reported"
evidence = "Seen in staging."

[versions]
app = ""
lib = ">=2"
"""


def fired(folder, setting, **options):
    pins, _, command = setting.partition(" $ ")
    distributions = {}
    for name, version in (pin.split("=") for pin in pins.split()):
        files = ["__init__.py", *MODULES.get(name, ())]
        distributions[f"{name} {version}"] = {f"{name.replace('-', '_')}/{file}": "def main(): pass" for file in files}
    scripts = {"vllm": {"console_scripts": {"vllm": "vllm.entrypoints.cli.main:main"}}}
    venv = make_environment(folder, distributions, entry_points=scripts)
    report = pipeline.scan(Request(target=str(venv), launch=command or None, jobs=1, **options))
    return {finding.symbol: finding for finding in report.findings if finding.rule == "known-issue"}


def test_every_shipped_rule_is_tested_and_in_the_manual():
    page = (Path(__file__).parents[2] / "docs/known-issues.md").read_text(encoding="utf-8")
    assert (
        set(load_known_issues()) == set(SHIPPED) == set(re.findall(r"^\| `(\w+(?:-\w+){2,})` \|", page, re.MULTILINE))
    )


@pytest.mark.parametrize(("name", "setting"), [(name, one) for name, (_, hits, _) in SHIPPED.items() for one in hits])
def test_a_shipped_rule_fires(tmp_path, name, setting):
    finding = fired(tmp_path, setting)[name]
    assert finding.severity == SHIPPED[name][0]
    assert str(finding.importer) in finding.message and str(finding.provider) in finding.message


@pytest.mark.parametrize(("name", "setting"), [(name, one) for name, (_, _, near) in SHIPPED.items() for one in near])
def test_a_shipped_rule_does_not_fire(tmp_path, name, setting):
    assert name not in fired(tmp_path, setting)


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "rules").mkdir()
    return tmp_path / "rules"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_teams_own_rule_however_it_is_saved(tmp_path, rules, encoding, newline):
    (rules / "hang.toml").write_text(OWN_RULE, encoding=encoding, newline=newline)
    finding = fired(tmp_path, "app=1 lib=2.0", rules=(str(rules),))["hang"]
    assert (finding.severity, finding.message, finding.raises) == (
        "error",
        "app 1 with lib 2.0: requests hang",
        "TimeoutError",
    )
    assert finding.hints == ("Hold lib at 1.9.", "reported, not reproduced: Seen in staging.")


@pytest.mark.parametrize(("change", "options"), [("", {"packages": ("lib",)}), ('module = "app.unused"\n', {})])
def test_a_rule_about_what_the_roots_do_not_reach_is_a_note(tmp_path, rules, change, options):
    (rules / "hang.toml").write_text(change + OWN_RULE)
    assert fired(tmp_path, "app=1 lib=2.0", rules=(str(rules),), **options)["hang"].severity == "note"


@pytest.mark.parametrize(
    ("condition", "command", "fires"),
    [
        ('variable = "MODE"\none-of = [1]', "MODE=1 vllm serve m", True),
        ('variable = "MODE"\none-of = [1]', "MODE=0 vllm serve m", False),
        ('flag = "--max_num_seqs"\nnone-of = [1]', "vllm serve m", True),
        ('flag = "--max_num_seqs"\nnone-of = [1]', "vllm serve m --max-num-seqs=1", False),
        ('flag = "--max-num-seqs"\nnone-of = [1]', "vllm serve m --max-num-seqs $(nproc)", False),
        ('flag = "--config-x"\nkey = "a.b"\none-of = [true]', "vllm serve m --config-x.a.b=true", True),
        ('architecture = "Own"', "vllm serve {model}", True),
        ('architecture = "Other"', "vllm serve {model}", False),
    ],
)
def test_conditions_on_the_command(tmp_path, rules, condition, command, fires):
    (tmp_path / "config.json").write_text('{"architectures": ["Own"]}')
    (rules / "hang.toml").write_text(f"{OWN_RULE}\n[[launch]]\n{condition}")
    setting = f"vllm=1 app=1 lib=2 $ {command.format(model=tmp_path)}"
    assert ("hang" in fired(tmp_path, setting, rules=(str(rules),))) == fires


def test_a_namesake_replaces_a_shipped_rule(rules):
    (rules / "tilelang-tvm-ffi-abort.toml").write_text(OWN_RULE)
    assert load_known_issues([str(rules)])["tilelang-tvm-ffi-abort"].summary == "requests hang"


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("schema = 1", "", "`schema`"),
        ("schema = 1", "schema = 2", "cannot read 2"),
        ('"error"', '"fatal"', "key `level`"),
        ("cure =", "remedy =", "unknown key `remedy`"),
        ('symptom = "TimeoutError"', "", "missing key `symptom`"),
        ('">=2"', '"2.0"', "key `versions.lib`"),
        ('">=2"', "2", "key `versions"),
        ('"lib"', '"other"', "key `because-of`"),
        ('">=2"', '">=2"\n[[launch]]\nkey = "a"', "key `launch[0]`"),
        ('">=2"', '">=2"\n[[launch]]\nflag = "dtype"', "key `launch[0].flag`"),
        ('"requests hang"', '"requests hang', "line 6"),
    ],
)
def test_a_bad_rule_is_refused_by_file_and_key(rules, old, new, said):
    (rules / "bad.toml").write_text(OWN_RULE.replace(old, new))
    with pytest.raises(CannotCheck, match=rf"bad\.toml: .*{re.escape(said)}"):
        load_known_issues([str(rules)])


def test_a_folder_without_rules_is_refused(rules):
    for folder, said in ((rules, "holds no .toml file"), (rules / "absent", "No such file")):
        with pytest.raises(CannotCheck, match=said):
            load_known_issues([str(folder)])
