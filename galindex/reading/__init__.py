"""From what the user named to a `Cutout`: `discover` lists the sources and `read` decodes one."""

from galindex.reading.discovery import discover
from galindex.reading.formats import id_of
from galindex.reading.loading import read, read_array, read_bytes
from galindex.reading.source import Source

__all__ = ["Source", "discover", "id_of", "read", "read_array", "read_bytes"]
