"""The columns that galindex itself gives a galaxy, with the units and words that files carry."""

from typing import NamedTuple

PREFIX, MAGNITUDE = "cutout_", "cutout_mag"
TRAIT_PREFIX, RESERVED_SUFFIX = "trait_", "_catalogue"


class Column(NamedTuple):
    """`unit` and `ucd` are as the Virtual Observatory writes them. `kind` is for a column with no values."""

    description: str = ""
    unit: str | None = None
    ucd: str | None = None
    kind: type = float


_MEASURED = {
    "x": Column("The column of the measured centre in the file, from 0.", "pix", "pos.cartesian.x"),
    "y": Column(
        "Its row, from 0: upwards in a FITS file, and otherwise downwards.", "pix", "pos.cartesian.y"
    ),
    "ra": Column("The right ascension of that centre, in ICRS.", "deg", "pos.eq.ra"),
    "dec": Column("Its declination.", "deg", "pos.eq.dec"),
    "offset": Column("Its distance from the given position, or else from the middle of the cutout.", "pix"),
    "offset_arcsec": Column("The offset, on the sky.", "arcsec", "pos.angDistance"),
    "radius": Column("The semi-major axis of the ellipse that holds half of the light.", "pix"),
    "radius_arcsec": Column("The half-light radius, on the sky.", "arcsec", "phys.angSize.smajAxis"),
    "petrosian_radius": Column("The semi-major axis where the light is a fifth of the mean inside.", "pix"),
    "petrosian_radius_arcsec": Column("The Petrosian radius, on the sky.", "arcsec", "phys.angSize"),
    "axis_ratio": Column("The minor axis over the major.", None, "phys.size.axisRatio"),
    "angle": Column("The major axis, anticlockwise from the top of the picture, 0 to 180.", "deg"),
    "position_angle": Column("The major axis, east of north, 0 to 180.", "deg", "pos.posAng"),
    "sersic_index": Column("That of the Sersic profile which fits the elliptical rings best, 0.25 to 8."),
    "concentration": Column("5 log10(r80 / r20), in circles within 1.5 Petrosian radii."),
    "asymmetry": Column("The share of the light that a half turn changes, less what the sky gives."),
    "smoothness": Column("The share of the light that is in small clumps, less what the sky gives."),
    "gini": Column("How unequally the pixels share the light, from 0 to 1."),
    "m20": Column("log10 of the brightest fifth of the light's share of the second moment."),
    "snr": Column(
        "The mean signal-to-noise ratio of a pixel within the half-light radius.", None, "stat.snr"
    ),
    "proxy": Column("True for display values, on which sizes and shapes are only proxies.", kind=bool),
    "flags": Column("What to beware of, between commas.", None, "meta.code.qual", str),
    "mag": Column("The total magnitude, by the file's zero point.", "mag", "phot.mag"),
}
CUTOUT_COLUMNS = {PREFIX + name: column for name, column in _MEASURED.items()}
# The event that each trait is the probability of. docs/traits.md has the exact definitions.
EVENTS = {
    "smooth": "most Galaxy Zoo volunteers would call it smooth",
    "edge_on": "most volunteers would call it a disc seen edge-on",
    "spiral": "most volunteers would see spiral arms",
    "bar": "EFIGI's experts would see a bar of at least medium length",
    "ring": "the experts would see an inner or outer ring of at least medium strength",
    "dust": "the experts would see much dust",
    "merger": "over 30% of the volunteers would call it a merger",
    "irregular": "the experts would class it as irregular, T = 10",
}
TRAIT_COLUMNS = {
    "trait_class": Column("The likeliest broad Hubble class. Model-labelled.", None, "src.morph.type", str),
    "trait_t_type": Column("The de Vaucouleurs stage, -6 to 10. Model-labelled.", None, "src.morph.type"),
    **{
        TRAIT_PREFIX + name: Column(
            f"The probability that {event}. Model-labelled.", None, "stat.probability"
        )
        for name, event in EVENTS.items()
    },
    "withheld": Column("Why no class or type is given.", kind=str),
}
_COLUMNS = {
    "id": Column(ucd="meta.id;meta.main", kind=str),
    "ra": Column(unit="deg", ucd="pos.eq.ra;meta.main"),
    "dec": Column(unit="deg", ucd="pos.eq.dec;meta.main"),
    **{f"query_{name}": Column(unit="deg", ucd=f"pos.eq.{name}") for name in ("ra", "dec")},
    **CUTOUT_COLUMNS,
    **TRAIT_COLUMNS,
}
_RESERVED = {
    "label",
    "query",
    "rank",
    "distance",
    "type",
    "confidence",
    "source",
    "label_source",
    "ingest_run",
}


def own_column(name: str) -> Column | None:
    """An image with several bands has a magnitude for each, such as `cutout_mag_g`."""
    is_magnitude = name.startswith(f"{MAGNITUDE}_") and RESERVED_SUFFIX not in name
    return _COLUMNS.get(MAGNITUDE if is_magnitude else name)


def is_reserved(name: str) -> bool:
    """Results, filters and exports have a column of their own under this name."""
    return name.casefold() in _RESERVED or own_column(name.casefold()) is not None
