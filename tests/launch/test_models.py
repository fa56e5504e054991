"""A model's config.json, against the engine's registry and transformers."""

import json

import pytest
from support.engines import make_engines, make_model, read, reasons, refused

from depcheck import limits
from depcheck.errors import CannotCheck

VLLM, SGLANG = "vllm serve m", "python -m sglang.launch_server --model-path m"
TRUST = " --trust-remote-code"
OWN_CODE = {"auto_map": {"AutoConfig": "shape.Config", "AutoModelForCausalLM": "net.Net"}}
FILES = {"shape.py": "", "net.py": ""}


def models(launch):
    return [entry.rpartition(".")[2] for entry in launch.roots.entries if ".models." in entry]


@pytest.mark.parametrize(
    ("command", "architecture", "model_type", "loaded"),
    [
        (VLLM, "FinchForCausalLM", "finch", ["finch"]),
        (VLLM, "FinchForSequenceClassification", "finch", ["finch"]),
        (VLLM, "FinchForCausalLM", "wren", ["finch"]),
        (VLLM, "OwlForCausalLM", "owl", ["transformers"]),
        (VLLM + """ --hf-overrides '{"architectures": ["FinchForCausalLM"]}'""", "Invented", "finch", ["finch"]),
        (VLLM + " --speculative-config.method mtp", "FinchForCausalLM", "late", ["finch", "late_mtp"]),
        (SGLANG, "FinchForCausalLM", "late", ["finch"]),
        (SGLANG, "SwiftDraftModel", "finch", ["drafts"]),
        (SGLANG + " --speculative-algorithm NEXTN", "FinchForCausalLM", "finch", ["finch", "finch_nextn"]),
    ],
)
def test_a_known_model_selects_its_module(engines, tmp_path, command, architecture, model_type, loaded):
    make_model(tmp_path / "m", architecture, model_type)
    launch = read(engines, command)
    assert (launch.refusals, models(launch)) == ((), loaded)


@pytest.mark.parametrize(
    ("command", "architecture"),
    [
        (VLLM, "Invented"),
        (VLLM + TRUST, "Invented"),
        (VLLM + " --model-impl vllm", "OwlForCausalLM"),
        (SGLANG, "FinchForSequenceClassification"),
        (SGLANG, "Alias"),
        (SGLANG, "Helper"),
        (SGLANG, "RobinForCausalLM"),
    ],
)
def test_an_unknown_architecture(engines, tmp_path, command, architecture):
    make_model(tmp_path / "m", architecture)
    assert refused(read(engines, command)) == [("unknown-architecture", architecture, None)]


def test_a_transformers_class_that_may_not_suit_the_engine_is_doubtful(engines, tmp_path):
    make_model(tmp_path / "m", "OldOwlForCausalLM", "owl")
    (refusal,) = read(engines, VLLM).refusals
    assert "transformers has the class" in refusal.doubt


def test_a_models_own_quantization_counts_as_chosen(engines, tmp_path):
    awq = "vllm.model_executor.layers.quantization.awq"
    make_model(tmp_path / "m")
    assert awq in read(engines, VLLM).roots.ruled_out
    make_model(tmp_path / "m", quantization_config={"quant_method": "fp8"})
    assert awq not in read(engines, VLLM).roots.ruled_out


def test_a_dropped_architecture_says_when(engines, tmp_path):
    make_model(tmp_path / "m", "DodoForCausalLM")
    assert read(engines, VLLM).refusals[0].remarks == ("it was dropped after 0.9",)


@pytest.mark.parametrize("command", [VLLM, SGLANG])
def test_transformers_has_to_know_the_model_type(engines, tmp_path, command):
    make_model(tmp_path / "m", model_type="finch2")
    (refusal,) = read(engines, command).refusals
    assert (refusal.cause, refusal.value, str(refusal.library)) == ("unknown-model-type", "finch2", "transformers 3.0")


