"""The rows of the paper's tables: what we run for each, and what the paper printed."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.reasoning.learned.architectures import TITLES
from stillthere.research.training.recipes import Setting

Figures = tuple[float, ...]

# Visible, occluded, contained, carried and overall. Its tracker is DaSiamRPN.
PUBLISHED: dict[Setting, dict[str, Figures]] = {
    Setting.DETECTOR: {
        "tracker": (90.27, 53.62, 39.98, 34.45, 71.23),
        "heuristic": (90.06, 47.03, 55.36, 55.87, 76.91),
        "lstm": (81.60, 59.80, 49.18, 21.53, 67.20),
        "nonlinear-lstm": (88.25, 70.14, 55.66, 24.58, 73.53),
        "transformer-lstm": (90.82, 80.40, 70.71, 28.25, 80.27),
        "opnet-mlp": (88.11, 55.32, 65.18, 57.59, 78.85),
        "opnet": (88.89, 78.83, 76.79, 56.04, 81.94),
    },
    Setting.PERFECT: {
        "tracker": (90.27, 53.62, 39.98, 34.45, 71.23),
        "heuristic": (95.59, 30.40, 59.81, 59.33, 81.24),
        "lstm": (75.22, 50.52, 45.10, 19.12, 61.41),
        "nonlinear-lstm": (88.63, 65.73, 58.77, 23.89, 74.53),
        "transformer-lstm": (93.99, 81.31, 75.75, 28.01, 83.78),
        "opnet-mlp": (88.11, 19.39, 77.40, 78.25, 83.84),
        "opnet": (88.78, 67.79, 83.47, 76.42, 85.44),
    },
    Setting.VISIBLE: {
        "lstm": (88.61, 80.39, 68.35, 27.39, 78.09),
        "nonlinear-lstm": (89.30, 82.49, 67.25, 27.34, 78.15),
        "transformer-lstm": (88.33, 83.74, 69.93, 27.65, 78.43),
        "opnet-mlp": (88.45, 48.03, 10.95, 7.28, 61.18),
        "opnet": (88.95, 81.84, 69.01, 27.50, 78.50),
    },
}
# Percent right, and the distance in cells. The paper quotes the first three from CATER's.
PUBLISHED_CELLS = {
    "DaSiamRPN": (33.9, 2.4),
    "TSN + LSTM": (25.6, 2.6),
    "R3D + LSTM": (60.2, 1.2),
    "OPNet": (74.8, 0.54),
}
_RULES = {"tracker": "Tracker (CSRT)", "heuristic": "Heuristic", "last-seen": "`last-seen`"}


@dataclass(frozen=True, slots=True)
class Entry:
    """One row of ours."""

    setting: Setting
    model: str
    variant: str = ""
    """is-cone, shipped or hindsight."""

    @property
    def name(self) -> str:
        return "-".join(filter(None, (self.model, self.variant, self.setting)))

    @property
    def title(self) -> str:
        plain = (TITLES | _RULES).get(self.model, f"`{self.model}`")
        return f"{plain}, {self.variant}" if self.variant else plain

    @property
    def is_trained_here(self) -> bool:
        return self.model in TITLES and self.variant != "shipped"

    @property
    def published(self) -> Figures | None:
        return None if self.variant else PUBLISHED[self.setting].get(self.model)


def table_entries(setting: Setting) -> list[Entry]:
    """Rules learn nothing, so in the visible-only table they are as with the detector."""
    entries = [Entry(setting, model) for model in PUBLISHED[setting]]
    if setting is Setting.PERFECT:
        entries += [Entry(setting, "opnet", variant) for variant in ("is-cone", "shipped")]
    seeing = Setting.DETECTOR if setting is Setting.VISIBLE else setting
    ours = ("last-seen", ""), ("belief", ""), ("belief", "hindsight")
    return entries + [Entry(seeing, *each) for each in ours]


def all_entries() -> list[Entry]:
    return list(dict.fromkeys(entry for setting in Setting for entry in table_entries(setting)))
