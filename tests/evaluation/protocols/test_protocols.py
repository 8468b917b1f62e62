import re
import shutil
import subprocess

import numpy as np
import pytest

from simgen.cli import main
from simgen.errors import InputError
from simgen.evaluation import STANDARD_SETS, Options, baseline, evaluate, run_protocol
from simgen.evaluation.protocols import scenes as paper_scenes
from simgen.evaluation.protocols.published import quoted
from simgen.evaluation.reports.paper import Cell, PaperTable
from tests.evaluation.scenes import colour_field, count_field, refusal, run, write_clip

BICUBIC = {"bicubic": baseline("bicubic")}


def write(root, names, side=5):
    for seed, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        np.save(root / f"{name}.npy", colour_field(side, height=16, width=20, seed=seed))
    return root


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """HCIold whole, with only buddha at 6x6; half of STFgantry; and scenes that must not count."""
    root = write(tmp_path_factory.mktemp("protocols") / "datasets", ["HCI_old/test/buddha"], side=6)
    names = ["HCI_old/test/monasRoom", "HCI_old/test/horses", "HCI_old/test/stray", "HCI_old/training/maria"]
    return write(root, [*names, "Stanford_Gantry/test/Lego Knights", "EPFL/test/Bikes"])


def texts(table, method):
    return {(cell.set, cell.condition, cell.score): cell.text for cell in table.cells if cell.method == method}


class Repeat:
    tasks, parameters = ("spatial",), 1_500_000

    def __init__(self, scale):
        self.scales = (scale,)

    def takes_views(self, side):
        return side == 5

    def upscale(self, low, scale):
        assert len(low) == 5
        return low.repeat(scale, 2).repeat(scale, 3)


def test_the_sets_have_the_published_numbers_of_scenes():
    assert [(len(it.train), len(it.test)) for it in STANDARD_SETS] == [(70, 10), (20, 4), (10, 2), (35, 5), (9, 2)]
    for known in STANDARD_SETS:
        for name in (*known.train, *known.test):
            assert known.scene_called(known.folders[0], name) == name
    epfl, _, hci_old, inria, _ = STANDARD_SETS
    assert epfl.scene_called("mine", "epfl_iso_chart_1") == "ISO_Chart_1__Decoded"
    assert inria.scene_called("input", "INRIA_Lytro_Hublais__Decoded") == "Hublais__Decoded"
    assert hci_old.scene_called("mine", "buddha") is None


def test_quoted_figures_agree_with_what_the_papers_say_of_them():
    def figure(table, method, name, condition, score=""):
        (text,) = [it.text for it in quoted(table) if it[:4] == (f"{method} (quoted)", name, condition, score)]
        return float(text.partition("/")[0])

    for scale, gain in (("2x", 1.66), ("4x", 0.32)):
        epit, lft = (figure("epit-1", method, "STFgantry", scale) for method in ("EPIT", "LFT"))
        assert epit - lft == pytest.approx(gain)
    for known in STANDARD_SETS:
        same = [("epit-1", "2x"), ("epit-3", "2x"), ("epit-III", "0")]
        assert len({figure(table, "EPIT", known.name, condition) for table, condition in same}) == 1
        assert figure("epit-2", "DistgSSR", known.name, "5x5") == figure("epit-1", "DistgSSR", known.name, "4x")
    for table in ("ntire-test", "ntire-val"):
        for method in {cell.method.removesuffix(" (quoted)") for cell in quoted(table)}:
            real, made, mean = (figure(table, method, name, "4x") for name in ("Lytro", "Synthetic", "Average"))
            assert (real + made) / 2 == pytest.approx(mean, abs=0.0011)
    ours, rival = (figure("s2d-lfe-1", method, "Synthetic", "5x5", "PSNR") for method in ("S2D-LFE", "Guo et al."))
    assert ours - rival == pytest.approx(0.60)


