"""Compose files and Kubernetes manifests."""

import json
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from support.command import depcheck
from support.engines import VLLM, make_engines, make_model, read, reasons, refused
from support.manual import block

from depcheck.engines.deployments import compose
from depcheck.engines.deployments.documents import read_documents
from depcheck.errors import CannotCheck


def deploy(engines, text, **options):
    Path("deploy.yaml").write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return read(engines, launch_file="deploy.yaml", **options)


def pod(container, kind="Pod", rest=""):
    """The container's first line is line 7."""
    head = (
        f"kind: {kind}\nmetadata: {{name: llm}}\nspec:\n  containers:\n  - name: server\n    image: vllm/vllm-openai\n"
    )
    return head + textwrap.indent(textwrap.dedent(container).strip("\n"), "    ") + "\n" + textwrap.dedent(rest)


def service(body):
    """The body's first line is line 4."""
    return "services:\n  llm:\n    image: vllm/vllm-openai\n" + textwrap.indent(
        textwrap.dedent(body).strip("\n"), "    "
    )


def marked(text):
    return next(at for at, line in enumerate(text.splitlines(), 1) if "--dtype" in line)


CONFIG_MAP = "---\nkind: ConfigMap\nmetadata: {name: settings}\ndata:\n"
SHAPES = {
    "args": pod("args:\n- m\n- --dtype\n- VALUE"),
    "command": pod("command: [vllm, serve]\nargs: [m,\n  --dtype=VALUE]"),
    "literal": pod("command: [sh, -c]\nargs:\n- |\n  set -e\n  exec vllm serve m \\\n    --dtype VALUE"),
    "folded": pod("command: [bash, -lc]\nargs:\n- >-\n  vllm serve m\n  --port 1\n  --dtype VALUE"),
    "reference": pod("env:\n- {name: A, value: VALUE}\n- {name: B, value: $(A)}\nargs: [m, --dtype, $(B)]"),
    "shell-variable": pod('env: [{name: A, value: VALUE}]\ncommand: [sh, -c, "vllm serve m --dtype $A"]'),
    "env-from": pod("envFrom: [{prefix: X_, configMapRef: {name: settings}}]\nargs: [m, --dtype, $(X_A)]")
    + CONFIG_MAP
    + "  A: VALUE",
    "key": pod("env:\n- name: A\n  valueFrom: {configMapKeyRef: {name: settings, key: k}}\nargs: [m, --dtype, $(A)]")
    + CONFIG_MAP
    + "  k: VALUE",
    "mounted-script": pod("command: [bash, /s/start.sh]\nvolumeMounts: [{name: s, mountPath: /s}]")
    + "  volumes: [{name: s, configMap: {name: settings}}]\n"
    + CONFIG_MAP
    + "  start.sh: |\n    #!/bin/bash\n    vllm serve m \\\n      --dtype VALUE\n",
    "mounted-options": pod("args: [m, --config, /o.yaml]\nvolumeMounts: [{name: s, mountPath: /o.yaml, subPath: o}]")
    + "  volumes: [{name: s, configMap: {name: settings}}]\n"
    + CONFIG_MAP
    + "  o: |\n    port: 1\n    dtype: VALUE  # as --dtype\n",
    "cron-job": "kind: List\nitems:\n- kind: CronJob\n  spec: {jobTemplate: {spec: {template: {spec: {containers: [\n"
    "    {name: a, image: x, command: [vllm, serve, m, --dtype, VALUE]}]}}}}}",
    "operator": "kind: Graph\nspec:\n  main: {image: x,\n"
    "    command: [vllm, serve, '{{.Name}}', --port, $(P), --dtype, VALUE]}",
    "json": '{\n\t"kind": "Pod",\n\t"spec": {"containers": [{"command": ["vllm", "serve", "m", "--dtype", "VALUE"]}]}}',
    "compose-string": service("command: m\n  --port 1\n  --dtype VALUE"),
    "compose-entrypoint": service(
        "entrypoint: python -m vllm.entrypoints.openai.api_server\ncommand: [--dtype, VALUE]"
    ),
    "compose-default": service("command: m --dtype ${UNSET_A:-${UNSET_B:-VALUE}}"),
    "compose-shell": service("environment: [A=VALUE]\nentrypoint: sh -c 'vllm serve m --dtype $$A'"),
    "compose-anchor": "x-base: &base\n  command: m --dtype VALUE\n" + service("<<: *base"),
    "compose-extends": service("extends: base") + "\n  base:\n    image: x\n    command: m --dtype VALUE",
}


