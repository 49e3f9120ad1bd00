"""Asking a service politely. urllib3's `Retry` decides whether to ask again, and how long to wait."""

import threading
import time
from contextlib import suppress
from typing import Any

import requests
from urllib3 import Retry
from urllib3.exceptions import HTTPError, InvalidHeader, MaxRetryError

from galindex import __version__
from galindex.images.refusal import MAX_CUTOUT_BYTES
from galindex.progress import log

CONNECTIONS = 4
USER_AGENT = f"galindex/{__version__} (galaxy cutouts; at most {CONNECTIONS} connections)"
TIMEOUTS = (10.0, 30.0)  # seconds to connect, and of silence
LONGEST_REPLY, LONGEST_WAIT, NOTED_WAIT = 600.0, 300.0, 3.0  # seconds
PATIENCE = Retry(
    total=4, backoff_factor=0.5, backoff_jitter=0.25, status_forcelist=(408, 429, 500, 502, 503, 504)
)
TRIES_ON_500 = 2  # it is also how the Legacy Surveys say that they have no FITS there
BARRED = (401, 403, 407)
LEAST_BYTE_LIMIT, BYTES_PER_PIXEL = 64 << 20, 64
ERROR_BYTES, CHUNK = 1 << 16, 1 << 16


class RefusedError(Exception):
    """Why there is no cutout of one position."""


class OutageError(RefusedError):
    """The service is out of reach, whatever the position."""


class LongWaitError(OutageError):
    """The service asks for a longer pause than anyone would sit through."""


class Client:
    """One for all the threads, so that a service that asks one of them to wait stops them all."""

    def __init__(self) -> None:
        self._session, self._closed, self._resume_at = requests.Session(), threading.Event(), 0.0
        self._session.headers["User-Agent"] = USER_AGENT
        self._session.max_redirects = 5
        self._session.hooks["response"].append(_drop_redirects_body)

    def close(self) -> None:
        self._closed.set()
        self._session.close()

    def get(self, address: str, pixels: int) -> bytes:
        limit = min(MAX_CUTOUT_BYTES, max(LEAST_BYTE_LIMIT, BYTES_PER_PIXEL * pixels**2))
        retry, wait = PATIENCE, 0.0
        while True:
            self._pause(wait)
            try:
                with self._session.get(address, stream=True, timeout=TIMEOUTS) as reply:
                    if reply.status_code == 200:
                        return self._body(reply, limit)
                    failure = self._failure(reply, retry)
                    if not retry.is_retry("GET", reply.status_code) or (
                        reply.status_code == 500 and len(retry.history) + 1 >= TRIES_ON_500
                    ):
                        raise failure
            except (requests.ConnectionError, requests.Timeout, HTTPError) as error:
                failure = OutageError(_in_words(error))
            except (requests.RequestException, ValueError) as error:
                raise RefusedError(
                    f"its address or a redirect leads nowhere ({type(error).__name__})"
                ) from None
            try:
                retry = retry.increment("GET")
            except MaxRetryError:
                raise failure from None
            wait = max(retry.get_backoff_time(), retry.backoff_factor)

    def _pause(self, seconds: float) -> None:
        until = time.monotonic() + seconds
        while not self._closed.wait(max(until, self._resume_at) - time.monotonic()):
            if time.monotonic() >= self._resume_at:
                return
        raise OutageError("the run was stopped")

    def _body(self, reply: requests.Response, limit: int) -> bytes:
        body, deadline = bytearray(), time.monotonic() + LONGEST_REPLY
        while chunk := reply.raw.read1(CHUNK, decode_content=True):
            body += chunk
            if len(body) > limit:
                raise RefusedError(f"the reply was cut off at the limit of {limit >> 20} MiB")
            if self._closed.is_set() or time.monotonic() > deadline:
                raise OutageError(f"the reply was still arriving after {LONGEST_REPLY:g} s")
        return bytes(body)

    def _failure(self, reply: requests.Response, retry: Retry) -> RefusedError:
        status = reply.status_code
        reason = f"the service answered {status} {reply.reason or ''}".strip()
        with suppress(HTTPError):
            if words := quoted(reply.raw.read1(ERROR_BYTES, decode_content=True) or b""):
                reason += f": {words}"
        if status in Retry.RETRY_AFTER_STATUS_CODES:
            with suppress(InvalidHeader):
                asked = retry.get_retry_after(reply.raw) or 0
                if asked > LONGEST_WAIT:
                    raise LongWaitError(f"{reason}; it asks for a pause of {asked / 60:.0f} minutes")
                if time.monotonic() + asked > max(self._resume_at, time.monotonic()) + NOTED_WAIT:
                    log.warning(f"The service asks for a pause of {asked:.0f} s.")
                self._resume_at = max(self._resume_at, time.monotonic() + asked)
        is_outage = status in BARRED or (status != 500 and retry.is_retry("GET", status))
        return (OutageError if is_outage else RefusedError)(reason)


def quoted(body: bytes) -> str:
    """The start of a reply that is plain text or JSON, and otherwise nothing."""
    text = " ".join(body[:400].decode(errors="replace").split())
    is_text = text.isprintable() and "\ufffd" not in text[:-1] and not text.startswith(("<", "SIMPLE"))
    return repr(text[:160]) if text and is_text else ""


def _drop_redirects_body(reply: requests.Response, **_: Any) -> None:
    """requests would read all of it, however long."""
    if reply.is_redirect:
        reply.close()


def _in_words(error: BaseException) -> str:
    """From the deepest cause. The outer ones quote the address, which may hold a password."""
    while cause := error.__cause__ or error.__context__:
        error = cause
    if isinstance(error, TimeoutError):
        return "the service fell silent"
    if isinstance(error, OSError) and error.strerror:
        return f"there is no connection ({error.strerror})"
    return f"the connection broke before the whole reply had come ({type(error).__name__})"
