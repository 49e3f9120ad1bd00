"""How surveys turn flux into pictures. Flux is (rows, columns, g r i), in nanomaggies per arcsec²."""

from collections.abc import Callable

import cv2
import numpy as np

from galindex.images.cutout import COLOUR_BANDS, GREY_BANDS, Cutout

Rendering = Callable[[np.ndarray, np.random.Generator], np.ndarray]

# Display levels for each unit of flux in g, r and i, over r's. EFIGI's come from its twins in ngc.
SKYSERVER_GAINS = np.array([1.64, 1.0, 0.82], np.float32)
EFIGI_GAINS = np.array([2.2, 1.0, 0.715], np.float32)
SOFTENING_FLUX, SOFTENING_LEVELS = 1.6, 52.0  # SkyServer's constants are not published; these are near them
LEGACY_PIXEL, SDSS_PIXEL = 0.262**2, 0.396**2


def as_flux(picture: np.ndarray, gains: np.ndarray, levels: float = SOFTENING_LEVELS) -> np.ndarray:
    """Undo an asinh stretch that keeps each pixel's hue."""
    edges = np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]])
    light = picture - np.percentile(edges, 40, axis=0).astype(np.float32)
    mean = np.maximum(np.abs(_mean(light)), 1e-3)
    return light * (np.sinh(mean / np.float32(levels)) / mean) * (SOFTENING_FLUX / gains)


def lupton(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Lupton et al. 2004, from SkyServer's look to EFIGI's, and harder and softer than either."""
    blend = np.float32(rng.choice([0, 1, rng.random()]))
    tinted = flux * SKYSERVER_GAINS ** (1 - blend) * EFIGI_GAINS**blend
    softening, brightest = SOFTENING_FLUX * rng.lognormal(-0.2, 0.6), _brightest(tinted)
    sky = rng.uniform(0, 8) + 22 * blend * rng.uniform(0.5, 1.3)
    gain = (rng.uniform(170, 290) - sky) / np.arcsinh(brightest / softening)
    gain = (
        min(gain, 2 * SOFTENING_LEVELS) if rng.random() < 0.5 else SOFTENING_LEVELS * rng.lognormal(0, 0.15)
    )
    return _keeping_hue(tinted, softening) * np.float32(gain) + np.float32(sky)


def legacy(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The Legacy Surveys viewer: `dr2_rgb`, DR10's scales, or `sdss_rgb`."""
    choice = rng.choice(3, p=(0.65, 0.2, 0.15))
    if choice == 2:
        return _legacy(flux * np.float32(SDSS_PIXEL), (2.5, 1.5, 1.0), 0.02)
    return _legacy(_grz(flux) * np.float32(LEGACY_PIXEL), ((6.0, 3.4, 2.2), (9.0, 5.1, 3.3))[choice], 0.03)


def zoo_decals(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Galaxy Zoo DECaLS, which stretches each band alone and then takes the colour out of the noise."""
    scaled = _grz(flux) * np.array(LEGACY_PIXEL / np.array([0.008, 0.014, 0.019]), np.float32)
    values = (np.arcsinh(scaled) - np.arcsinh(-0.5)) / (np.arcsinh(300) - np.arcsinh(-0.5))
    mean = _mean(values)
    ratio = values.max(axis=2, keepdims=True) / np.where(np.abs(mean) > 1e-6, mean, 1)
    weight = np.sin(np.pi / 2 * (1 - np.clip(ratio / 2.5, 0, 1)))
    return 255 * (values * weight + mean * (1 - weight) + mean * (1 - weight) ** 2 * values)


def panstarrs(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each band between its own percentiles, and then one asinh for all."""
    tail = rng.choice([0.25, 0.05])
    low, high = np.percentile(flux[::2, ::2], (tail, 100 - tail), axis=(0, 1)).astype(np.float32)
    return _keeping_hue((flux - low) / np.maximum(high - low, 1e-6), 1 / 9) * np.float32(255 / 9 / 0.33)


def euclid(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Galaxy Zoo Euclid: a hard stretch as blue, a soft one as red, and each scaled to its own peak."""
    blue, red = (
        np.arcsinh(flux[..., band] * np.float32(q * rng.lognormal(0, 0.5))) for band, q in ((1, 1), (2, 0.2))
    )
    return np.dstack([_to_percentile(band, 99.85) for band in (blue, (blue + red) / 2, red)])


def plain(flux: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a viewer or a short script makes: linear, square root or logarithmic, between percentiles."""
    low, high = np.percentile(flux[::2, ::2], (rng.uniform(0.5, 45), 100 - 10 ** rng.uniform(-2, 0.2)))
    share = np.maximum((flux - np.float32(low)) / np.float32(max(high - low, 1e-6)), 0)
    if flux.shape[2] == 3:
        share = share * SKYSERVER_GAINS
    steepness = np.float32(10 ** rng.uniform(0.7, 2.5))
    curves = (
        lambda: share,
        lambda: np.sqrt(share),
        lambda: np.log1p(steepness * share) / np.log1p(steepness),
    )
    return 255 * curves[rng.integers(3)]()


RENDERINGS: dict[str, Rendering] = {
    rendering.__name__: rendering for rendering in (lupton, legacy, zoo_decals, panstarrs, euclid, plain)
}


def in_grey(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    weights = ((0.114, 0.587, 0.299), (0, 1, 0), rng.dirichlet((1, 1, 1)))[rng.integers(3)]
    return (np.clip(picture, 0, 255) @ np.array(weights, np.float32))[..., None]


def as_picture(levels: np.ndarray, rng: np.random.Generator) -> Cutout:
    """In 8 bits, and more often than not through JPEG."""
    picture = np.clip(np.atleast_3d(levels) + 0.5, 0, 255).astype(np.uint8)
    if rng.random() < 0.65:
        _, jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(70, 98))])
        picture = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_UNCHANGED)).reshape(picture.shape)
    bands = COLOUR_BANDS if picture.shape[2] == 3 else GREY_BANDS
    return Cutout(np.ascontiguousarray(picture), bands, False, "copy")


