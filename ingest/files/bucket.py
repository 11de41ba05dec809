"""The objects below one prefix of S3, Google Cloud Storage or Azure. No error repeats what a store said of a key."""

import hashlib
import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ingest.errors import SourceError
from ingest.files.own_output import cache_folder

# What a store calls one version of an object. Its tag is no checksum.
Version = dict[str, str]
_T = TypeVar("_T")
_AT_ONCE = 8
_RETRIES = {"max_retries": 3, "retry_timeout": timedelta(seconds=10)}
# A large file may take long, but a store that is silent has failed.
_TIMEOUTS = {"connect_timeout": "3s", "read_timeout": "15s", "timeout": "1h"}
_KEYS = "Check your credentials: for S3, AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
# For what a store answers: the cause, and the cure.
_CAUSES = {
    r"NoSuchBucket|ContainerNotFound|bucket does not exist": "there is no such bucket. Check its name, or create it.",
    r"InvalidAccessKeyId|SignatureDoesNotMatch|ExpiredToken|InvalidToken|401 Unauthorized": (
        f"the store does not accept your credentials. {_KEYS}"
    ),
    r"AccessDenied|403 Forbidden": "the store denies you the right to {action} there. Ask the bucket's owner for it.",
    r"[Rr]edirect|AuthorizationHeaderMalformed": "the bucket is in another region. Set AWS_REGION.",
    r"InvalidPath|BadSegment|EmptySegment": 'the name of an object there has an empty part, "." or "..". Rename it.',
    r"error sending request|timed out|[Cc]onnect|body": (
        "the store cannot be reached, or the connection was lost. Check the network and AWS_ENDPOINT_URL."
    ),
}


class BucketError(SourceError):
    """A request failed. A write may have arrived all the same."""


class Object(NamedTuple):
    size: int
    tag: str
    # In seconds since 1970.
    written_at: float


def at_once(work: Callable[[_T], object], items: Iterable[_T]) -> None:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        list(pool.map(work, items))


class Bucket:
    def __init__(self, address: str) -> None:
        if not re.fullmatch(r"\w+://[\w.-]+(/(?!\.\.?(/|$))[^/?#\0]+)*", address):
            # It is not repeated, since it may hold a password.
            raise BucketError(
                "an address is written s3://BUCKET/PREFIX. Credentials come from the environment, never from it."
            )
        self.address = address
        self._made: Any = None

    def cache(self, purpose: str) -> Path:
        """A folder of this user's for copies of the objects. Two stores may have buckets of one name."""
        where = [self.address, *(os.environ.get(name) for name in ("AWS_ENDPOINT_URL", "AWS_PROFILE"))]
        (cache_folder() / purpose).mkdir(mode=0o700, parents=True, exist_ok=True)
        return (cache_folder() / purpose / hashlib.sha256(repr(where).encode()).hexdigest()[:16]).resolve()

    @property
    def _store(self) -> Any:
        if self._made is None:
            try:
                from obstore.store import from_url

                settings = _of_aws() if self.address.startswith("s3://") else {"client_options": _TIMEOUTS}
            except ImportError:
                raise BucketError(
                    "a bucket needs an extra: run pip install '.[cloud]' in the checkout."
                ) from None
            self._made = from_url(self.address, retry_config=_RETRIES, **settings)  # type: ignore[call-overload]
        return self._made

    @contextmanager
    def _asking(self, action: str) -> Iterator[Any]:
        try:
            yield self._store
        except BucketError:
            raise
        except Exception as error:
            if isinstance(error, OSError) and error.errno:
                raise  # The fault is this machine's.
            status = re.search(r"status code: (\d+)|<Code>(\w+)</Code>", text := str(error))
            known = (cause for said, cause in _CAUSES.items() if re.search(said, text))
            answer = status[status.lastindex or 0] if status else type(error).__name__
            cause = next(known, f"the store failed to {action} ({answer}). Try again later.")
            raise BucketError(cause.format(action=action)) from None

    def top(self) -> tuple[dict[str, Object], list[str]]:
        """The objects and the folders that lie right below the prefix."""
        with self._asking("list") as store:
            listed = store.list_with_delimiter()
        return _objects(listed["objects"]), list(listed["common_prefixes"])

    def below(self, folder: str = "") -> dict[str, Object]:
        with self._asking("list") as store:
            return _objects(store.list(folder or None, chunk_size=1000).collect())

    def get(self, name: str) -> tuple[bytes | None, Version | None]:
        """A small object; None if there is none."""
        with self._asking("read") as store:
            if (answer := _found(store, name)) is None:
                return None, None
            version = {key: answer.meta[key] for key in ("e_tag", "version") if answer.meta[key]}
            return bytes(answer.bytes()), version

    def download(self, name: str, path: Path) -> bool:
        """False if there is no such object."""
        with self._asking("read") as store:
            if (answer := _found(store, name)) is None:
                return False
            with path.open("wb") as file:
                for piece in answer.stream():
                    file.write(piece)
        return True

    def put(self, name: str, content: Path | bytes) -> None:
        with self._asking("write") as store:
            store.put(name, content)

    def put_if(self, name: str, data: bytes, unchanged: Version | None) -> bool:
        """Write only over that version, or where there is none. The retry of a put that arrived gives False."""
        with self._asking("write") as store:
            from obstore.exceptions import AlreadyExistsError, PreconditionError

            try:
                store.put(name, data, mode=unchanged or "create")
            except (AlreadyExistsError, PreconditionError):
                return False
        return True

    def delete(self, names: list[str]) -> None:
        if names:
            with self._asking("delete") as store:
                store.delete(names)


def _objects(listed: Iterable[Any]) -> dict[str, Object]:
    return {
        entry["path"]: Object(entry["size"], entry["e_tag"] or "", entry["last_modified"].timestamp())
        for entry in listed
    }


def _found(store: Any, name: str) -> Any:
    try:
        return store.get(name)
    except FileNotFoundError as error:
        if "NoSuchBucket" in str(error):
            raise
        return None


def _of_aws() -> dict[str, Any]:
    """obstore reads the environment. Profiles, single sign-on and roles need botocore, which is slow to import."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
    settings: dict[str, Any] = {}
    is_anonymous = os.environ.get("AWS_SKIP_SIGNATURE", "").lower() == "true"
    if not (is_anonymous or (os.environ.get("AWS_ACCESS_KEY_ID") and (region or endpoint))):
        from botocore.exceptions import BotoCoreError
        from botocore.session import Session
        from obstore.auth.boto3 import Boto3CredentialProvider

        try:
            session = Session()
            profile = session.get_scoped_config()
            settings["credential_provider"] = provider = Boto3CredentialProvider(session)
            provider()
        except (BotoCoreError, ValueError) as error:
            raise BucketError(f"no credentials were found ({type(error).__name__}). {_KEYS}") from None
        endpoint, region = endpoint or profile.get("endpoint_url"), region or profile.get("region")
    settings["config"] = {key: value for key, value in (("endpoint", endpoint), ("region", region)) if value}
    return settings | {"client_options": _TIMEOUTS | {"allow_http": str(endpoint).startswith("http://")}}
