"""The general vision model that galindex is measured against. Needs the `benchmark` dependency group."""

import argparse
import time
from pathlib import Path

import numpy as np

CACHE = Path(__file__).parents[2] / ".cache" / "dinov2"
BATCH = 16


def embed(files: list[Path], central: float = 1.0) -> tuple[np.ndarray, float]:
    """Return DINOv2-small's pooled output for the central share of each frame, and images per second."""
    import torch
    from PIL import Image
    from transformers import AutoModel

    def prepared(file: Path) -> np.ndarray:
        image = Image.open(file).convert("RGB")
        low, high = (1 - central) / 2, (1 + central) / 2
        box = (image.width * low, image.height * low, image.width * high, image.height * high)
        pixels = np.asarray(image.resize((224, 224), Image.Resampling.BICUBIC, box)) / 255
        return ((pixels - (0.485, 0.456, 0.406)) / (0.229, 0.224, 0.225)).transpose(2, 0, 1)

    model = AutoModel.from_pretrained("facebook/dinov2-small").eval()
    started, parts = time.perf_counter(), []
    with torch.inference_mode():
        for first in range(0, len(files), BATCH):
            batch = np.stack([prepared(file) for file in files[first : first + BATCH]]).astype(np.float32)
            parts.append(model(pixel_values=torch.from_numpy(batch)).pooler_output.numpy())
    return np.concatenate(parts), len(files) / (time.perf_counter() - started)


def cached_embeddings(survey: Path, central: float = 1.0) -> dict[str, np.ndarray]:
    """Return the embedding of each image in `survey/images` by id, computing them on first use."""
    cache = CACHE / f"{survey.name}-{central:g}.npz"
    if not cache.exists():
        files = sorted((survey / "images").iterdir())
        vectors, _ = embed(files, central)
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(cache, ids=[file.stem for file in files], vectors=vectors)
    with np.load(cache) as stored:
        return dict(zip(stored["ids"].tolist(), stored["vectors"], strict=True))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fill the cache of DINOv2 embeddings for one survey.")
    parser.add_argument("survey", type=Path)
    parser.add_argument("--central", type=float, default=1.0)
    arguments = parser.parse_args()
    cached_embeddings(arguments.survey, arguments.central)