def test_only_a_whole_set_stands_beside_the_quoted_figures(data):
    report = run_protocol("epit", BICUBIC, data)
    first, _, by_views, by_shear = report.tables
    assert {key[0] for key in texts(first, "bicubic")} == {"HCIold", "STFgantry (1 of 2)"}
    pair = [data / f"HCI_old/test/{name}.npy" for name in ("buddha", "monasRoom")]
    for row in evaluate(BICUBIC, pair).summary:
        expected = f"{row['psnr']:.2f}/{row['ssim_basiclfsr']:.4f}"
        assert texts(first, "bicubic")["HCIold", f"{row['scale']}x", ""] == expected
    assert report.missing["STFgantry"] == ["Tarot Cards S"]
    assert "Bikes" in report.missing["EPFL"]
    assert "HCIold" not in report.missing
    for table in report.tables:
        for text in (table.to_markdown(), table.to_latex()):
            assert all(word in text for word in ("Tarot Cards S", "horses", "stray", "not 624x432", "EPIT (quoted)"))
            assert "maria" not in text
    grids = {key[:2] for key in texts(by_views, "bicubic") if key[0].startswith("HCI")}
    assert grids == {("HCIold", f"{side}x{side}") for side in range(2, 6)} | {("HCIold (1 of 2)", "6x6")}
    assert texts(by_shear, "bicubic")["HCIold", "0", ""] == texts(first, "bicubic")["HCIold", "2x", ""]
    (row,) = evaluate(BICUBIC, pair, Options(variants={"scales": "2", "shears": "-3", "shear_fill": "black"})).summary
    assert texts(by_shear, "bicubic")["HCIold", "-3", ""].startswith(f"{row['psnr']:.2f}/")
    assert {row["set"] for row in report.summary} == {"HCIold", "HCIold (1 of 2)", "STFgantry (1 of 2)"}


def test_two_scales_share_a_row_and_skip_the_grids_they_cannot_do(data):
    report = run_protocol("epit", [("a_b", Repeat(2)), ("a_b", Repeat(4))], data, parts=["main", "views"])
    first, _, by_views = report.tables
    (line,) = [line for line in first.to_markdown().splitlines() if line.startswith(r"| a\_b |")]
    assert "1.50 / 1.50" in line
    assert len(re.findall(r"\d/0\.\d{4}", line)) == 4
    assert {key[1] for key in texts(by_views, "a_b")} == {"5x5"}
    with pytest.raises(InputError, match="two models called a both do 2x"):
        run_protocol("epit", [("a", Repeat(2)), ("a", Repeat(2))], data)
    with pytest.raises(InputError, match="a does nothing"):
        run_protocol("ntire", {"a": Repeat(2)}, data)


def test_a_folder_of_results_is_scored_on_the_variants_that_it_has(data, tmp_path, capsys):
    run(capsys, "bicubic", data, "--protocol=ntire", "--export-pairs", tmp_path / "pairs")
    for path in (tmp_path / "pairs").rglob("*.npz"):
        result = tmp_path / "theirs" / path.relative_to(tmp_path / "pairs").with_suffix(".npy")
        result.parent.mkdir(parents=True, exist_ok=True)
        np.save(result, np.load(path)["target"] + 0.1)
    summary = run(capsys, tmp_path / "theirs", data, "--protocol=epit")["summary"]
    assert {(row["scale"], row["views"], round(row["psnr"], 3)) for row in summary} == {(4, "5x5", 20)}
    assert "which variant" in refusal(capsys, tmp_path / "theirs/4x_shear+0", data, "--protocol=epit")


def test_the_challenge_has_an_average_only_of_two_whole_sets(tmp_path, monkeypatch):
    monkeypatch.setattr(paper_scenes, "NTIRE_SETS", dict.fromkeys(paper_scenes.NTIRE_SETS, (20, 16)))
    monkeypatch.setattr(paper_scenes, "NTIRE_SCENES", 2)
    names = ["Val_Real/1", "Val_Real/2", "Val_Synth/1", "Val_Synth/2", "Test_Real/1", "Test_Real/2", "Test_Synth/1"]
    write(tmp_path, [*(f"NTIRE_{name}" for name in names), "mine/a"])
    five, test, val = (texts(table, "bicubic") for table in run_protocol("ntire", BICUBIC, tmp_path).tables)
    assert [{key[0] for key in cells} for cells in (five, test)] == [
        {"mine (1 scene)"},
        {"Lytro", "Synthetic (1 of 2)"},
    ]
    real, made, mean = (float(val[name, "4x", ""].split("/")[0]) for name in ("Lytro", "Synthetic", "Average"))
    assert mean == pytest.approx((real + made) / 2, abs=0.0011)


def test_event_figures_never_share_a_column_with_the_papers(tmp_path, capsys):
    (tmp_path / "mine").mkdir()
    write_clip(tmp_path / "mine/a.h5", [count_field()])
    write_clip(tmp_path / "mine/b.h5", [count_field(2, disparity=4, seed=1)])
    (plain,) = run(capsys, "nearest", tmp_path / "mine/a.h5")["summary"]
    tables = {it["name"]: it for it in run(capsys, "nearest,empty", tmp_path, "--protocol=s2d-lfe")["tables"]}
    own = {
        name: {(it["method"], it["set"], it["score"]): it["text"] for it in table["cells"] if not it["quoted"]}
        for name, table in tables.items()
    }
    assert own["s2d-lfe-1"]["nearest", "mine (1 clip)", "PSNR"] == f"{plain['psnr']:.2f}"
    assert own["s2d-lfe-figure-6"]["nearest", "mine (1 clip)", "EPI PSNR"] == f"{plain['epi_psnr']:.2f}"
    assert {key[0] for key in own["s2d-lfe-3"]} == {"empty"}


