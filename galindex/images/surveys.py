"""What surveys and their pipelines call things. A new survey is a few lines here."""

# ruff: noqa: SIM905
import re
from typing import NamedTuple

# Only the order matters, so one rough value serves every survey's version of a filter.
NANOMETRES = {
    "fuv": 153, "nuv": 230, "u": 355, "b": 440, "blue": 440, "g": 475, "green": 530, "v": 550, "r": 620,
    "red": 620, "vis": 720, "i": 760, "z": 900, "y": 1000, "j": 1250, "h": 1650, "ks": 2150, "k": 2200,
    "w1": 3400, "w2": 4600, "w3": 12000, "w4": 22000,
}  # fmt: skip
SAME_FILTERS = {"r2": "r", "i2": "i"}  # HSC's replacements
# What GALEX, 2MASS and the Legacy Surveys' cubes write for a band that the user asks for by its usual name.
SHORT_NAMES = {"fuv": ("fd", "f"), "nuv": ("nd", "n"), "ks": ("k",), **{f"w{n}": (n,) for n in "1234"}}
# Hubble numbers optical filters in nanometres, and Webb infrared ones in tens. These could be either.
SPACE_FILTER = re.compile(r"f(\d{3,4})(?:w2?|m|n|c|lp|x)")
OPTICAL_NUMBERS = range(216, 1000)
INFRARED_FILTERS = {
    "f222m", "f237m", "f250m", "f277w", "f300m", "f322w2", "f323n", "f335m", "f356w", "f360m", "f380m",
    "f405n", "f410m", "f430m", "f444w", "f460m", "f466n", "f470n", "f480m", "f560w", "f770w",
}  # fmt: skip

# Webb's pupil wheel holds filters too, and one there is the narrower. astrocut keeps only the file's name.
FILTER_KEYS = ("FILTER", "BAND", "FILTER1", "FILTER2", "FILTNAM1", "FILTNAME", "FPA.FILTER", "FILTERID")
PUPIL_KEY, ORIGINAL_FILE_KEY = "PUPIL", "ORIG_FLE"
PLANE_KEYS = ("BAND{}", "FILTER{}", "FILT{}")
ZERO_POINT_KEYS = (
    "MAGZERO",
    "MAGZP",
    "PHOTZP",
    "ZEROPT",
    "ZEROPNT",
    "ZP",
    "ZPT",
    "ZPAB",
    "ABMAGZP",
    "MAGZPT",
)
RATE_KEY = "MAGZPT"  # by itself, it is for one count a second
TILE_KEY = "BRICK"  # a Legacy `subimage` has a piece of the cutout from each

# The roles of extensions and files. LSST, DECam and the Legacy Surveys give the role in a card.
ROLE_KEYS = ("EXTTYPE", "PRODTYPE", "IMAGETYP")
SCIENCE = "sci science image flux".split()
MASKS = "mask msk dq dqmask bpm badpix flag flags".split()
WEIGHTS = "wht weight weights wtmap ivar invvar".split()
OTHER_MAPS = """
    err error unc uncert uncertainty variance sigma rms psf psfsize seg segm segmap segmentation maskbits
    context ctx expmap exptime exposure nexp expwt coverage depth galdepth psfdepth chi2 chisq model blobmodel
    bgmod bkg background wcsdvarr d2imarr resid residual rrhr skybg objmask munc mcov mstd pybdsmmask
""".split()
# In a file's name these may be words of another kind, such as an exponential disc's "exp".
DOUBTFUL_MAPS = "exp con var sig std cov num noise wt area samp time n rr cnt".split()
SCIENCE_FILES = [*SCIENCE, "img", "int", "drz", "drc", "i2d", "data"]
PROCESSED = "sub subtracted removed corrected matched match convolved free".split()  # as in "bkg_sub"

# Where a mask names its planes, as LSST and HSC do by MP_NAME or MSKNnnnn, only these are defects.
FATAL_PLANES = ("BAD", "NO_DATA")

# Multimodal Universe, Galaxy10 and Hugging Face data sets.
FLUX_DATASETS = ("image_array", "image_flux")
IMAGE_DATASETS = (*FLUX_DATASETS, "images", "image", "cutouts", "img")
ID_DATASETS = ("id", "ids", "object_id", "objid", "id_str", "image_id", "name", "names", "iauname")
LABEL_DATASETS = ("ans", "label", "labels")


class Survey(NamedTuple):
    """How to tell a survey's files, and what their headers leave unsaid.

    Attributes:
        cards: A file is the survey's if one of these cards starts with that text.
        fatal_bits: The flags of its masks that mark defects.
        rate_zero_point: The magnitude of one count a second, where pixels hold counts over `EXPTIME`.
        is_surface_brightness: Whether values are per solid angle, so that resampling must not scale them.
    """

    cards: dict[str, str]
    fatal_bits: int | None = None
    rate_zero_point: float | None = None
    is_surface_brightness: bool = False


SURVEYS = {
    "Hubble": Survey({"TELESCOP": "HST"}, fatal_bits=-1),
    "Webb": Survey({"TELESCOP": "JWST"}, fatal_bits=1, is_surface_brightness=True),  # DO_NOT_USE
    "Pan-STARRS": Survey(
        {"FPA.TELESCOPE": "PS1", "PSCAMERA": "GPC1", "FPA.INSTRUMENT": "gpc1"}, rate_zero_point=25
    ),
}
UNKNOWN_SURVEY = Survey({})
