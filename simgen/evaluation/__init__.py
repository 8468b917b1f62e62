"""Score networks, baselines and other programs' results on light fields of images and of events. It needs no torch.

``evaluate`` runs methods on the same data and returns a ``Report``, and ``run_protocol`` runs a paper's experiments.
``GeneratedViews`` writes a method's event views as a shard. The other functions serve validation in training.
"""

from simgen.evaluation.baselines.classical import BASELINES, baseline
from simgen.evaluation.count_maps import WINDOW_US, Window, fixed_windows, picture_scale, to_counts, to_picture
from simgen.evaluation.generated_clips import GeneratedViews
from simgen.evaluation.grids import (
    corners_of,
    grid_coordinates,
    has_corner_events,
    novel_views,
    read_count_grid,
    require_square_corners,
    require_true_views,
    subgrid_views,
)
from simgen.evaluation.methods import EvalTask, EventMethod, ImageMethod, Method
from simgen.evaluation.metrics.images import psnr, ssim
from simgen.evaluation.options import Options
from simgen.evaluation.protocols.running import run_protocol
from simgen.evaluation.protocols.standard_sets import STANDARD_SETS
from simgen.evaluation.reports.files import save_report
from simgen.evaluation.reports.paper import ProtocolReport
from simgen.evaluation.reports.report import Report
from simgen.evaluation.result_folder import ResultFolder
from simgen.evaluation.scoring import evaluate
from simgen.evaluation.self_ensemble import SelfEnsemble

__all__ = [
    "BASELINES",
    "STANDARD_SETS",
    "WINDOW_US",
    "EvalTask",
    "EventMethod",
    "GeneratedViews",
    "ImageMethod",
    "Method",
    "Options",
    "ProtocolReport",
    "Report",
    "ResultFolder",
    "SelfEnsemble",
    "Window",
    "baseline",
    "corners_of",
    "evaluate",
    "fixed_windows",
    "grid_coordinates",
    "has_corner_events",
    "novel_views",
    "picture_scale",
    "psnr",
    "read_count_grid",
    "require_square_corners",
    "require_true_views",
    "run_protocol",
    "save_report",
    "ssim",
    "subgrid_views",
    "to_counts",
    "to_picture",
]