def test_denser_grids_are_scored_without_truth(tmp_path, monkeypatch):
    def count_views(names, device):
        return lambda pictures, truth: {"niqe": [len(pictures)]}

    monkeypatch.setattr("simgen.evaluation.scoring.Perceptual", count_views)
    write_clip(tmp_path / "a.h5", [count_field()])
    report = run_protocol(
        "s2d-lfe", {"n": baseline("nearest")}, tmp_path / "a.h5", Options(iqa=["niqe"]), parts=["views"]
    )
    expected = {("scenes (1 clip, no true views)", f"{it}x{it}", "NIQE"): f"{it * it - 4}.00" for it in (6, 7, 8)}
    assert texts(report.tables[0], "n") == expected
    assert "Not measured: LPIPS, BRISQUE, MUSIQ" in report.tables[0].to_markdown()


def test_the_layout_spans_its_headings_and_bolds_only_fair_winners():
    cells = [
        Cell("a", "", "", "Size", "1M"),
        Cell("a", "S", "", "PSNR", "30.00"),
        Cell("a", "S", "", "LPIPS", "0.2"),
        Cell("b&", "S", "", "PSNR", "29.00"),
        Cell("b&", "S", "", "LPIPS", "0.1"),
        Cell("c", "S", "", "PSNR", "50.00", trained_on=True),
    ]
    table = PaperTable("t", "Title", cells, {"method": "Method"}, ("set", "score"))
    assert table.to_markdown().splitlines()[2:] == [
        "| Method | Size | S PSNR | S LPIPS |",
        "| :-- | --: | --: | --: |",
        "| a | 1M | **30.00** | 0.2 |",
        r"| b\& | - | 29.00 | **0.1** |",
        "| c | - | 50.00 | - |",
    ]
    heading = r" & \multicolumn{1}{c}{} & \multicolumn{2}{c}{S} \\" + "\n" + r"\cmidrule(lr){3-4}"
    assert heading + "\nMethod & Size & PSNR & LPIPS" in table.to_latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page_whatever_the_names(tmp_path):
    cells = [*quoted("epit-1"), Cell("[a]* $b^2_#%&~{\\<|>--", "c_d (1 of 2)", "2x", "", "30.00/0.9000")]
    table = PaperTable("t", "100% of R&D", cells, {"method": "Method"}, ("condition", "set", "score"), ["a_b #1"])
    start = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{start}\n{table.to_latex()}\\end{{document}}")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert not done.returncode and "Overfull" not in done.stdout, done.stdout


def test_the_command_prints_and_saves_the_papers_tables(data, tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("simgen.evaluation.reports.plots.FORMATS", ())
    assert main(["eval", "bicubic", str(data), "--protocol=ntire", "--latex", "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.strip() == (tmp_path / "summary.tex").read_text().strip()
    assert "| LF-DET (quoted) | 1.687M | **29.473/0.9230** |" in (tmp_path / "summary.md").read_text()
    assert "STFgantry (1 of 2)" in (tmp_path / "summary.csv").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--protocol=epit", "--blur=1"], "--blur is no part of the protocol epit"),
        (["--protocol=epit", "--views=3"], "--views is no part"),
        (["--protocol=ntire", "--scales=2"], "has only 4"),
        (["--protocol=ntire", "--parts=shear"], "ntire has main, not 'shear'"),
        (["--parts=main"], "needs --protocol"),
        (["--protocol=s2d-lfe"], "no shard with events"),
    ],
)
def test_what_would_change_the_experiment_is_refused(data, capsys, options, message):
    assert message in refusal(capsys, "bicubic", data, *options)


def test_a_second_copy_and_a_test_scene_among_the_training_scenes_are_named(data, tmp_path, capsys):
    write(tmp_path, ["HCI_old/training/buddha"])
    assert "may be trained on: HCI_old/buddha" in run_protocol("ntire", BICUBIC, tmp_path).to_latex().replace("\\", "")
    assert "second copy of HCIold/buddha" in refusal(capsys, "bicubic", data, tmp_path, "--protocol=epit")
    shutil.copytree(data / "EPFL", tmp_path / "only/EPFL")
    assert "not 624x432: EPFL/Bikes" in refusal(capsys, "bicubic", tmp_path / "only", "--protocol=epit")
