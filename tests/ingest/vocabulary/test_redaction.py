"""Secrets are told by name and by shape, and nothing else is taken for one. All secrets here are made up."""

import polars as pl
import pytest

from ingest.normalise.rows.private import without_private
from ingest.vocabulary.redaction import is_private, redacted

HUB = "hf_" + "Ab3x" * 8 + "Zz"
COMMIT = "0f9e8d7c" * 5
# Each text, and the part of it that must go.
SECRETS = [
    (f"run-{HUB}", HUB),
    ("ghp_" + "a1B2" * 9, "a1B2"),
    ("sk-proj-" + "a1-B2_" * 9, "a1-B2"),
    ("AKIA" + "A1B2" * 4, "A1B2"),
    ("Authorization: Bearer " + "a1B2" * 9, "a1B2"),
    ("https://me:p@ss@mlflow.example/x", "p@ss"),
    (f"https://{COMMIT}@git.example/x", COMMIT),
    ("https://store.example/x?sv=1&sig=" + "a1%2" * 9, "a1%2"),
    (f"WANDB_API_KEY={COMMIT} python train.py", COMMIT),
    (f"wandb login {COMMIT}", COMMIT),
    ("python train.py --hub-token opensesame --lr 1e-4", "opensesame"),
    ("sbatch --export=ALL,DB_PWD=opensesame x.sh", "opensesame"),
    ("{'dbPassword': 'open sesame', 'lr': 1}", "sesame"),
    ('{"model": "m", "prompt": "open sesame", "tokens_per_second": }', "sesame"),
    ("aws_secret_access_key = opensesame", "opensesame"),
    ("password: 12345", "12345"),
    ("-----BEGIN RSA PRIVATE KEY-----\nopensesame\n-----END RSA PRIVATE KEY-----", "opensesame"),
]
HARMLESS = [
    f"commit={COMMIT} run_id=3f2a9c1b7d6e5f40 uuid=123e4567-e89b-12d3-a456-426614174000",
    "tokens_per_second=24084 tokenizer=meta-llama/Llama-3.1-8B tokens: 4096 tokens/s: 12",
    "ms_per_token=0.3 eos_token='</s>' pad_token=eos use_auth_token=True hub_token=None max_token=4096",
    "forward_pass=12ms sort_key=length key: 8 --token-budget 4096 --tokenizer gpt2",
    "hf_Llama3InstructFinetuneV2 task-llama-3-8b-finetune-lora-long https://example.org:8080/a@b",
]


@pytest.mark.parametrize(("text", "secret"), SECRETS)
def test_a_secret_goes_from_a_text_and_from_a_column(text, secret):
    assert secret not in (clean := redacted(text))
    assert (redacted(clean), clean.count("\n")) == (clean, text.count("\n"))
    assert without_private(pl.DataFrame({"run_name": [text, None]}))["run_name"].to_list() == [clean, None]


@pytest.mark.parametrize("text", HARMLESS)
def test_commits_ids_and_figures_stay(text):
    assert redacted(text) == text


def test_names_tell_secrets_and_samples_from_settings():
    private = {
        "db_pass": "x",
        "HF_TOKEN_2": "x",
        "apiKey": "x",
        "system_prompt": "Be brief.",
        "question": "你好",
        "response": "Paris",
    }
    public = {
        "pass": "true",
        "prompt": "short",
        "prompt_tokens": "12",
        "optim": "paged adamw",
        "cache_key": "v2",
    }
    assert [name for name, value in (private | public).items() if is_private(name, value)] == list(private)
