"""Uploaded images, kept in memory for a while so that an address can name one."""

import hashlib
import threading

from fastapi import HTTPException, Request

from galindex.images.cutout import Cutout

MAX_UPLOAD_BYTES = 32 << 20
KEPT_BYTES = 256 << 20
KEPT_UPLOADS = 100


async def limited_body(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_UPLOAD_BYTES:
            raise HTTPException(
                413, f"the file is over {MAX_UPLOAD_BYTES >> 20} MiB; cut out one galaxy first"
            )
    return bytes(body)


class Uploads:
    def __init__(self) -> None:
        self._kept: dict[str, Cutout] = {}
        self._lock = threading.Lock()

    def add(self, data: bytes, cutout: Cutout) -> str:
        """Return the token that names it. The same file gets the same token, which revives old bookmarks."""
        token = hashlib.sha256(data).hexdigest()[:24]
        with self._lock:
            self._kept.pop(token, None)
            self._kept[token] = cutout
            while len(self._kept) > 1 and self._is_full():
                del self._kept[next(iter(self._kept))]
        return token

    def get(self, token: str) -> Cutout:
        if (cutout := self._kept.get(token)) is None:
            raise HTTPException(404, "the server no longer holds this upload; drop the image in again")
        return cutout

    def _is_full(self) -> bool:
        size = sum(cutout.pixels.nbytes for cutout in self._kept.values())
        return len(self._kept) > KEPT_UPLOADS or size > KEPT_BYTES
