"""How many of the real clips' wrong checkpoints `review` covers, and with how many of the frames.

Each clip and its variants is tracked live, and judged by `../shared/check-clips`. The signs'
settings were chosen on the first half of the clips: every second one, in order of name. Two signs
were added after a look at the second half. Clips end at their last checkpoint, which favours one of
those: not seen again by the end.
"""

import argparse
import json
import tempfile
from collections import Counter
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from footage import DATA, require_data

import stillthere
from stillthere.formats.rows import row_to_record


def load_judge():
    judge = ModuleType("check_clips")
    SourceFileLoader(judge.__name__, str(DATA.parent / "check-clips")).exec_module(judge)
    return judge


def run(judge, name, case, variant, folder):
    """The result and its checkpoints. Sightings that are already in the folder are replayed."""
    stem = folder / (f"{name}-{variant}" if variant else name)
    video, checks, seen = DATA / "clips" / case["video"], case["checks"], Path(f"{stem}.jsonl")
    if variant:
        original, video, moved = video, Path(f"{stem}.mp4"), Path(f"{stem}.json")
        if not moved.exists():
            moved.write_text(json.dumps(judge.write_variant(original, variant, checks, video)))
        checks = json.loads(moved.read_text())
    if seen.exists():
        return stillthere.reason(seen, live=True), checks
    first, end = checks[0], checks[-1]["frame"] + 1
    result = stillthere.track(video, first["box"], frame=first["frame"], end=end, live=True)
    result.save_sightings(seen)
    return result, checks


def as_cells(row):
    return {key: "" if cell is None else str(cell) for key, cell in row_to_record(row).items()}


def wrong_frames(judge, result, checks):
    rows = {row.frame: as_cells(row) for row in result.rows()}
    seen_box = checks[0]["box"]
    for check in checks[1:]:
        if judge.judge(check, rows.get(check["frame"]), seen_box).fault:
            yield check["frame"]
        if check["is"] == "visible":
            seen_box = check["box"]


def count(judge, result, checks):
    offered = {n for each in result.review() for n in range(each.first_frame, each.last_frame + 1)}
    wrong = set(wrong_frames(judge, result, checks))
    covered, frames = len(wrong & offered), len(result.frames)
    return Counter(covered=covered, wrong=len(wrong), offered=len(offered), frames=frames)


def show(name, total):
    print(
        f"{name}: {total['covered']} of {total['wrong']} wrong checkpoints, with "
        f"{total['offered'] / total['frames']:.1%} of {total['frames']} frames",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the sightings, to use them again")
    keep = parser.parse_args().keep
    require_data()
    judge, halves = load_judge(), [Counter(), Counter()]
    cases = json.loads((DATA / "clips/cases.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        folder = keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for number, (name, case) in enumerate(sorted(cases.items())):
            runs = (run(judge, name, case, each, folder) for each in (None, *case["variants"]))
            total = sum((count(judge, *each) for each in runs), Counter())
            show(name, total)
            halves[number % 2] += total
    show("first half", halves[0])
    show("second half", halves[1])
    show("all", halves[0] + halves[1])


if __name__ == "__main__":
    main()
