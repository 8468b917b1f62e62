"""Write events as E2VID's text: the width and height, then a line of seconds, x, y and p for each event."""

from pathlib import Path

from simgen.dataset.format.layout import US_PER_S, View
from simgen.exchange.export.selection import Selection


def write_e2vid(selection: Selection, view: View, folder: Path) -> None:
    header = selection.shard.header
    with (folder / "events.txt").open("x", encoding="ascii", newline="\n") as file:
        file.write(f"{header.width} {header.height}\n")
        for events in selection.batches(view, selection.origin_us):
            # float64 seconds are good to a quarter of a microsecond until the year 2106.
            rows = zip(
                (events.t / US_PER_S).tolist(), events.x.tolist(), events.y.tolist(), events.p.tolist(), strict=True
            )
            file.writelines(map("%.6f %d %d %d\n".__mod__, rows))
