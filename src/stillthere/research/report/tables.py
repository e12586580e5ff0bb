"""Tables 2 to 5 as one Markdown page, with the paper's figures beside ours."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from textwrap import fill

from stillthere.research.metrics import COLUMNS
from stillthere.research.report.entries import PUBLISHED_CELLS, Entry, table_entries
from stillthere.research.summaries import Summary
from stillthere.research.training.recipes import Setting

Scores = Mapping[Entry, Summary]

_HEADINGS = {
    Setting.DETECTOR: "Table 2: from pixels, with the detector",
    Setting.PERFECT: "Table 3: perfect perception",
    Setting.VISIBLE: "Table 4: the detector, and labels on visible frames only",
}
_OPENING = (
    "Mean IoU in percent, with its standard error across videos. Every row is live unless it says "
    "hindsight. *In italics* are the figures of Shamsian et al. (ECCV 2020), on the released "
    "LA-CATER; their OPNets have is-cone, and their tracker is DaSiamRPN. Each model is trained "
    "once, so the standard errors leave out the luck of a run."
)
_DRAWN_ERRORS = (
    "For Tables 2, 4 and 5 the networks train on true boxes, with errors drawn from those that the "
    "detector made on rendered validation videos. They are tested on the detector's own boxes from "
    "rendered test videos."
)
_FIGURES = {
    "map.png": "The share of frames with IoU above a threshold, for the models of Table 2.",
    "attention.png": "OPNet's attention with perfect perception, on the test videos with the most "
    "carried frames. The red line is the target's row, or that of its outermost true holder.",
    "videos.png": "One model's mean IoU against another's in Table 2, with a point for each video.",
    "side-by-side.png": "A carried frame of `side-by-side.mp4`, the test video with the most of "
    "them. The dashed box is the label.",
}


def report_text(scores: Scores, detector: str | None) -> str:
    """`detector` says which one ran here, if the splits did not come with boxes."""
    parts = ["# The paper's tables and figures", _wrapped(_OPENING)]
    parts += [_wrapped(f"The detector is {detector}. {_DRAWN_ERRORS}")] if detector else []
    for setting, heading in _HEADINGS.items():
        entries = table_entries(setting)
        parts += [f"## {heading}", _iou_table(entries, scores), _wrapped(_order(entries, scores))]
    parts += ["## Table 5: the snitch's last cell", *_cell_table(scores), "## Figures"]
    for name, caption in _FIGURES.items():
        parts += [_wrapped(caption), f"![{name.removesuffix('.png')}]({name})"]
    return "\n\n".join(parts) + "\n"


def _iou_table(entries: list[Entry], scores: Scores) -> str:
    rows = []
    for entry in entries:
        summary = scores[entry]
        cells = [_with_error(summary[column]["iou"], summary[column]["sem"]) for column in COLUMNS]
        rows.append([entry.title, *cells, str(summary["video_count"]), _training(summary)])
        if published := entry.published:
            rows.append(["*the paper's*", *(f"*{figure:.1f}*" for figure in published), "", ""])
    return _table(["model", *COLUMNS, "videos", "preset, training time"], rows)


def _cell_table(scores: Scores) -> list[str]:
    rows = []
    for entry in table_entries(Setting.DETECTOR):
        if found := scores[entry]["snitch"]:
            cells = [
                text
                for each in (found["fixed_homography"], found["estimated_camera"])
                for text in (_with_error(each["accuracy"], each["sem"]), f"{each['distance']:.2f}")
            ]
            rows.append([entry.title, *cells, _training(scores[entry])])
    for name, (accuracy, distance) in PUBLISHED_CELLS.items():
        rows.append([f"*the paper's {name}*", f"*{accuracy}*", f"*{distance}*", "", "", ""])
    header = ["model", "% right", "distance", "% right, estimated camera", "distance"]
    note = (
        "The runs of Table 2. The first two columns use the authors' fixed homography. The paper's "
        "rows are on the original CATER videos, in which more objects move at once. Our rows need "
        "scene files and a still camera."
    )
    return [_table([*header, "preset, training time"], rows), _wrapped(note)]


def _order(entries: list[Entry], scores: Scores) -> str:
    """Which of the paper's pairwise comparisons come out the other way."""
    published = {entry: figures[-1] for entry in entries if (figures := entry.published)}
    ours = {entry: scores[entry]["overall"] for entry in published}
    reversals = []
    for winner in sorted(ours, key=lambda entry: -ours[entry]["iou"]):
        beaten = [
            loser.title + _doubt(ours[winner], ours[loser])
            for loser in ours
            if published[winner] < published[loser] and ours[winner]["iou"] > ours[loser]["iou"]
        ]
        reversals += [f"{winner.title} is above {' and '.join(beaten)}"] * bool(beaten)
    if not reversals:
        return "Overall, the paper's order of models comes out."
    return f"Overall, the paper's order of models does not come out. Here {'; '.join(reversals)}."


def _doubt(first: Summary, second: Summary) -> str:
    error = math.hypot(first["sem"] or math.inf, second["sem"] or math.inf)
    return " (within the error)" if first["iou"] - second["iou"] < 2 * error else ""


def _with_error(value: float | None, error: float | None) -> str:
    if value is None:
        return "no frames"
    return f"{value:.1f}" + ("" if error is None else f" ± {error:.1f}")


def _training(summary: Summary) -> str:
    if not (record := summary["training"]):
        return "none"
    if record["device"] == "cpu":
        return f"{record['preset']}, {record['cpu_seconds'] / 60:.1f} CPU min"
    return f"{record['preset']}, {record['seconds'] / 60:.1f} min on {record['device']}"


def _table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _wrapped(text: str) -> str:
    return fill(text, 100, break_on_hyphens=False)
