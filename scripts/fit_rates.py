"""Fit the reasoner's rates and its confidence on simulated scenes of hiding.

Each scene is tracked once, and its sightings are kept in out/hiding: delete them after a change to
perception. A search then changes one rate at a time, for the least squared error of `confidence`
and the fewest wrong frames. It writes reasoning/belief/outlined/rates.json.
"""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from stillthere.formats.sightings import read_sightings
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.belief.outlined.rates import RATES, RATES_FILE
from stillthere.simulation.hiding import hiding_scene
from stillthere.simulation.scoring import calibration_error, score_hiding

sys.path.insert(0, str(Path(__file__).parents[1] / "benchmarks"))
from hiding import share_right, tracked

CACHE = Path("out/hiding")
CHANCES = ("holds", "agent_", "drops", "scenery_hides", "pushed", "falls", "vanishes")
STEEPEST_SLOPE = 1.8
"""Real footage is harder than these scenes, so their whole gain in certainty is not taken."""
STEPS = (0.6, 0.3)
LEAST_GAIN = 0.0005
"""Most scenes are right with any rates, so a change must earn more than one scene's luck."""


def scene_of(seed):
    path = CACHE / f"{seed}.sightings.jsonl"
    if not path.exists():
        tracked(seed, "default", CACHE)[1].save_sightings(path)
    return hiding_scene(seed).truth, read_sightings(path).frames


def scores_of(scenes):
    for truth, frames in scenes:
        reasoner = make_reasoner("belief", [1])
        yield score_hiding(truth, [reasoner.update(f)[1] for f in frames], [{}] * len(frames))


def loss(scenes):
    scores = list(scores_of(scenes))
    misses = np.concatenate([score.confidences - score.hits for score in scores])
    return np.mean(misses**2) + 1 - share_right(scores)


def stepped(name, value, step):
    if name == "confidence_slope":
        return min(value * np.exp(step), STEEPEST_SLOPE)
    return float(expit(logit(value) + step) if name.startswith(CHANCES) else value * np.exp(step))


def report(scenes):
    scores = list(scores_of(scenes))
    print(f"{share_right(scores):.1%} right, calibration error {calibration_error(scores):.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=66)
    scenes = [scene_of(seed) for seed in range(parser.parse_args().scenes)]
    report(scenes)
    best = loss(scenes)
    for step in STEPS:
        for name, value in asdict(RATES).items():
            for trial in (stepped(name, value, step), stepped(name, value, -step)):
                setattr(RATES, name, round(trial, 3))
                if (found := loss(scenes)) < best - LEAST_GAIN:
                    print(f"{name}: {value} to {trial:.3f}, loss {found:.4f}", flush=True)
                    best = found
                    break
                setattr(RATES, name, value)
    report(scenes)
    RATES_FILE.write_text(json.dumps(asdict(RATES), indent=1) + "\n")


if __name__ == "__main__":
    main()
