"""Words for signs, set in the DejaVu faces that matplotlib ships."""

from pathlib import Path

import matplotlib
import numpy as np
from PIL import Image, ImageDraw, ImageFont

FONTS = ("DejaVuSans-Bold", "DejaVuSerif-Bold", "DejaVuSans-BoldOblique", "DejaVuSansMono-Bold")


def lettering(text: str, shape: tuple[int, int], font: str = FONTS[0], fill: float = 0.8) -> np.ndarray:
    """Ink cover, float32 of ``shape`` in 0..1, of centred ``text`` that takes up to ``fill`` of each side."""
    path = Path(matplotlib.get_data_path(), "fonts", "ttf", f"{font}.ttf")
    image = Image.new("L", shape[::-1])
    draw = ImageDraw.Draw(image)

    def face(size_px: float) -> ImageFont.FreeTypeFont:
        return ImageFont.truetype(path, size_px, layout_engine=ImageFont.Layout.BASIC)

    left, top, right, bottom = draw.textbbox((0, 0), text, face(100), align="center")
    fitted = face(100 * fill * min(shape[1] / (right - left), shape[0] / (bottom - top)))
    left, top, right, bottom = draw.textbbox((0, 0), text, fitted, align="center")
    draw.text(((shape[1] - left - right) / 2, (shape[0] - top - bottom) / 2), text, 255, fitted, align="center")
    return np.asarray(image, np.float32) / 255
