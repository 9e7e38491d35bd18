"""dinov2 against the transformers library on PyTorch: the same input, and the same files on the same cores."""

import numpy as np
import torch
from common import LABELLED, files_of, race, table
from PIL import Image
from transformers import AutoModel

import pixkin
from pixkin.descriptors import get_descriptor
from pixkin.descriptors.dinov2 import REPOSITORY
from pixkin.images.decode import decode


@torch.inference_mode()
def main():
    model, rows = AutoModel.from_pretrained(REPOSITORY).eval(), []
    mixed = [path for name in LABELLED for path in files_of(name)[::100][:12]]
    corel = files_of("corel1000")[::16]
    for size in (224, 140):
        exact, quick = (get_descriptor(f"dinov2:size={size},precision={each}") for each in ("float", "int8"))

        def theirs(pictures):
            return model(torch.from_numpy(np.stack(pictures)).permute(0, 3, 1, 2).contiguous()).pooler_output.numpy()

        def from_files(batch, exact=exact):
            for start in range(0, len(corel), batch):
                theirs([exact.prepared(decode(Image.open(path), 10**9)) for path in corel[start : start + batch]])

        inputs = [exact.prepared(decode(path, exact.area)) for path in mixed]
        truth = theirs(inputs)
        truth /= np.linalg.norm(truth, axis=1, keepdims=True)
        cosines = [(np.array([each.run(x) for x in inputs]) * truth).sum(axis=1) for each in (exact, quick)]
        times = race(
            2,
            ours=lambda quick=quick: pixkin.describe(corel, quick),
            one=lambda: from_files(1),
            many=lambda: from_files(16),
        )
        ours, best = len(corel) / times["ours"], len(corel) / min(times["one"], times["many"])
        rows.append(
            (
                size,
                f"{cosines[0].min():.5f}",
                f"{cosines[1].mean():.3f}",
                f"{ours:.0f}",
                f"{best:.0f}",
                f"{ours / best:.1f}x",
            )
        )
    table(("size", "least cosine, float", "mean cosine, int8", "images a second", "PyTorch", "speed ratio"), rows)


if __name__ == "__main__":
    main()
