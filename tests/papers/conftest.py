import cv2
import numpy as np
import pytest

import galindex

TINTS = {"red": (40, 40, 200), "green": (40, 200, 40), "blue": (200, 40, 40)}


@pytest.fixture(scope="package")
def photographs(tmp_path_factory):
    """Seo's `index` of 15 noisy pictures in each of three tints, and two more of each in `new`."""
    folder, rng = tmp_path_factory.mktemp("photographs"), np.random.default_rng(0)
    for name, tint in TINTS.items():
        for number in range(17):
            place = folder / "new" if number < 2 else folder / "images" / name
            place.mkdir(parents=True, exist_ok=True)
            picture = rng.normal(tint, rng.uniform(10, 20), (36, 48, 3)).clip(0, 255).astype(np.uint8)
            cv2.imwrite(str(place / f"{name}-{number}.png"), picture)
    config = folder / "short.yaml"
    config.write_text("extends: seo\nselection: {population: 4, iterations: 2}")
    galindex.build(folder / "images", index=folder / "index", labels_from_folders=True, config=config).close()
    return folder
