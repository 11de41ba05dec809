"""Post one message to a Slack-compatible webhook. Its address is a secret, so no error repeats it."""

import json
import re
import time
from http.client import HTTPException
from urllib.error import HTTPError, URLError
from urllib.request import HTTPRedirectHandler, Request, build_opener

from ingest.errors import TunehouseError
from warehouse.report.spec import Webhook
from warehouse.text.formats import without_mentions

_FIRST_WAIT_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 30.0


class DeliveryError(TunehouseError):
    """The message may not have arrived."""


class _NoRedirects(HTTPRedirectHandler):
    """A redirected POST becomes a GET without the message, and its 200 would pass for delivery."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def post(url: str, text: str, settings: Webhook) -> None:
    if not re.fullmatch(r"https?://[!-~]+", url):
        raise DeliveryError(f"{settings.url_variable} is not an http:// or https:// address")
    # In Slack, <...> makes links and mentions.
    text = without_mentions(text).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    body = json.dumps({"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}).encode()
    for attempt in range(1, settings.attempts + 1):
        wait = _FIRST_WAIT_SECONDS * 2 ** min(attempt - 1, 10)
        try:
            request = Request(url, body, {"Content-Type": "application/json", "User-Agent": "tunehouse"})
            with build_opener(_NoRedirects).open(request, timeout=settings.timeout_seconds):
                return
        except HTTPError as error:
            with error:
                cause, asked = f"it answered HTTP {error.code}", error.headers.get("Retry-After", "")
            if error.code < 500 and error.code not in (408, 429):
                raise DeliveryError(cause) from None
            wait = float(asked) if asked.isdecimal() else wait
        except (OSError, HTTPException, ValueError) as error:
            cause = _cause(error, settings)
        if attempt < settings.attempts:
            time.sleep(min(wait, _LONGEST_WAIT_SECONDS))
    raise DeliveryError(f"{cause} (attempts: {settings.attempts})")


def _cause(error: Exception, settings: Webhook) -> str:
    reason = error.reason if isinstance(error, URLError) else error
    if isinstance(reason, TimeoutError):
        return f"it gave no answer in {settings.timeout_seconds:g} s"
    return f"it could not be reached: {type(reason).__name__}"
