"""No part of a report quotes a secret from the command, however malformed the command is."""

import pytest
from support.command import depcheck
from support.engines import read, scan

ARGUMENTS = [
    """--hf-overrides '{"api_key": "s3cret",}'""",
    """--hf-overrides='{"a": 1 "token" : "s3cret"}'""",
    """--hf-overrides '{"hf_token" "s3cret"}'""",
    """--hf-overrides '{"password": "s3cret'""",
    """--hf-overrides '{token: s3cret}'""",
    """--hf-overrides '{\u201csecret\u201d: \u201cs3cret\u201d}'""",
    """--hf-overrides '{"keys": ["other", "s3cret"],}'""",
    """--hf-overrides '{"headers": {"Authorization": "Bearer s3cret"}'""",
    """--hf-overrides '{"url": "https://me:s3cret@models.test/",}'""",
    """--hf-overrides '{"accessToken": "a \\" s3cret"}'""",
    """--hf-overrides {"token": "s3cret"}""",
    """--hf-overrides {"a": 1, "token": "s3cret"}""",
    """--hf-overrides {"a":1,"token":"s3cret"}""",
    "--hf-overrides.token s3cret",
    "--api-kye s3cret",
    "HF_TOKEN=s3cret",
    "--dtype https://me:s3cret@models.test/",
    "--config https://me:s3cret@models.test/options.yaml",
]


@pytest.mark.parametrize("arguments", ARGUMENTS)
def test_no_secret_is_in_the_report_or_the_baseline(engines, tmp_path, arguments):
    options = ("--launch", f"vllm serve m {arguments}", "--baseline", "baseline.json", "--update-baseline")
    outcome = depcheck("scan", engines, "--format", "json", *options)
    assert (outcome.code, "***" in outcome.out) == (0, True)
    assert "s3cret" not in outcome.out + outcome.err + (tmp_path / "baseline.json").read_text()


def test_malformed_json_is_quoted_up_to_its_first_secret(engines):
    def symbol(value):
        (error,) = scan(engines, f"vllm serve m --hf-overrides '{value}'").errors
        return error.symbol.removeprefix("--hf-overrides=")

    assert symbol('{"a": 1 "token": "s3cret"}') == '{"a": 1 "token":***'
    harmless = '{"num_speculative_tokens": 1, "tokenizer": "t", "eos_token_id": 2, "num_key_value_heads": 8'
    assert symbol(harmless) == harmless


def test_a_model_with_a_tag_is_no_secret(engines):
    command = "vllm serve org/token-classifier:Q4_K_M --port 1"
    assert read(engines, command).command == command


@pytest.mark.parametrize("line", ['api-key: "s3cret', "api-key: s3cret: x", "api-key: *s3cret", "api-key: !s3cret x"])
def test_a_malformed_options_file_is_not_quoted(engines, tmp_path, line):
    (tmp_path / "options.yaml").write_text(f"port: 1\n{line}")
    outcome = depcheck("scan", engines, "--launch", "vllm serve m --config options.yaml")
    assert (outcome.code, "options.yaml is not valid YAML: line 2" in outcome.err) == (2, True)
    assert "s3cret" not in outcome.err
