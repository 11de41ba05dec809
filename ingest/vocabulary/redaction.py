"""What is never stored or shown: a secret, told by its name or by its shape, and the text of a sample."""

import json
import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

WITHHELD = "[withheld]"

# The shapes that services give their keys, in a syntax that both Python and Polars read. Forty hexadecimal
# digits are a commit as often as a key of W&B, so only a name tells those.
TOKEN = (
    r"(?:hf_|api_org_|gh[pousr]_|gsk_|r8_|rpa_|npm_)[A-Za-z0-9]{30,}|dapi[0-9a-f]{32}"
    r"|(?:github_pat_|glpat-|nvapi-|xox[abprs]-|wandb_v1_|AIza|ya29\.|pypi-AgE)[A-Za-z0-9_-]{20,}"
    r"|sk-(?:(?:proj|ant|or|svcacct)-[A-Za-z0-9_-]{30,}|[A-Za-z0-9]{20,})|A[KS]IA[0-9A-Z]{16}"
    r"|eyJ[A-Za-z0-9_-]{10,400}\.[A-Za-z0-9_.-]+|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:\\n|[A-Za-z0-9+/=\r\n])*"
    r"|Bearer [A-Za-z0-9_.~+/-]{16,}=*|Basic [A-Za-z0-9+/]{20,}=*|login [0-9a-f]{40}|hooks\.slack\.com/[A-Za-z0-9/]+"
    r"|://(?:[^/\n :@]{0,200}:[^/\n \x22,]{1,200}|[A-Za-z0-9_-]{20,200})@"
)
_OF_SAMPLES = (
    "prompts?|responses?|completions?|messages|conversations?|instruction|question|answer|text|content|"
    "chosen|rejected|generations?|generated|predict(?:ion)?|input|output"
)
_ENDINGS = (
    "token",
    "pass",
    "pwd",
    "pw",
    "key",
    "key_id",
    "auth",
    "authorization",
    "cookie",
    "pat",
    "sig",
    "signature",
)
_ANYWHERE = ("password", "passwd", "passphrase", "secret", "credential")
_ENDING, _WORD = "|".join(_ENDINGS), "|".join(_ANYWHERE)
# All text that `redacted` changes matches `TOKEN` or both of these, so that Polars can pass over the rest.
SIGN = "[=: ]"
NAMING = (
    rf"(?i-u:{_WORD}|(?:{_ENDING})[_0-9]{{0,3}}[\\\x22']{{0,2}} {{0,3}}[=:] {{0,3}}[\\\x22']{{0,2}}"
    rf"[0-9.]*(?:[a-z_!#-+/:-@\[^~-]|[0-9]{{12}})|-(?:{_ENDING}) |_(?:{_ENDING}) |(?:{_OF_SAMPLES})\x22: ?[\x22\[])"
)

_SECRET_NAME = re.compile(
    rf"{_WORD}|(token|(api|access|private|license|account|wandb|hf|ssh)_?key(_id)?)$"
    r"|(^|_)(pass|pwd|pw|auth|authorization|cookie|pat)$"
)
# These speak of a model's tokens, and of passes through it.
_OF_A_MODEL = re.compile(
    r"(^|_)(per|first|next|last|eos|eot|eod|bos|pad|unk|sep|cls|mask|stop|start|end|special|image|forward|backward|"
    r"fwd|bwd|single|multi|one|two|compile)_?(token|pass)$"
)
_SAMPLE_NAME = re.compile(rf"(^|_)({_OF_SAMPLES})$")
_REPLY_NAME = re.compile(r"response|completion|answer|prediction|generated_text|chosen|rejected")
_NO_SECRET = re.compile(r"(?i)|true|false|none|null|nan|yes|no|pass(ed)?|fail(ed)?|\[withheld\]")
_FIGURE = re.compile(r"[-+]?[\d.,]{1,11}(\.\d+)?([eE][-+]?\d+)?( ?(%|[kKMB]|m?s))?")
_RANDOM = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[A-Za-z0-9+/=%]{20,}")
_NAMED = re.compile(
    r"""(?<![\w.-])(?:(?P<name>[\w.-]{1,80}+)\\?["']? {0,3}[=:] {0,3}|(?P<flag>--[\w.-]{1,80}+) (?!-))"""
)
_VALUE = re.compile(r""""(?:[^"\\\n]|\\.)*+"?|'[^'\n]*+'?|\S{1,4000}""")
# Python finds a literal many times as fast as a choice of patterns, and most text has none of these.
_OPENINGS = (
    *("hf_", "api_org_", "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "gsk_", "r8_", "rpa_", "npm_", "dapi"),
    "github_pat_",
    *("glpat-", "nvapi-", "xox", "wandb_v1_", "AIza", "ya29.", "pypi-", "sk-", "AKIA", "ASIA", "eyJ"),
    "-----BEGIN",
    *("Bearer ", "Basic ", "login ", "hooks.slack", "://"),
)
_ZEROS = str.maketrans("123456789", "0" * 9)
_OPENINGS_IN_ZEROS = [opening.translate(_ZEROS) for opening in _OPENINGS]
_NAME_ENDS = [
    *((word, re.compile(rf"""{word}[_\d]{{0,3}}[\\"' =:]""")) for word in _ENDINGS),
    *((word, re.compile(word)) for word in _ANYWHERE),
    *((quote, re.compile(rf"{quote}(?<=[=: ]{quote})")) for quote in "\"'"),
]


@lru_cache(maxsize=8192)
def _words(name: str) -> str:
    return "_".join(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()))


