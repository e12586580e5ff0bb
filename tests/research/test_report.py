"""`stillthere report`, on a handful of scenes and steps."""

import json

from support.command import run

import stillthere
from stillthere.research.metrics import COLUMNS
from stillthere.research.report.entries import all_entries
from stillthere.research.report.tables import report_text


def test_it_makes_what_is_missing_and_keeps_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr("stillthere.research.training.run.write_curves", lambda *_: None)
    sizes = "--limit", 2, "--videos", 1, "--steps", 2, "--workers", 1
    command = "report", tmp_path, "--perception", "perfect_perception", *sizes
    assert run(*command).code == 0
    page = (tmp_path / "report.md").read_text()
    assert all(f"## Table {number}" in page for number in (2, 3, 4, 5))
    assert all((tmp_path / f"{name}.png").exists() for name in ("map", "attention", "videos"))
    assert stillthere.open_video(tmp_path / "side-by-side.mp4").count() == 300

    weights = tmp_path / "runs/lstm-perfect-quick/weights.safetensors"
    scoring = "--model", "lstm", "--weights", weights, "--live", "--json", "--workers", 1
    overall = json.loads(run("evaluate", tmp_path / "data/test_data", *scoring).out)["overall"]
    assert f"| {overall['iou']:.1f} ± {overall['sem']:.1f} | 2 | quick" in page

    kept = [*tmp_path.glob("runs/*/checkpoint.npz"), *tmp_path.glob("scores/*")]
    times = [path.stat().st_mtime_ns for path in kept]
    assert run(*command).code == 0
    assert [path.stat().st_mtime_ns for path in kept] == times
    assert (tmp_path / "report.md").read_text() == page


def test_the_page_says_where_the_papers_order_does_not_come_out():
    def page(**overall):
        scores = {}
        for entry in all_entries():
            iou = overall.get(entry.model, (entry.published or [50])[-1])
            scores[entry] = {column: {"iou": iou, "sem": 0.1} for column in COLUMNS}
            scores[entry] |= {"video_count": 9, "training": None, "snitch": None}
        return report_text(scores, "`cater`").replace("\n", " ")

    assert page().count("order of models comes out") == 3
    assert "does not come out. Here Baseline LSTM is above Tracker (CSRT)." in page(lstm=72)


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "report.md").write_text("mine")
    assert "something other than a report" in run("report", tmp_path).err
    assert [path.name for path in tmp_path.iterdir()] == ["report.md"]
