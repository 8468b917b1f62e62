import io

import numpy as np
from PIL import Image

from simgen.view import count_map_gif


def test_count_maps_in_memory_become_an_animated_array():
    counts = np.zeros((2, 1, 2, 2, 4, 5), np.uint8)
    counts[0, 0, 0, 1, 1, 2] = counts[1, 0, 1, 0, 3, 4] = 3
    gif = Image.open(io.BytesIO(count_map_gif(counts, 100)))
    assert (gif.n_frames, gif.size, gif.info["duration"]) == (2, (12, 4), 100)
    assert gif.convert("RGB").getpixel((2, 1)) == (220, 35, 35)
    gif.seek(1)
    assert gif.convert("RGB").getpixel((11, 3)) == (20, 80, 215)
