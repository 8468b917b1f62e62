"""The cases of the image tasks: ``spatial`` enlarges each view, and ``angular`` fills a grid from its corners.

Both are scored on luma.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from pathlib import PurePosixPath

import numpy as np

from simgen.errors import InputError
from simgen.evaluation.cases.case import Case, RunMethods, Sample
from simgen.evaluation.grids import novel_views
from simgen.evaluation.methods import EvalTask, ImageMethod
from simgen.evaluation.metrics.disparity import disparity_mse
from simgen.evaluation.metrics.images import BASICLFSR_RANGE, psnr, ssim_at_ranges
from simgen.evaluation.metrics.perceptual import Perceptual
from simgen.evaluation.options import Options
from simgen.evaluation.reports.report import FLOPS_SIDE_PX, Row
from simgen.lightfield import LightField, LightFieldScene, Recipe, Variant, make_pair, recipe_of, scene_fingerprints


@dataclass
class ImageCase(Case):
    """One scene at one scale, shear and grid size."""

    scene: LightFieldScene
    variant: Variant
    folder: str
    load: Callable[[], LightField]
    fingerprints: Callable[[], frozenset[str]]

    def __post_init__(self) -> None:
        self.keys, self.map = [PurePosixPath(self.folder, self.scene.set, self.scene.name)], self.scene.map
        side = 2 if self.variant.task == "angular" else self.variant.views
        self.flops_shape = side, side, FLOPS_SIDE_PX, FLOPS_SIDE_PX

    def _conditions(self) -> Row:
        variant = self.variant
        crop = f"{variant.margin_px} px" if variant.margin_px else "none"
        degradations = [f"{name} {value:g}" for name in ("blur", "noise") if (value := getattr(variant, name))]
        return {
            "set": self.scene.set,
            "scene": self.scene.name,
            "split": self.scene.split,
            "views": f"{variant.views}x{variant.views}",
            "scale": variant.scale,
            "shear": variant.shear,
            "crop": f"{crop} (black borders)" if variant.fill == "black" else crop,
            "centring_px": self.load().centring_px,
            "degradation": ", ".join(degradations) or None,
        }

    def score(self, run_methods: RunMethods, perceptual: Perceptual) -> dict[str, Row]:
        variant, field = self.variant, self.load()
        pair = make_pair(field, variant, name=self.scene.name, luma=True)
        given, target = pair.input[..., 0], pair.target[..., 0]
        scored = novel_views(*target.shape[:2]) if variant.task == "angular" else np.ones(target.shape[:2], bool)

        def apply(method: ImageMethod) -> np.ndarray:
            # A copy, so that a method which works in place cannot spoil the next one's input.
            if variant.task == "angular":
                return method.interpolate(given.copy(), variant.views)
            return method.upscale(given.copy(), variant.scale)

        sample = Sample(self.keys[0], {"input": given, "target": target}, target.shape, apply, is_grey(field.views))
        estimator_error = _disparity_error(target, pair.disparity)
        rows = {}
        for name, result in run_methods(sample):
            result = np.where(scored[..., None, None], result, target)
            by_view = np.ma.array(psnr(result, target), mask=~scored)
            views = result[scored], target[scored]
            standard, inflated = ssim_at_ranges(*views, (1, BASICLFSR_RANGE)).mean(axis=1)
            as_rgb = [np.broadcast_to(luma[:, None], (len(luma), 3, *luma.shape[1:])) for luma in views]
            rows[name] = self._conditions() | {
                "psnr": by_view.mean(),
                "ssim": standard,
                "ssim_basiclfsr": inflated,
                "disparity_mse": _disparity_error(result, pair.disparity),
                "disparity_mse_truth": estimator_error,
                **{score: np.mean(values) for score, values in perceptual(*as_rgb).items()},
                "psnr_by_view": by_view.tolist(),
            }
        return rows


def _disparity_error(luma: np.ndarray, true_disparity: np.ndarray | None) -> float | None:
    middle = len(luma) // 2
    return None if true_disparity is None or not middle else disparity_mse(luma, true_disparity, (middle, middle))


def is_grey(views: np.ndarray) -> bool:
    """Return whether the central view of RGB views (U, V, H, W, 3) has no colour."""
    return not np.ptp(views[len(views) // 2, views.shape[1] // 2], axis=-1).any()


def image_cases(
    scenes: Sequence[LightFieldScene], task: EvalTask, scales: dict[str, set[int]], options: Options
) -> list[ImageCase]:
    """Return a case for each scene in each variant. ``scales`` holds the scales that each method takes, by its name.

    A scene is read once for all grid sizes, so that they show the same pixels.
    """
    recipe = recipe_of(scenes).changed(task=task, seed=options.seed, **options.variants)
    if task == "spatial":
        recipe = _with_common_scales(recipe, scales, options.variants.get("scales") is not None)
    recipes = [recipe.changed(views=side) for side in sorted(set(options.views))] or [recipe]
    widest = recipes[-1]
    if small := [scene for scene in scenes if min(scene.grid) < widest.views]:
        rows, cols = small[0].grid
        raise InputError(f"{small[0].path}: has a grid of {rows}x{cols} views, too small for --views {widest.views}")
    # Every grid gets the crop of the widest, so that their scores compare.
    crops_px = widest.crops_px()
    variants = [replace(variant, crop_px=crops_px[variant.scale]) for each in recipes for variant in each.variants()]
    suffix = "_{0}x{0}" if len(recipes) > 1 and task == "spatial" else ""

    @lru_cache(maxsize=1)  # A scene's variants are scored one after another.
    def load(index: int) -> LightField:
        # A 4x4 grid cannot be centred in a 5x5 one. Loading a spare row and column keeps the smaller grids centred.
        spare = (min(scenes[index].grid) - widest.views) % 2 if len(recipes) > 1 else 0
        return scenes[index].load(widest.views + spare)

    cases = []
    for index, scene in enumerate(scenes):
        readers = partial(load, index), cache(partial(scene_fingerprints, scene))
        cases += [ImageCase(scene, v, v.name + suffix.format(v.views), *readers) for v in variants]
    return cases


def _with_common_scales(recipe: Recipe, scales: dict[str, set[int]], asked: bool) -> Recipe:
    """Leave out the scales that a method lacks, which is an error if the user ``asked`` for them."""
    common, wanted = set.intersection(*scales.values()), set(recipe.scales)
    if not common or (asked and not wanted <= common):
        offers = "; ".join(f"{name} takes {','.join(map(str, sorted(own)))}" for name, own in scales.items())
        raise InputError(
            f"{'not every method takes these scales' if asked else 'the methods share no scale'}: {offers}"
        )
    return recipe.changed(scales=",".join(map(str, wanted & common or common)))
