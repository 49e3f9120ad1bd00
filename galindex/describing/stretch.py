import numpy as np

from galindex.cutout import Cutout


def display_pixels(cutout: Cutout) -> np.ndarray:
    if not cutout.linear:
        return cutout.pixels
    flux = cutout.pixels[..., :3] - np.median(cutout.pixels)
    return (255 * np.arcsinh(100 * flux / flux.max()) / np.arcsinh(100)).astype(np.float32)
