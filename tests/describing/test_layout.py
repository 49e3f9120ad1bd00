from dataclasses import replace

import numpy as np

from galindex.describing.describe import describe
from tests.describing.shapes import FAMILIES, cutout, spiral


def test_the_order_of_pixels_in_memory_does_not_matter():
    plain = cutout(spiral())
    pixels = np.asfortranarray(plain.pixels)
    pixels.flags.writeable = False
    expected, found = describe(plain, FAMILIES), describe(replace(plain, pixels=pixels), FAMILIES)
    assert found.content == expected.content
    assert np.array_equal(found.features, expected.features)
