import numpy as np
import pytest

from simgen.worlds.streets.roads.surface import materials

MATERIALS = [each for each in vars(materials).values() if isinstance(each, materials.Material)]
MATERIALS += [
    *materials.CROPS,
    materials.GroundStyle().bands("a town")[0],
    materials.GROUND_STYLES["desert"].distance,
    materials.GroundStyle().distance,
]
TEXTURES = list(dict.fromkeys(material.texture for material in MATERIALS if material.texture))


@pytest.mark.parametrize("texture", TEXTURES, ids=lambda texture: texture.paint.__name__)
def test_textures_are_matte_and_detailed_and_have_no_seam(texture):
    picture = texture.paint(*texture.args)
    assert picture.shape in ((512, 512, 4), (1024, 1024, 4))
    assert picture.min() >= 0 and picture.max() <= 1 and (picture[..., 3] == 1).all()
    grey = np.log(picture[..., 1])
    for size in (1, 4, 16):
        coarse = grey.reshape(-1, size, len(grey) // size, size).mean(axis=(1, 3))
        assert np.diff(coarse, axis=0).std() + np.diff(coarse, axis=1).std() > 0.02
    for lines in (grey, grey.T):
        assert np.abs(lines[0] - lines[-1]).mean() < 1.25 * np.abs(np.diff(lines, axis=0)).mean(axis=1).max()
