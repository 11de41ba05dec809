"""Parse yes and no, and a run's outcome in words."""

import re

_SWITCH = {
    **dict.fromkeys(["true", "t", "yes", "y", "on", "enabled", "1", "wahr", "vrai", "✓", "✔", "✅"], True),
    **dict.fromkeys(["false", "f", "no", "n", "off", "disabled", "0", "falsch", "faux", "✗", "❌"], False),
}
_RAN = re.compile(r"ok|ran|success(ful)?|succeeded|completed?|done|pass(ed)?|finished|valid")
_FAILED = re.compile(r"fail|error|crash|time.?out|timed.out|cancel|kill|abort|invalid|impossible")
_DENIED = re.compile(r"\b(no|not|without|0)[ _-]?(fail|error|crash|time|oom|out.?of)")
OUT_OF_MEMORY = re.compile(r"\boom\b|out.?of.?memory", re.IGNORECASE)


def switch(text: str) -> bool | None:
    """True or false; None for anything else.

    >>> switch("Yes"), switch("0.0"), switch("maybe")
    (True, False, None)
    """
    return _SWITCH.get(re.sub(r"^([01])[.,]0+(e\+?0+)?$", r"\1", text.strip().lower()))


def status(text: str) -> bool | None:
    """Whether the words say that a run ran; None if they say neither that nor that it failed.

    >>> status("COMPLETED"), status("OOM"), status("blue")
    (True, False, None)
    """
    text = text.strip().lower()
    if _RAN.fullmatch(text):
        return True
    # `no errors` names a failure only to deny it.
    rest = _DENIED.sub("", text)
    if _FAILED.search(rest) or OUT_OF_MEMORY.search(rest):
        return False
    # A status of 0 may be an exit code, which means success.
    return None if text[:1].isdigit() else switch(text)


def failure_reason(text: str) -> str | None:
    """What a status says beyond the bare fact of a failure."""
    if OUT_OF_MEMORY.search(_DENIED.sub("", text.lower())):
        return "out of memory"
    is_bare = re.fullmatch(r"fail(ed|ure)?|error|invalid", text.strip().lower()) or switch(text) is not None
    return text.strip() if status(text) is False and not is_bare else None
