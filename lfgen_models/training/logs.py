"""Write one stage's logs: CSV tables, TensorBoard events and sample pictures."""

import csv
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from PIL import Image
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.summary.writer.record_writer import RecordWriter
from torch.utils.tensorboard import summary

from lfgen_models.training.task import Validation
from simgen.toolkit import atomic_path, write_errors, write_text_atomically


class Logs:
    """The log files of a stage. Opening them at ``step`` drops what a killed run logged after its last checkpoint.

    TensorBoard's own writer is not used, since it puts the machine's name into the file's name.
    """

    def __init__(self, folder: Path, step: int) -> None:
        with write_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._events = folder / f"events.out.tfevents.{time.time_ns()}"
        for table in ("train", "val"):
            _drop_rows_after(folder / f"{table}.csv", step)
        self._event(0, file_version="brain.Event:2")
        # TensorBoard discards earlier files' events from the step of a START onwards.
        self._event(step + 1, session_log=SessionLog(status=SessionLog.START))

    def write_validation(self, step: int, validation: Validation) -> None:
        self.write_row("val", step, validation.scores)
        for name, picture in validation.pictures.items():
            with atomic_path(self._folder / f"{name}-{step:07d}.png") as temporary:
                Image.fromarray(picture).save(temporary, "PNG")
            self._event(step, summary=summary.image(f"val/{name}", picture, dataformats="HWC"))

    def write_row(self, table: str, step: int, values: Mapping[str, float]) -> None:
        path = self._folder / f"{table}.csv"
        with write_errors(path), path.open("a", encoding="utf-8", newline="") as file:
            writer = csv.writer(file, lineterminator="\n")
            if file.tell() == 0:
                writer.writerow(["step", *values])
            writer.writerow([step, *(f"{value:.7g}" for value in values.values())])
        for name, value in values.items():
            self._event(step, summary=summary.scalar(f"{table}/{name}", value))

    def _event(self, step: int, **content: Any) -> None:
        with write_errors(self._events), self._events.open("ab") as file:
            RecordWriter(file).write(Event(wall_time=time.time(), step=step, **content).SerializeToString())


def _drop_rows_after(table: Path, step: int) -> None:
    if table.is_file():
        whole = [line for line in table.read_text(encoding="utf-8").splitlines(keepends=True) if line.endswith("\n")]
        heading, rows = whole[:1] if step else [], [row for row in whole[1:] if int(row.split(",")[0]) <= step]
        write_text_atomically(table, "".join(heading + rows))
