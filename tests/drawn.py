"""Small made-up pictures and videos."""

from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw


def drawing(seed, shape="ellipse", size=(96, 64)):
    rng, image = np.random.default_rng(seed), Image.new("RGB", size, "white")
    x, y = rng.integers(5, 25, 2)
    getattr(ImageDraw.Draw(image), shape)(
        (x, y, x + 36, y + 34), fill=tuple(rng.integers(160, size=3))
    )
    return image


def folders(each):
    for shape in ("ellipse", "rectangle"):
        Path("photos", shape).mkdir(parents=True)
        for seed in range(each):
            drawing(seed, shape).save(f"photos/{shape}/{seed}.png")


def video(path, length, codec="mpeg4", pixels="yuv420p"):
    """Frame n has the brightness 4n."""
    with av.open(path, "w") as container:
        stream = container.add_stream(
            codec, rate=10, width=64, height=48, gop_size=5, pix_fmt=pixels
        )
        for number in range(length):
            container.mux(
                stream.encode(
                    av.VideoFrame.from_image(Image.new("RGB", (64, 48), (4 * number,) * 3))
                )
            )
        container.mux(stream.encode())
