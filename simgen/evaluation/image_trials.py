"""The image tasks: each view enlarged, or a grid from its corners. Both are scored on luma."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache, partial
from pathlib import PurePosixPath

import numpy as np

from simgen.errors import InputError
from simgen.evaluation.disparity import disparity_mse
from simgen.evaluation.methods import ImageMethod, Task, novel_views
from simgen.evaluation.options import Options
from simgen.evaluation.perceptual import Perceptual
from simgen.evaluation.report import FLOPS_SIDE_PX, Row
from simgen.evaluation.scores import BASICLFSR_RANGE, psnr, ssim_at_ranges
from simgen.evaluation.trials import Case
from simgen.lightfield import LightField, LightFieldScene, Recipe, Variant, make_pair, recipe_of, scene_fingerprints


@dataclass
class ImageTruth:
    luma: np.ndarray
    """float32 (A, A, H, W)."""
    scored: np.ndarray
    """bool (A, A): the views that are not inputs."""
    disparity: np.ndarray | None

    def disparity_mse(self, luma: np.ndarray) -> float | None:
        middle = len(luma) // 2
        return None if self.disparity is None or not middle else disparity_mse(luma, self.disparity, (middle, middle))

    @cached_property
    def own_disparity_mse(self) -> float | None:
        return self.disparity_mse(self.luma)


class ImageScores:
    def __init__(self, perceptual: Perceptual) -> None:
        self._perceptual = perceptual
        self._row: Row = {}

    def add(self, result: np.ndarray, truth: ImageTruth) -> None:
        result = np.where(truth.scored[..., None, None], result, truth.luma)
        by_view = np.ma.array(psnr(result, truth.luma), mask=~truth.scored)
        views = result[truth.scored], truth.luma[truth.scored]
        standard, inflated = ssim_at_ranges(*views, (1, BASICLFSR_RANGE)).mean(axis=1)
        grey = [np.broadcast_to(images[:, None], (len(images), 3, *images.shape[1:])) for images in views]
        self._row = {
            "psnr": by_view.mean(),
            "ssim": standard,
            "ssim_basiclfsr": inflated,
            "disparity_mse": truth.disparity_mse(result),
            "disparity_mse_truth": truth.own_disparity_mse,
            **{name: np.mean(values) for name, values in self._perceptual(*grey).items()},
            "psnr_by_view": by_view.tolist(),
        }

    def result(self) -> Row:
        return self._row


@dataclass(frozen=True)
class ImageTrial:
    scene: LightFieldScene
    variant: Variant
    folder: str
    load: Callable[[], LightField]
    fingerprints: Callable[[], frozenset[str]]
    perceptual: Perceptual

    @property
    def map(self) -> str:
        return self.scene.map

    @property
    def keys(self) -> list[PurePosixPath]:
        return [PurePosixPath(self.folder, self.scene.set, self.scene.name)]

    def labels(self) -> Row:
        variant = self.variant
        crop = f"{variant.margin_px} px" if variant.margin_px else "none"
        damage = [f"{name} {value:g}" for name, value in (("blur", variant.blur), ("noise", variant.noise)) if value]
        return {
            "set": self.scene.set,
            "scene": self.scene.name,
            "split": self.scene.split,
            "views": f"{variant.views}x{variant.views}",
            "scale": variant.scale,
            "shear": variant.shear,
            "crop": f"{crop} (black borders)" if variant.fill == "black" else crop,
            "centring_px": self.load().centring_px,
            "degradation": ", ".join(damage) or None,
        }

    def flops(self, method: ImageMethod) -> int | None:
        side = 2 if self.variant.task == "angular" else self.variant.views
        return method.flops((side, side, FLOPS_SIDE_PX, FLOPS_SIDE_PX))

    def scorer(self) -> ImageScores:
        return ImageScores(self.perceptual)

    def cases(self) -> Iterator[Case]:
        variant, field = self.variant, self.load()
        pair = make_pair(field, variant, name=self.scene.name, luma=True)
        given, target = pair.input[..., 0], pair.target[..., 0]
        grid = target.shape[:2]
        scored = novel_views(*grid) if variant.task == "angular" else np.ones(grid, bool)

        def apply(method: ImageMethod) -> np.ndarray:
            if variant.task == "angular":
                return method.interpolate(given.copy(), variant.views)
            return method.upscale(given.copy(), variant.scale)

        truth = ImageTruth(target, scored, pair.disparity)
        yield Case(self.keys[0], {"input": given, "target": target}, target.shape, apply, truth, is_grey(field.views))


def is_grey(views: np.ndarray) -> bool:
    """Judged by the central view of (U, V, H, W, 3)."""
    return not np.ptp(views[len(views) // 2, views.shape[1] // 2], axis=-1).any()


def image_trials(
    scenes: Sequence[LightFieldScene], task: Task, scales: dict[str, set[int]], options: Options, perceptual: Perceptual
) -> list[ImageTrial]:
    """Each scene in each variant. ``scales`` are those that each method takes.

    A scene is read once for all grids, so that they show the same pixels.
    """
    recipe = recipe_of(scenes).changed(task=task, seed=options.seed, **options.variants)
    if task == "spatial":
        recipe = _with_common_scales(recipe, scales, options.variants.get("scales") is not None)
    recipes = [recipe.changed(views=side) for side in sorted(set(options.views))] or [recipe]
    widest = recipes[-1]
    if small := [scene for scene in scenes if min(scene.grid) < widest.views]:
        rows, cols = small[0].grid
        raise InputError(f"{small[0].path}: has a grid of {rows}x{cols} views, too small for --views {widest.views}")
    crops_px = widest.crops_px()
    variants = [replace(variant, crop_px=crops_px[variant.scale]) for each in recipes for variant in each.variants()]
    suffix = "_{0}x{0}" if len(recipes) > 1 and task == "spatial" else ""

    @lru_cache(maxsize=1)
    def load(index: int) -> LightField:
        # An even grid lies off the centre of an odd one, and the smaller grids must not inherit that.
        spare = (min(scenes[index].grid) - widest.views) % 2 if len(recipes) > 1 else 0
        return scenes[index].load(widest.views + spare)

    trials = []
    for index, scene in enumerate(scenes):
        readers = partial(load, index), cache(partial(scene_fingerprints, scene))
        trials += [ImageTrial(scene, v, v.name + suffix.format(v.views), *readers, perceptual) for v in variants]
    return trials


def _with_common_scales(recipe: Recipe, scales: dict[str, set[int]], asked: bool) -> Recipe:
    common, wanted = set.intersection(*scales.values()), set(recipe.scales)
    if not common or (asked and not wanted <= common):
        offers = "; ".join(f"{name} takes {','.join(map(str, sorted(own)))}" for name, own in scales.items())
        raise InputError(
            f"{'not every method takes these scales' if asked else 'the methods share no scale'}: {offers}"
        )
    return recipe.changed(scales=",".join(map(str, wanted & common or common)))
