"""Running the web page."""

import errno
import socket
from contextlib import suppress

from galindex.errors import GalindexError
from galindex.inputs.options import DEFAULT_INDEX, PathLike
from galindex.library.index import Index
from galindex.progress import log


def serve(index: PathLike = DEFAULT_INDEX, *, port: int = 8000, host: str = "127.0.0.1") -> None:
    """Serve the web page until interrupted.

    Args:
        index: The folder that `build` made.
        port: The port; 0 takes any free one.
        host: The address to listen on. By default only this machine can reach the page.
    """
    try:
        import uvicorn

        from galindex.web.api import create_app
        from galindex.web.guard import is_loopback
    except ModuleNotFoundError as error:
        raise GalindexError(
            f"the web page needs {error.name}, so in galindex's source folder, run `pip install '.[web]'`"
        ) from error
    with Index(index) as opened, _listening(host, port) as listener:
        server = uvicorn.Server(uvicorn.Config(app := create_app(opened, host=host), log_level="warning"))
        if not is_loopback(host):
            log.warning("The token crosses the network unencrypted; an SSH tunnel is safer.")
        address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
        log.info(f"Serving {len(opened):,} galaxies at {address}?token={app.state.token} (Ctrl+C stops)")
        with suppress(KeyboardInterrupt):
            server.run([listener])


def _listening(host: str, port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise GalindexError(f"port is {port}; it must be from 0 to 65535")
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise GalindexError(
                f"port {port} is in use; stop what is using it, or choose another `port=`"
            ) from None
        raise GalindexError(f"cannot listen on {host}: {error.strerror}; check `host=` and `port=`") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or small replies wait 40 ms
    return listener