@pytest.mark.parametrize(
    ("command", "architecture", "model_type", "loaded"),
    [
        (SGLANG + " --speculative-draft-model-path d", "SwiftDraftModel", "finch", "drafts"),
        (SGLANG + " --speculative-draft-model-path d", "RobinForCausalLM", "finch", "finch_nextn"),
        (SGLANG + " --speculative-draft-model-path d", "Swift2DraftModel", "finch", None),
        (VLLM + """ -sc '{"model": "d", "method": "eagle"}'""", "FinchForCausalLM", "finch", "finch_eagle"),
        (VLLM + " -sc.model d", "Invented", "late", "late_mtp"),
        (VLLM + " -sc.model d", "Invented", "finch", None),
    ],
)
def test_a_draft_model_is_renamed_as_the_engine_does(engines, tmp_path, command, architecture, model_type, loaded):
    make_model(tmp_path / "m")
    make_model(tmp_path / "d", architecture, model_type)
    launch = read(engines, command)
    assert models(launch) == ["finch", *filter(None, [loaded])]
    assert [(each.subject, each.what) for each in launch.refusals] == (
        [] if loaded else [(architecture, "draft model d")]
    )


def test_a_model_type_that_the_engine_may_handle_by_hand_is_unchecked(tmp_path):
    make_model(tmp_path / "m", model_type="finch2")
    venv = make_engines(tmp_path, {"sglang/srt/configs/load.py": "def retry(error): return 'finch2' in str(error)"})
    launch = read(venv, SGLANG)
    assert not launch.refusals and "mentions the model type finch2" in reasons(launch)


def test_remote_code_needs_trust_and_is_then_a_root(engines, tmp_path):
    tokenizer = json.dumps({"auto_map": {"AutoTokenizer": ["words.Words", None]}})
    files = {**FILES, "words.py": "", "tokenizer_config.json": tokenizer}
    model = make_model(tmp_path / "m", "Invented", "invented", files, **OWN_CODE)
    for command in (VLLM, VLLM + TRUST + " --no-trust-remote-code"):
        (refusal,) = read(engines, command).refusals
        assert refusal.doubt is None and "--trust-remote-code" in refusal.remarks[0]
    assert all(refusal.doubt for refusal in read(engines, VLLM + ' "$@"').refusals)
    trusted = read(engines, VLLM + TRUST)
    assert not trusted.refusals
    assert set(trusted.roots.sources) == {str(model / name) for name in ("net.py", "shape.py", "words.py")}


def test_sglang_falls_back_only_to_auto_model(engines, tmp_path):
    make_model(tmp_path / "m", "Invented", "invented", FILES, **OWN_CODE)
    assert refused(read(engines, SGLANG + TRUST)) == [("unknown-architecture", "Invented", None)]
    make_model(tmp_path / "m", "Invented", "finch", FILES, auto_map={"AutoModel": "net.Net"})
    assert not read(engines, SGLANG + TRUST).refusals


def test_remote_code_that_the_engine_replaces_is_no_root(engines, tmp_path):
    model = make_model(tmp_path / "m", "FinchForCausalLM", "invented", FILES, **OWN_CODE)
    assert read(engines, VLLM + TRUST).roots.sources == (str(model / "shape.py"),)
    make_model(tmp_path / "m", "FinchForCausalLM", "wren", FILES, **OWN_CODE)
    assert read(engines, VLLM + TRUST).roots.sources == ()


def test_plugins_add_architectures(tmp_path):
    plugin = {
        "birds/__init__.py": """
            def register():
                ModelRegistry.register_model("KiwiForCausalLM", "birds.kiwi:Kiwi")
                ModelRegistry.register_model("FinchForCausalLM", "birds.kiwi:Finch")
                for name in ["MoaForCausalLM"]:
                    ModelRegistry.register_model(name, "birds.kiwi:Moa")
        """,
        "birds/kiwi.py": "class EmuForCausalLM(object): pass\nEntryClass = EmuForCausalLM\n",
    }
    groups = {"birds": {"vllm.general_plugins": {"birds": "birds:register"}}}
    venv = make_engines(tmp_path, extra={"birds 1": plugin}, entry_points=groups)
    for architecture in ("KiwiForCausalLM", "FinchForCausalLM"):
        make_model(tmp_path / "m", architecture)
        roots = read(venv, VLLM).roots
        assert "birds.kiwi" in roots.entries and "vllm.model_executor.models.finch" in roots.ruled_out
    make_model(tmp_path / "m", "MoaForCausalLM")
    assert "birds mentions it" in reasons(read(venv, VLLM))
    make_model(tmp_path / "m", "EmuForCausalLM")
    assert read(venv, SGLANG).refusals
    assert "birds.kiwi" in read(venv, f"SGLANG_EXTERNAL_MODEL_PACKAGE=birds {SGLANG}").roots.entries


