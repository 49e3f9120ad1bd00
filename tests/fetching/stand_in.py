"""A cutout service on loopback, written from the real ones' contracts, that can be told to misbehave."""

import io
import threading
import time
from collections import defaultdict
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import cv2
import numpy as np
from astropy.io import fits

from galindex.simulation import TYPES, simulate_flux, simulate_picture


def jpeg(pixels):
    return cv2.imencode(".jpg", np.asarray(pixels, np.uint8))[1].tobytes()


def flat(level=32):
    return jpeg(np.full((128, 128, 3), level))


def lettered():
    picture = np.zeros((256, 256, 3), np.uint8)
    for row, words in enumerate(("Requested (ra, dec) is", "outside the SDSS footprint.")):
        cv2.putText(picture, words, (8, 110 + 24 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 0))
    return jpeg(picture)


@cache
def galaxy(ra, side=64, is_fits=False):
    """Each whole degree of right ascension has a simulated galaxy of its own."""
    kind, rng = TYPES[ra % len(TYPES)], np.random.default_rng(ra)
    if not is_fits:
        return jpeg(simulate_picture(kind, rng, side))
    cube, stream = fits.PrimaryHDU(np.moveaxis(simulate_flux(kind, rng, side), 2, 0)), io.BytesIO()
    cube.header.update(BANDS="grz", BAND0="g", BAND1="r", BAND2="z")
    cube.writeto(stream)
    return stream.getvalue()


def send(body, status=200, promised=None, **headers):
    def act(handler):
        handler.send_response(status)
        handler.send_header("Content-Length", promised or len(body))
        for name, value in headers.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        handler.wfile.write(body)

    return act


def stall(handler):
    handler.server.released.wait(20)


def endless(status=200, piece=bytes(1 << 16), pause=0, **headers):
    def act(handler):
        handler.send_response(status)
        for name, value in headers.items():
            handler.send_header(name, value)
        handler.end_headers()
        while not handler.server.released.wait(pause):
            handler.wfile.write(piece)

    return act


class StandIn(ThreadingHTTPServer):
    """`script[ra]` lists what to do on the next requests for a position; `always` overrides the galaxy."""

    request_queue_size = 32

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.root = f"http://127.0.0.1:{self.server_port}"
        self.url = self.root + "/cutout.jpg?ra={ra}&dec={dec}&fov={fov}"
        self.script, self.always, self.asked, self.released = defaultdict(list), None, [], threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def positions(self):
        return [ra for ra, *_ in self.asked]

    def stop(self):
        self.released.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        address, server = urlsplit(self.path), self.server
        ra = int(float(dict(parse_qsl(address.query))["ra"]))
        server.asked.append((ra, time.monotonic(), self.path, self.headers))
        act = server.script[ra].pop(0) if server.script[ra] else server.always
        with suppress(ConnectionError):
            (act or send(galaxy(ra, is_fits=address.path.endswith(".fits"))))(self)

    def log_message(self, *_):
        pass
