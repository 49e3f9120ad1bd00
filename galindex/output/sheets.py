"""Contact sheets: results as rows of captioned pictures, in PNG or HTML."""

import base64
import io
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from typing import NamedTuple

from galindex.output.saving import MOST_PICTURES
from galindex.progress import counted, log
from galindex.results import (
    Classification,
    Classifications,
    Drawings,
    Galaxies,
    Galaxy,
    Gallery,
    Outlier,
    Outliers,
    Pictured,
    Row,
    SearchResult,
    ToLabel,
    TraitResult,
)

SIDE, DRAWING_SIDE, GAP, LINE, HEADING, COLUMNS = 144, 240, 12, 17, 36, 7
MAX_PNG_HEIGHT = 30_000  # many viewers refuse a taller picture
PAPER, BLANK, INK, FAINT, ACCENT = "#0d1017", "#1a1f2b", "#e8ebf2", "#98a2b6", "#f2b866"
LEGEND = "Blue: centre, half-light (thick) and Petrosian ellipses. Orange: masked. White: given position."


class Tile(NamedTuple):
    preview: bytes
    lines: tuple[str, str, str]
    is_reference: bool = False


class Section(NamedTuple):
    title: str
    tiles: list[Tile]
    side: int = SIDE


def sections(results: Iterable[Pictured]) -> list[Section]:
    return [section for result in results for section in _sections(result)] or [Section("Nothing found", [])]


def as_html(sheet: Sequence[Section]) -> str:
    """A fragment styled inline, which leaves the rest of a notebook alone."""
    body = "".join(
        f'<div style="font-size:16px;margin:{GAP}px 0">{escape(section.title)}</div>'
        f'<div style="display:flex;flex-wrap:wrap;gap:{GAP}px">'
        f"{''.join(_figure(tile, section.side) for tile in section.tiles)}</div>"
        for section in sheet
    )
    style = f"background:{PAPER};color:{INK};font:13px/1.3 system-ui,sans-serif;padding:4px 16px 16px"
    return f'<div style="{style}">{body}</div>'


def as_page(sheet: Sequence[Section], provenance: Mapping[str, str]) -> bytes:
    """A page that needs no other file."""
    origin = escape("; ".join(f"{name}: {value}" for name, value in provenance.items()))
    return (
        '<!doctype html><html lang="en"><meta charset="utf-8">'
        f'<meta name="viewport" content="width=device-width"><title>{escape(sheet[0].title)}</title>'
        f'<body style="background:{PAPER};margin:0">{as_html(sheet)}'
        f'<p style="color:{FAINT};font:12px system-ui,sans-serif;margin:16px">{origin}</p></body></html>'
    ).encode(errors="backslashreplace")


