import pytest

from tui_loop.crash.redaction import redact
from tui_loop.secret_filter import found_in, mask

TAIL = "a1B2c3D4e5F6g7H8i9J0"
SECRETS = [
    "-----BEGIN RSA PRIVATE KEY-----\n" + TAIL * 3,
    "//registry.example/:_authToken=" + TAIL,
    "ghp_" + TAIL * 2,
    "github_pat_" + TAIL * 3,
    "glpat-" + TAIL,
    "sk-ant-" + TAIL * 2,
    "sk_live_" + TAIL * 2,
    "xoxb-1234567890-" + TAIL,
    "AKIA" + TAIL.upper()[:16],
    "123456789:AA" + (TAIL * 2)[:33],
]


@pytest.mark.parametrize("secret", SECRETS, ids=range(len(SECRETS)))
def test_what_is_kept_out_of_commits_is_also_hidden_in_reports(secret):
    assert found_in(f"x = '{secret}'".encode())
    assert TAIL[:10].lower() not in mask(f"it said {secret} and ended").lower()
    assert TAIL[:10].lower() not in redact(f"it said {secret} and ended").lower()


@pytest.mark.parametrize(
    "text", ["AKIAIOSFODNN7EXAMPLE", "postgres://app:app@localhost/db", "hf_hub_download_function"]
)
def test_ordinary_code_is_no_secret(text):
    assert not found_in(text.encode())
    assert mask(text) == text