@pytest.mark.parametrize("text", SHAPES.values(), ids=SHAPES)
def test_a_wrong_value_is_found_at_its_line_and_its_twin_passes(engines, text):
    launch = deploy(engines, text.replace("VALUE", "hlaf"))
    assert [(each.value, each.file, each.line) for each in launch.refusals] == [("hlaf", "deploy.yaml", marked(text))]
    twin = deploy(engines, text.replace("VALUE", "half"))
    assert (twin.refusals, twin.slips, twin.value("--dtype")) == ((), (), "half")
    assert not [each for each in twin.unchecked if each.essential]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_manifest_saved_on_windows_reads_the_same(engines, encoding):
    text = SHAPES["literal"].replace("VALUE", "hlaf")
    Path("windows.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    launch = read(engines, launch_file="windows.yaml")
    assert ([(each.value, each.line) for each in launch.refusals], launch.slips) == ([("hlaf", marked(text))], ())


def test_compose_reads_the_files_beside_it(engines, tmp_path):
    make_model(tmp_path / "stack/models/m", "DodoForCausalLM")
    (tmp_path / "stack/.env").write_text("MODEL_NAME=m # the small one\n")
    (tmp_path / "stack/llm.env").write_text("export TYPE='hlaf'\n")
    body = (
        "env_file: llm.env\nvolumes: ['./models:/w:ro']\nentrypoint: sh -c 'vllm serve /w/$MODEL_NAME --dtype $$TYPE'"
    )
    (tmp_path / "stack/compose.yaml").write_text(service(body))
    launch = read(engines, launch_file="stack/compose.yaml")
    assert [each[:2] for each in refused(launch)] == [
        ("not-a-choice", "--dtype"),
        ("unknown-architecture", "DodoForCausalLM"),
    ]
    (tmp_path / "stack/compose.override.yaml").write_text("")
    assert "compose.override.yaml was not merged" in reasons(read(engines, launch_file="stack/compose.yaml"))


def test_a_host_path_leads_to_the_model(engines, tmp_path):
    make_model(tmp_path / "disk/m")
    text = pod("args: [/w]\nvolumeMounts: [{name: w, mountPath: /w, subPath: m}]")
    assert deploy(engines, f"{text}  volumes: [{{name: w, hostPath: {{path: {tmp_path}/disk}}}}]").models
    assert not deploy(engines, f"{text}  volumes: [{{name: w, persistentVolumeClaim: {{claimName: w}}}}]").models


SEVERAL = """
    services:
      good: {image: vllm/vllm-openai, command: m}
      bad: {image: vllm/vllm-openai, command: m --bogus}
      other: {image: x, command: python -m sglang.launch_server --model m}
      router: {image: vllm/vllm-router, command: --model m --policy random}
      idle: {image: lmsysorg/sglang, command: sleep infinity}
      sidecar: {image: busybox, command: [sh, -c, "if then ("]}
"""


def test_every_engine_command_is_checked_and_shown_unless_one_is_picked(engines):
    assert refused(deploy(engines, SEVERAL)) == [("unknown-flag", "--bogus", None)]
    outcome = depcheck("scan", engines, "--launch-file", "deploy.yaml", "--format", "json")
    assert [each.partition(":")[0] for each in json.loads(outcome.out)["target"]["launches"]] == [
        "good",
        "bad",
        "other",
    ]
    assert not deploy(engines, SEVERAL, service="good").refusals
    with pytest.raises(CannotCheck, match="has no god; it has good, bad"):
        deploy(engines, SEVERAL, service="god")


def test_secrets_stay_unknown_and_unprinted(engines, monkeypatch):
    container = """
        env:
        - {name: A, valueFrom: {secretKeyRef: {name: s, key: k}}}
        - {name: HF_TOKEN, value: plainsecret}
        args: [m, --dtype, $(A), --api-key, $(HF_TOKEN), --kernel, $(HF_TOKEN)]
    """
    text = pod(container) + "---\nkind: Secret\nmetadata: {name: s}\nstringData: {k: storedsecret}"
    assert refused(deploy(engines, text)) == [("not-a-choice", "--kernel", "***")]
    assert "secret" not in depcheck("scan", engines, "--launch-file", "deploy.yaml", "--format", "json").out.replace(
        "test_secrets", ""
    )
    monkeypatch.setenv("API_TOKEN", "plainsecret")
    assert refused(deploy(engines, service("command: m --dtype $API_TOKEN"))) == [("not-a-choice", "--dtype", "***")]


@pytest.mark.parametrize(
    ("text", "slip"),
    [
        (pod("args:\n- m\n- --port\n- 8000"), ("unquoted", 10, "fatal")),
        (pod("args: [m]\nenv: [{name: A, value: true}]"), ("unquoted", 8, "fatal")),
        (service("command: [m, --port, 8000]"), ("unquoted", 4, "fatal")),
        (pod("args: [m, --port, $(PROT)]\nenv: [{name: PORT, value: '1'}]"), ("unset-reference", 7, "unknown")),
        (pod("args: [m, --port, $(PORT)]\nenvFrom: [{secretRef: {name: s}}]"), None),
        (service("command: m\nenvironment: {A: 1}"), None),
    ],
)
def test_slips_of_the_deployment_itself(engines, text, slip):
    assert [(each.kind, each.line, each.harm) for each in deploy(engines, text).slips] == ([slip] if slip else [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kind: Pod\nspec:\n  replicas: {{ .Values.count }}", "Helm template"),
        ("kind: Kustomization\nresources: [a.yaml]", "kubectl kustomize"),
        ("image:\n  tag: latest", "holds no compose service"),
        ("kind: Pod\nspec: [a: 'token123", "not valid YAML: line 2"),
        (pod("args: [m]").replace("    args", "\u00a0   args"), "line 7 has a no-break space"),
        (pod("command: vllm serve m"), "line 7: .* lists of strings"),
        (pod('args:\n- --hf-overrides\n- {"a": 1}'), "line 9: .* lists of strings"),
        (service("command: m 'a"), "line 4: Compose refuses"),
        ("kind: Pod\nspec: &a [*a]", "expands beyond"),
        (pod("env:\n- {name: A, value: ab}\n" + "- {name: A, value: $(A)$(A)}\n" * 40), "expands beyond"),
    ],
    ids=["helm", "kustomize", "values", "broken", "space", "string", "mapping", "quote", "alias", "doubling"],
)
def test_what_cannot_be_read_is_named(engines, text, message):
    with pytest.raises(CannotCheck, match=message) as problem:
        deploy(engines, text)
    assert "token123" not in str(problem.value)


@pytest.fixture(scope="module")
def parallel(tmp_path_factory):
    path, names = (
        "vllm/engine/arg_utils.py",
        "pipeline-parallel-size data-parallel-size nnodes distributed-executor-backend",
    )
    flags = "".join(f'"--{name}", ' for name in names.split())
    return make_engines(
        tmp_path_factory.mktemp("parallel"), {path: VLLM[path].replace('["--revision",', f'[{flags}"--revision",')}
    )


def with_gpus(arguments, more="", kind="Pod"):
    return pod(
        f"resources: {{limits: {{nvidia.com/gpu: 2}}}}\nargs: {json.dumps(['m', *arguments.split()])}\n{more}", kind
    )


RESERVED = "deploy: {resources: {reservations: {devices: [{capabilities: [gpu], %s}]}}}\ncommand: m -tp 2"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (with_gpus("-tp 2"), None),
        (with_gpus("-tp 4"), ("error", 7)),
        (with_gpus("-tp 2 --data-parallel-size 2"), ("error", 7)),
        (with_gpus("-tp 2 --pipeline-parallel-size 2 --nnodes 2"), None),
        (with_gpus("-tp 4 --distributed-executor-backend ray"), None),
        (with_gpus("-tp 4 --nnodes $(N)", kind="LeaderWorkerSet"), None),
        (with_gpus("-tp 4", kind="RayCluster"), ("warning", 7)),
        (with_gpus("-tp 4", "securityContext: {privileged: true}"), ("warning", 7)),
        (with_gpus("-tp 2", "env: [{name: CUDA_VISIBLE_DEVICES, value: '0'}]"), ("error", 9)),
        (with_gpus(""), ("note", 7)),
        (service(RESERVED % "count: 1"), ("error", 4)),
        (service(RESERVED % "count: all"), None),
        (service(RESERVED % "count: 1" + "\ngpus: all"), None),
        (service(RESERVED % "device_ids: ['0', '3']"), None),
        ("docker run --gpus 1 vllm/vllm-openai m -tp 2", ("error", 1)),
        ("""docker run --gpus '"device=2,3"' vllm/vllm-openai m -tp 2""", None),
    ],
)
def test_gpus_against_parallel_sizes(parallel, text, expected):
    Path("deploy").write_text(text)
    found = json.loads(depcheck("scan", parallel, "--launch-file", "deploy", "--format", "json").out)["findings"]
    assert [(each["severity"], each["line"]) for each in found if each["rule"] == "gpu-count"] == (
        [expected] if expected else []
    )