def as_png(sheet: Sequence[Section]) -> bytes:
    from matplotlib import get_data_path
    from PIL import Image, ImageDraw, ImageFont, ImageOps
    from PIL.PngImagePlugin import PngInfo

    from galindex.images.formats.png import OWN_MARK

    headings, tiles, height = _arranged(sheet)
    side = sheet[0].side
    width = GAP + COLUMNS * (side + GAP)
    picture = Image.new("RGB", (width, height), PAPER)
    draw = ImageDraw.Draw(picture)
    # Pillow's own font has few letters beyond ASCII.
    small, large = (
        ImageFont.truetype(f"{get_data_path()}/fonts/ttf/DejaVuSans.ttf", size) for size in (12, 16)
    )

    def write(
        corner: tuple[int, int], text: str, font: ImageFont.FreeTypeFont, colour: str, room: int
    ) -> None:
        text = " ".join(text[:200].encode(errors="backslashreplace").decode().split())
        while font.getlength(text) > room:
            start, end = text[: len(text) // 2 - 1], text[len(text) // 2 + 1 :]
            text = f"{start}…{end}"  # ids often differ only at the end
        draw.text(corner, text, colour, font)

    for top, title in headings:
        write((GAP, top + 4), title, large, INK, width - 2 * GAP)
    for left, top, tile in tiles:
        frame = (left, top, left + side - 1, top + side - 1)
        draw.rectangle(frame, BLANK)
        if tile.preview:
            preview = Image.open(io.BytesIO(tile.preview)).convert("RGB")
            picture.paste(ImageOps.pad(preview, (side, side), color=BLANK), (left, top))
        if tile.is_reference:
            draw.rectangle(frame, outline=ACCENT, width=2)
        for number, line in enumerate(tile.lines):
            write((left, top + side + 4 + number * LINE), line, small, FAINT if number else INK, side)
    (mark := PngInfo()).add_text(*OWN_MARK)  # so that it is never taken for a cutout
    picture.save(encoded := io.BytesIO(), "PNG", pnginfo=mark)
    return encoded.getvalue()


def _arranged(sheet: Sequence[Section]) -> tuple[list[tuple[int, str]], list[tuple[int, int, Tile]], int]:
    """Where each heading and tile goes, and the height of the whole."""
    tiles: list[tuple[int, int, Tile]] = []
    headings, top, pitch = [], GAP, sheet[0].side + 3 * LINE + GAP
    for section in sheet:
        headings.append((top, section.title))
        top += HEADING
        for number, tile in enumerate(section.tiles):
            row, column = divmod(number, COLUMNS)
            if top + (row + 1) * pitch > MAX_PNG_HEIGHT:
                log.warning(f"The PNG has room for the first {len(tiles):,} pictures; .html holds them all.")
                return headings, tiles, top + row * pitch
            tiles.append((GAP + column * (section.side + GAP), top + row * pitch, tile))
        top += math.ceil(len(section.tiles) / COLUMNS) * pitch
    return headings, tiles, top


def _sections(result: Pictured) -> Iterator[Section]:
    if isinstance(result, SearchResult):
        query = Tile(result.preview, (result.query, "the query", ""), True)
        tiles = [
            _tile(one, f"score {one.score:.3f}" if one.distance is None else f"distance {one.distance:.3f}")
            for one in result.neighbours
        ]
        yield Section(
            f"{result.query}: {result.verdict}", tiles if isinstance(result, TraitResult) else [query, *tiles]
        )
    elif isinstance(result, Outliers):
        for kind, found in vars(result).items():
            if found:
                yield Section(Outliers.TITLES[kind], [tile for one in found for tile in _outlier_tiles(one)])
    elif isinstance(result, Gallery):
        yield Section(f"{len(result.galaxies):,} of {result.total:,}", [*map(_tile, result.galaxies)])
    elif isinstance(result, Galaxies):
        title = ": ".join(filter(None, [result.title, counted(len(result), "galaxy", "galaxies")]))
        is_blind = isinstance(result, ToLabel)
        yield Section(
            title,
            [
                Tile(one.preview, (one.id, "", "")) if is_blind else _tile(one, drawn_remark(one))
                for one in result
            ],
        )
    elif isinstance(result, Classifications):
        yield from _by_type(result)
    elif isinstance(result, Drawings):
        yield Section(LEGEND, [_drawing_tile(*pair) for pair in result.pictured], DRAWING_SIDE)
    elif isinstance(result, Galaxy):
        yield Section(result.id, [_tile(result)])


def _by_type(results: Sequence[Classification]) -> Iterator[Section]:
    """The least probable come first, since they are the ones to check."""
    if len(results) > MOST_PICTURES:
        log.warning(
            f"The sheet shows the first {MOST_PICTURES:,} of {len(results):,}; a table holds them all."
        )
    by_type = defaultdict[str, list[Classification]](list)
    for one in sorted(results[:MOST_PICTURES], key=lambda one: one.probability or one.confidence or 0):
        by_type[one.type or "no type"].append(one)
    for name, members in sorted(by_type.items()):
        tiles = [Tile(one.preview, (one.id, *_doubt_lines(one))) for one in members]
        yield Section(f"{name}: {len(members):,}, the most doubtful first", tiles)


def _doubt_lines(result: Classification) -> tuple[str, str]:
    if result.probability is None:
        return result.withheld or "", ""
    rival = f"likelier: {result.likeliest}" * (result.likeliest != result.type)
    return f"probability {result.probability:.0%}", rival


def drawn_remark(galaxy: Galaxy) -> str:
    """A hunt's random draws would otherwise look like bad matches."""
    return "drawn at random" if getattr(galaxy, "chance", None) else ""


def _drawing_tile(row: Row, drawing: bytes) -> Tile:
    sizes = ""
    if row.cutout_radius is not None:
        sizes = f"radius {row.cutout_radius:.1f} px, b/a {row.cutout_axis_ratio:.2f}"
        sizes += " (proxies)" if row.cutout_proxy else f", n {row.cutout_sersic_index:.1f}"
    kind = f"{row.trait_class}, T {row.trait_t_type:z.1f}" if row.trait_class else row.withheld
    flags = row.cutout_flags and f"flags: {row.cutout_flags}"
    return Tile(drawing, (row.id, sizes, "; ".join(filter(None, [kind, flags]))))


def _outlier_tiles(outlier: Outlier) -> list[Tile]:
    if outlier.kind == "duplicate":
        return [
            _tile(outlier.other, "and its twin:")._replace(is_reference=True),
            _tile(outlier, f"distance {outlier.score:.3f}"),
        ]
    return [
        _tile(outlier, f"vote: {outlier.suggested}" if outlier.suggested else f"score {outlier.score:.3f}")
    ]


def _tile(galaxy: Galaxy, remark: str = "") -> Tile:
    guess = f"model: {galaxy.trait_class}" if galaxy.trait_class else "no label"
    return Tile(galaxy.preview, (galaxy.id, galaxy.label or guess, remark))


def _figure(tile: Tile, side: int) -> str:
    outline = f"outline:2px solid {ACCENT};" if tile.is_reference else ""
    box = f"display:block;width:{side}px;height:{side}px;margin:0 0 4px;background:{BLANK};{outline}"
    name, *rest = map(escape, tile.lines)
    picture = f'<div style="{box}"></div>'
    if tile.preview:
        picture = f'<img src="{data_uri(tile.preview)}" alt="{name}" style="{box}object-fit:contain">'
    caption = f'{name}<div style="color:{FAINT}">{"<br>".join(rest)}</div>'
    return f'<figure style="margin:0;width:{side}px;overflow-wrap:anywhere">{picture}{caption}</figure>'


def data_uri(preview: bytes) -> str | None:
    """A preview as the address of a picture in a web page."""
    return f"data:image/jpeg;base64,{base64.b64encode(preview).decode()}" if preview else None