@pytest.mark.parametrize(
    ("command", "changed"),
    [
        (VLLM, {"vllm/model_executor/models/registry.py": "_VLLM_MODELS = discover()"}),
        (VLLM, {"vllm/model_executor/models/registry.py": "_VLLM_MODELS = {'A': ('a', 'A'), **more()}"}),
        (SGLANG, {"sglang/srt/models/drafts.py": "EntryClass = make_classes()"}),
        (SGLANG, {"sglang/srt/models/secret.cpython-312-x86_64-linux-gnu.so": b"\x7fELF"}),
    ],
)
def test_a_registry_that_is_not_recognised_is_unchecked(tmp_path, command, changed):
    make_model(tmp_path / "m", "Invented")
    launch = read(make_engines(tmp_path, changed), command)
    assert not launch.refusals and reasons(launch).startswith("model m: ")


def cache_model(hub, revision, architecture):
    repository = hub / "models--org--bird"
    make_model(repository / f"snapshots/commit-{revision}", architecture)
    (repository / "refs").mkdir(exist_ok=True)
    (repository / "refs" / revision).write_text(f"commit-{revision}")


def test_where_a_model_is_looked_for(engines, tmp_path):
    def found(command, **options):
        return [model.architectures[0] for model in read(engines, command, **options).models]

    cache_model(tmp_path / "home/.cache/huggingface/hub", "main", "Main")
    cache_model(tmp_path / "home/.cache/huggingface/hub", "v2", "Second")
    cache_model(tmp_path / "elsewhere/hub", "main", "Elsewhere")
    make_model(tmp_path / "disk/bird", "OnDisk")
    assert found("vllm serve org/bird") == ["Main"]
    assert found("vllm serve org/bird --revision v2") == ["Second"]
    assert found("vllm serve org/bird --revision v3") == []
    assert found(f"export HF_HOME={tmp_path}/elsewhere; vllm serve org/bird") == ["Elsewhere"]
    assert found("docker run -v ./elsewhere:/root/.cache/huggingface image vllm serve org/bird") == ["Elsewhere"]
    assert found("docker run --mount type=bind,src=disk,dst=/in image vllm serve /in/bird") == ["OnDisk"]
    assert found("cd disk && vllm serve bird") == ["OnDisk"]
    assert (
        found("vllm serve org/bird", model="disk/bird") == found("vllm serve $UNSET", model="disk/bird") == ["OnDisk"]
    )
    with pytest.raises(CannotCheck, match=r"there is no disk/config\.json"):
        found("vllm serve org/bird", model="disk")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gbk"])
def test_config_json_as_people_save_it(engines, tmp_path, encoding):
    text = '\r\n{"_name_or_path": "模型", "architectures": ["Invented"],\r\n\r\n "limit": Infinity}\r\n'
    (make_model(tmp_path / "m") / "config.json").write_bytes(text.encode(encoding))
    assert refused(read(engines, VLLM)) == [("unknown-architecture", "Invented", None)]


@pytest.mark.parametrize("text", ['{"architectures": ["A"],}', "[" * 100_000, "[]", ""], ids=lambda text: text[:9])
def test_a_malformed_config_json_leaves_no_verdict(engines, tmp_path, text):
    make_model(tmp_path / "m", files={"config.json": text})
    with pytest.raises(CannotCheck, match=r"config\.json (is not valid JSON|does not hold a JSON object)"):
        read(engines, VLLM)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"config.json": '{"architectures": 7, "model_type": [], "auto_map": 1}'}, "names no architecture"),
        ({"config.json": " " * (limits.MODEL_CONFIG_BYTES + 1)}, "larger than the limit"),
        ({"params.json": "{}"}, "may go by its params.json"),
    ],
    ids=["types", "large", "mistral"],
)
def test_a_model_that_cannot_be_read_is_unchecked_and_the_rest_goes_on(engines, tmp_path, files, reason):
    make_model(tmp_path / "m", "Invented", files=files)
    launch = read(engines, VLLM + " --new")
    assert reason in reasons(launch) and refused(launch) == [("unknown-flag", "--new", None)]
