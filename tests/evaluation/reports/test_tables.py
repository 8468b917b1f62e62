import csv

from simgen.evaluation import Report
from simgen.evaluation.reports.plots import draw
from simgen.evaluation.reports.tables import Table, to_csv

ODD = r"=a_b|$\x$ <i>&50%"


def row(model, psnr, event_ratio, **changes):
    plain = {"set": "s", "scene": "a", "split": "test", "shear": 0.0, "parameters": 0, "trained_on": False}
    return {"model": model, "psnr": psnr, "event_ratio": event_ratio, "psnr_by_view": [[psnr]]} | plain | changes


REPORT = Report("events", [row(ODD, 30.0, 1.5), row("b", 20.0, 0.9, trained_on=True)])


def test_names_stay_text_and_the_best_scores_are_bold():
    table = Table(REPORT)
    assert table.to_markdown().startswith("Task events; test split")
    assert table.to_markdown().splitlines()[4:] == [
        r"| =a\_b\|\$\\x\$ \<i\>\&50% | s | 1 | **30.0000** | 1.500 |",
        "| b (trained on this data) | s | 1 | 20.0000 | **0.900** |",
    ]
    assert (
        r"=a\_b\textbar{}\$\textbackslash{}x\$ \textless{}i\textgreater{}\&50\% & s & 1 & \textbf{30"
        in table.to_latex()
    )
    assert "a-{}-b &" in Table(Report("events", [row("a--b", 1.0, 1)])).to_latex()
    assert next(csv.DictReader(to_csv(REPORT.results).splitlines()))["model"] == f"'{ODD}"
    assert draw(REPORT)["psnr-by-view.png"].startswith(b"\x89PNG")


def test_scores_of_different_crops_are_never_averaged():
    report = Report("spatial", [row("a", 30.0, 1, crop="none"), row("a", 20.0, 1, crop="4 px", scene="b")])
    assert [(row["crop"], row["psnr"]) for row in report.summary] == [("none", 30), ("4 px", 20)]


def test_a_score_that_a_method_lacks_for_one_scene_has_no_mean():
    report = Report("events", [row("a", 30.0, 1, niqe=5.0), row("a", 20.0, 1, niqe=float("nan"), scene="b")])
    assert '"niqe": null' in report.to_json().partition('"summary"')[2]