def test_the_manuals_example(parallel):
    Path("llm.yaml").write_text(block("docs/deployments.md", "yaml", "kind: Deployment"))
    outcome = depcheck("scan", parallel, "--launch-file", "llm.yaml")
    assert outcome.code == 1 and "needs 4 GPUs (--tensor-parallel-size 4), and is given 2" in " ".join(
        outcome.out.split()
    )


DOT_ENV = "A=one two # note\nexport B='x $A'\nC=\"${A}\\n!\"\nEMPTY=\n# D=1\nE: e\n"
COMPOSE_WORDS = {
    "a $A ${B}": ["a", "one", "two", "x", "$A"],
    '"$C" ${E}': ["one two\n!", "e"],
    "${EMPTY:-d} ${EMPTY-d} ${EMPTY+p} ${EMPTY:+q} ${D:-${E:-f}} $$E": ["d", "p", "e", "$E"],
    "a && b": ["a"],
    "a 2>log": ["a"],
    "a \\ --b # c": ["a", " --b", "#", "c"],
    """{"a":1} '{"a": 1}' "" "x\\"y\"""": ["{a:1}", '{"a": 1}', "", 'x"y'],
    """${UNSET_J:-'{"a":{"b":1}}'} z""": ['{"a":{"b":1}}', "z"],
}


def compose_file():
    Path(".env").write_text(DOT_ENV)
    services = {f"s{at}": {"image": "x", "command": command} for at, command in enumerate(COMPOSE_WORDS)}
    Path("compose.yaml").write_text(text := json.dumps({"services": services}))
    return text


def test_a_command_is_split_as_compose_splits_it(tmp_path):
    (document,) = read_documents(compose_file(), "compose.yaml")
    found = [[word.text for word in each.container.arguments] for each in compose.workloads(document, str(tmp_path))]
    assert found == list(COMPOSE_WORDS.values())


@pytest.mark.skipif(not shutil.which("docker-compose"), reason="needs docker-compose")
def test_compose_itself_gives_those_words():
    compose_file()
    done = subprocess.run(["docker-compose", "-p", "p", "config", "--format", "json"], capture_output=True, check=True)
    commands = [each["command"] for each in json.loads(done.stdout)["services"].values()]
    assert [[word.replace("$$", "$") for word in each] for each in commands] == list(COMPOSE_WORDS.values())
