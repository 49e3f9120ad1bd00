from dataclasses import replace

import numpy as np

from galindex.features.describe import describe
from tests.features.shapes import PIPELINE, cutout, spiral


def test_the_order_of_pixels_in_memory_does_not_matter():
    plain = cutout(spiral())
    pixels = np.asfortranarray(plain.pixels)
    pixels.flags.writeable = False
    expected, found = describe(plain, PIPELINE), describe(replace(plain, pixels=pixels), PIPELINE)
    assert found.content == expected.content
    assert np.array_equal(found.features, expected.features)