def is_secret(name: str, value: str) -> bool:
    """Whether a named value is a password, a key or an access token.

    >>> is_secret("DB_PWD", "hunter2"), is_secret("eos_token", "</s>"), is_secret("ms_per_token", "4.1")
    (True, False, False)
    """
    words = _words(name)
    if _NO_SECRET.fullmatch(value) or _OF_A_MODEL.search(words):
        return False
    if _SECRET_NAME.search(words):
        return not (words.endswith(("token", "pass")) and _FIGURE.fullmatch(value))
    return bool(re.search(r"(^|_)(key|sig|signature)$", words) and _RANDOM.fullmatch(value))


def is_private(name: str, value: str) -> bool:
    """Whether a named value is a secret, or the text of a sample. A prompt of one word may be a setting.

    >>> is_private("prompt", "Who am I?"), is_private("prompt", "short")
    (True, False)
    """
    is_reply = _REPLY_NAME.fullmatch(_words(name)) and not (
        _NO_SECRET.fullmatch(value) or _FIGURE.fullmatch(value)
    )
    is_text = is_reply or " " in value or not value.isascii() or len(value) > 40
    return is_secret(name, value) or bool(is_text and _SAMPLE_NAME.search(_words(name)))


def may_be_private(name: str) -> bool:
    """Whether a column of this name is one for secrets or for samples."""
    return is_private(name, "any words")


def _withheld(found: re.Match[str]) -> str:
    return f"://{WITHHELD}@" if found[0][0] == ":" else WITHHELD + "\n" * found[0].count("\n")


def redacted(text: str) -> str:
    """The text, with `WITHHELD` in the place of each secret. It keeps its line ends.

    >>> redacted("train.py --hub-token abc123 --tokenizer gpt2 https://me:pw@example.org")
    'train.py --hub-token [withheld] --tokenizer gpt2 https://[withheld]@example.org'
    """
    # The lines of a log differ mostly in their digits, so a few stand for all.
    shapes = "\n".join(set(text.translate(_ZEROS).split("\n")))
    if any(opening in shapes for opening in _OPENINGS_IN_ZEROS):
        return _without_named(re.sub(TOKEN, _withheld, text))
    return text if _without_named(shapes) == shapes else _without_named(text)


def _without_named(text: str) -> str:
    lower = text.lower()
    if not any(word in lower and pattern.search(lower) for word, pattern in _NAME_ENDS):
        return text
    parts, done = [], 0
    for named in _NAMED.finditer(text):
        name = named["name"] or named["flag"]
        if named.start() < done or not (may_be_private(name) or is_secret(name, "a1" * 10)):
            continue
        if value := _VALUE.match(text, named.end()):
            is_quoted = value[0][0] in "\"'"
            bare = value[0].strip("\"'") if is_quoted else value[0].rstrip(",;})")
            if is_private(name, bare) if is_quoted else is_secret(name, bare):
                parts += [text[done : value.start()], value[0].replace(bare, WITHHELD, 1)]
                done = value.end()
    return "".join([*parts, text[done:]])


def redacted_paths(paths: list[str]) -> dict[str, str]:
    """Those that hold a secret, each as it may be shown. Settings name folders, so a value must look random.

    >>> redacted_paths(["/out/api_key=" + "a1" * 10 + ",lr=3/log", "/out/token=word/log"])
    {'/out/api_key=a1a1a1a1a1a1a1a1a1a1,lr=3/log': '/out/api_key=[withheld],lr=3/log'}
    """

    def hidden(pair: re.Match[str]) -> str:
        return (
            f"{pair[1]}={WITHHELD}" if is_secret(pair[1], pair[2]) and _RANDOM.fullmatch(pair[2]) else pair[0]
        )

    suspects = paths if "=" in (text := "\n".join(paths)) or redacted(text) != text else []
    shown = (re.sub(r"([\w.-]+)=([^/,]+)", hidden, re.sub(TOKEN, _withheld, path)) for path in suspects)
    return {path: safe for path, safe in zip(suspects, shown, strict=True) if safe != path}


def redacted_map(values: Mapping[str, Any]) -> dict[str, Any]:
    """A config or a map of settings, less its private entries: they decide no run's speed.

    >>> redacted_map({"hub": {"token": "abc123", "private": True}, "tokenizer": "gpt2"})
    {'hub': {'private': True}, 'tokenizer': 'gpt2'}
    """
    kept: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            kept[redacted(name)] = redacted_map(value)
        elif not is_private(name, value if isinstance(value, str) else json.dumps(value, default=str)):
            kept[redacted(name)] = redacted(value) if isinstance(value, str) else value
    return kept


def redacted_arguments(arguments: Iterable[str]) -> list[str]:
    """A command's words, of which one may be the value of the flag before it.

    >>> redacted_arguments(["--password", "two words", "--lr", "1e-4", "api_key=a b"])
    ['--password', '[withheld]', '--lr', '1e-4', 'api_key=[withheld]']
    """
    words, flag = [], ""
    for word in arguments:
        name, sign, value = word.partition("=")
        if flag and not word.startswith("--") and is_private(flag, word):
            words.append(WITHHELD)
        elif sign and " " not in name and is_private(name, value):
            words.append(f"{name}={WITHHELD}")
        else:
            words.append(redacted(word))
        flag = word if word.startswith("-") and not sign else ""
    return words
