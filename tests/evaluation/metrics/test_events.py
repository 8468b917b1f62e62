import numpy as np
import pytest

from simgen.evaluation.metrics.events import EventScores, Truth
from simgen.evaluation.metrics.perceptual import Perceptual
from tests.evaluation.scenes import count_field

WINDOWS = [count_field(seed=seed) for seed in range(2)]


def scores_of(results, truths=WINDOWS):
    scores = EventScores(Perceptual())
    for index, (result, truth) in enumerate(zip(results, truths, strict=True)):
        scores.add(result, Truth(truth, (index, index + 1), complete=True))
    return scores.result()


def test_the_truth_scores_perfectly_whatever_its_corners_hold():
    results = [window.copy() for window in WINDOWS]
    results[0][0, 0] = results[1][-1, -1] = 9
    scores = scores_of(results)
    assert [scores[name] for name in ("psnr", "epi_psnr", "temporal_psnr")] == [100] * 3
    ratios = ("ssim", "epi_ssim", "flicker", "event_ratio", "sharpness", "parallax")
    assert [scores[name] for name in ratios] == pytest.approx([1] * 6)


def test_scores_of_one_lost_event_have_their_closed_forms():
    truth = np.zeros((3, 3, 2, 20, 20), np.float32)
    truth[:, :, 1, 9, 9] = 1
    scores = scores_of([np.zeros_like(truth)] * 2, [truth, np.zeros_like(truth)])
    error = 2 / (3 * 20 * 20)  # red, not white: two channels of one pixel
    assert scores["psnr"] == pytest.approx(-10 * np.log10(error))
    assert scores["temporal_psnr"] == pytest.approx(-10 * np.log10(error / 4))
    across_views, across_pixels = error * 4 / 6, 2 * error * 20 / 19
    assert scores["epi_psnr"] == pytest.approx(-10 * np.log10((across_views + across_pixels) / 2 / 4))
    assert (scores["event_ratio"], scores["sharpness"], scores["flicker"]) == (0, 0, 0)


def test_totals_parallax_and_flicker_tell_their_faults():
    assert scores_of([window / 2 for window in WINDOWS])["event_ratio"] == pytest.approx(0.5)
    assert scores_of([window[::-1, ::-1] for window in WINDOWS])["parallax"] == pytest.approx(-1, abs=0.1)
    assert scores_of([WINDOWS[0]] * 2)["flicker"] == 0
