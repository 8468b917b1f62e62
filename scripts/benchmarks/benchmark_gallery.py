"""Time drawing a gallery, and using one of 1,620 clips in Chromium.

A full-size clip is made and drawn, or else a few clips of the data set that is given.
The large page lists them over and over under other names and values, so it is as large as a real one. A browser's
processor time is the sum over all of its processes.
"""

import argparse
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright

from scripts.benchmarks.measuring import given_or_made, timed
from scripts.benchmarks.reporting import report_row, report_target, run_benchmark, skip
from simgen import open_dataset
from simgen.view.gallery.clip import Entry
from simgen.view.gallery.clip_files import CLIP_FILES, ClipChoice, write_clip_files
from simgen.view.page import page_html

CLIPS, MAPS, DRAWN, REPEATS = 1620, 18, 4, 3
TARGET_S = 2

_ON_SCREEN = "[...document.querySelectorAll('.card img')].slice(0, 15).every((image) => image.naturalWidth)"
_DRAWN = "!byId('player').hidden && byId('panels').ariaBusy === 'false'"


def many(entries: list[Entry]) -> list[Entry]:
    rng = np.random.default_rng(0)
    return [
        entries[n % len(entries)]
        | {"name": f"map{n % MAPS}-{n // MAPS:02}", "map": f"map{n % MAPS}", "hour": rng.uniform(8, 16.5)}
        | {"baseline_m": rng.uniform(0.03, 0.09), "event_rate": rng.lognormal(3, 0.6)}
        for n in range(CLIPS)
    ]


def browser_cpu_s() -> float:
    total_s = 0.0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:4]) if "chrom" in process.name() else 0
    return total_s


def painted_after(page: Page, action: Callable[[], object], condition: str) -> tuple[float, float]:
    """Act, and return the wall time and the browser's processor time until the condition holds and is painted."""
    wall_s, cpu_s = time.perf_counter(), browser_cpu_s()
    action()
    page.wait_for_function(f"() => {condition}")
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return time.perf_counter() - wall_s, browser_cpu_s() - cpu_s


def browse(page: Page, index: Path) -> dict[str, tuple[float, float]]:
    def press(selector: str) -> Callable[[], object]:
        return lambda: page.dispatch_event(selector, "click")

    filtered = f"byId('cards').children.length < {CLIPS} && {_ON_SCREEN}"
    return {
        "Open the list": painted_after(page, lambda: page.goto(index.as_uri()), _ON_SCREEN),
        "Apply a filter": painted_after(page, press("#filter-map button"), filtered),
        "Open a clip": painted_after(page, press(".card"), _DRAWN),
        "Refocus all views": painted_after(page, lambda: page.fill("#aperture", "20"), _DRAWN),
        "Move the focus": painted_after(page, lambda: page.press("#focus", "ArrowRight"), _DRAWN),
    }


def measure(data: Path, chromium: str) -> None:
    choices = [ClipChoice(path) for path in open_dataset(data).paths[:DRAWN]]
    with TemporaryDirectory() as temporary, sync_playwright() as playwright:
        folder, entries = Path(temporary), list[Entry]()
        _, cpu_s = timed(lambda: entries.extend(write_clip_files(choices, folder, folder)))
        size_mb = sum(path.stat().st_size for path in folder.glob(CLIP_FILES)) / 1e6
        report_row("Draw a clip for the gallery", f"{cpu_s / len(choices):.1f} s; {size_mb / len(choices):.1f} MB")
        (index := folder / "index.html").write_text(page_html("Benchmark", "", {}, [], many(entries)))
        report_row(f"The page of {CLIPS:,} clips", f"{index.stat().st_size / 1e6:.0f} MB")

        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        runs = []
        for _ in range(REPEATS):
            with browser.new_page(viewport={"width": 1440, "height": 900}, offline=True) as page:
                page.set_default_timeout(120_000)
                runs.append(browse(page, index))
    medians = {step: np.median([run[step] for run in runs], axis=0) for step in runs[0]}
    for step, (wall_s, cpu_s) in medians.items():
        report_row(step, f"{wall_s:.2f} s")
        print(f"  and {cpu_s:.2f} s of processor time")
    report_target(f"The list opens within {TARGET_S} s", medians["Open the list"][0] <= TARGET_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="a data set of full-size clips with events")
    given = parser.parse_args().data
    chromium = shutil.which("chromium") or skip("it needs chromium on the PATH")
    with given_or_made(given, "downtown", "duration_s=0.4", "frames.rate_hz=25") as data:
        measure(data, chromium)


if __name__ == "__main__":
    run_benchmark(main)