def as_linear(flux: np.ndarray) -> Cutout:
    pixels = np.ascontiguousarray(np.atleast_3d(flux), np.float32)
    return Cutout(pixels, ("g", "r", "i") if pixels.shape[2] == 3 else ("r",), True, "copy")


def _legacy(flux: np.ndarray, scales: tuple[float, float, float], offset: float) -> np.ndarray:
    shifted = flux * np.array(scales, np.float32) + np.float32(offset)
    intensity = np.maximum(_mean(np.maximum(shifted, 0)), 1e-6)
    return shifted * np.arcsinh(20 * intensity) / intensity * np.float32(255 / np.sqrt(20))


def _grz(flux: np.ndarray) -> np.ndarray:
    """z is guessed by carrying on the slope from r to i."""
    return flux @ np.array([[1, 0, 0], [0, 1, -0.2], [0, 0, 1.45]], np.float32)


def _mean(bands: np.ndarray) -> np.ndarray:
    return (bands @ np.full(bands.shape[2], 1 / bands.shape[2], np.float32))[..., None]


def _keeping_hue(flux: np.ndarray, softening: float) -> np.ndarray:
    mean = np.maximum(np.abs(_mean(flux)), 1e-6)
    return flux * (np.arcsinh(mean / np.float32(softening)) / mean)


def _brightest(flux: np.ndarray) -> float:
    rows, columns = (slice(2 * side // 5, 3 * side // 5 + 1) for side in flux.shape[:2])
    return max(float(_mean(flux[rows, columns]).max()), 1e-3)


def _to_percentile(band: np.ndarray, percentile: float) -> np.ndarray:
    return 255 * np.maximum(band, 0) / np.float32(max(np.percentile(band[::2, ::2], percentile), 1e-6))
