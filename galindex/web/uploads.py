"""Uploaded images."""

import hashlib
from collections.abc import Collection

from fastapi import HTTPException, Request

from galindex.images.cutout import Cutout
from galindex.web.kept import Kept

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


class Uploads(Kept[Cutout]):
    def __init__(self) -> None:
        super().__init__("this upload; drop the image in again", _is_full)

    def add(self, data: bytes, cutout: Cutout) -> str:
        """Return the token that names it. The same file gets the same token, which revives old bookmarks."""
        return self.put(hashlib.sha256(data).hexdigest()[:24], cutout)


def _is_full(cutouts: Collection[Cutout]) -> bool:
    return len(cutouts) > KEPT_UPLOADS or sum(cutout.pixels.nbytes for cutout in cutouts) > KEPT_BYTES
