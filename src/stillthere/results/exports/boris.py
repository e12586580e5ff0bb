"""A BORIS project: targets are subjects, and their states and visits are state events."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from stillthere.core.estimates import State
from stillthere.core.rows import Row
from stillthere.results.events import find_spells
from stillthere.results.footage import find_video, source_name
from stillthere.results.steps import steps
from stillthere.results.visits import Visits

if TYPE_CHECKING:
    from stillthere.results.result import Result

FORMAT_VERSION = "7.0"
PLAYERS = "12345678"
TICK_S = 0.001


@dataclass(slots=True)
class _Bout:
    code: str
    first: Row
    last_frame: int
    end_s: float


def write_boris(result: Result, file: TextIO) -> None:
    bouts = [*_states(result), *_visits(result)]
    states = [state.value for state in State]
    places = [*map(_code, (*result.zones, *result.shelters)), *(bout.code for bout in bouts)]
    codes = dict.fromkeys(states, "state")
    codes |= {code: "place" for code in places if code not in states}
    name = Path(source_name(result.meta)).stem.strip() or "stillthere"
    date = datetime.now().isoformat(timespec="seconds")
    observation = {
        **_media(result),
        "date": date,
        "description": "",
        "time offset": 0.0,
        "events": sorted(event for bout in bouts for event in _events(bout)),
        "observation time interval": [0, 0],
        "independent_variables": {},
        "visualize_spectrogram": False,
        "visualize_waveform": False,
        "close_behaviors_between_videos": False,
    }
    subjects = [{"key": "", "name": _plain(name), "description": ""} for name in result.targets]
    project = {
        "project_format_version": FORMAT_VERSION,
        "project_name": name,
        "project_date": date,
        "project_description": "Tracked by stillthere.",
        "time_format": "s",
        "subjects_conf": dict(enumerate(subjects)),
        "behaviors_conf": dict(enumerate(_behaviour(*pair, states) for pair in codes.items())),
        "behavioral_categories": ["state", "place"],
        "observations": {name: observation},
        "independent_variables": {},
        "coding_map": {},
        "behaviors_coding_map": [],
        "converters": {},
    }
    json.dump(project, file)  # In ASCII, since BORIS reads it in the system's own encoding.
    file.write("\n")


def _states(result: Result) -> Iterator[_Bout]:
    for spells in find_spells(result.frames, result.fps).values():
        for state, group in groupby(spells, lambda spell: spell.first.state):
            bout = None
            for spell in group:
                if bout is None or bout.last_frame + 1 != spell.first.frame:
                    yield (bout := _Bout(state.value, spell.first, 0, 0.0))
                bout.last_frame, bout.end_s = spell.last_frame, spell.end_s


def _visits(result: Result) -> list[_Bout]:
    """The same stays that the measures count."""
    visits, bouts = Visits(result.zones), []
    latest: dict[tuple[str, str], _Bout] = {}
    for step in steps(result.frames, result.fps):
        for place, stayed, _ in visits.stays(step):
            row = stayed.row
            bout = latest.get((row.target, place))
            if bout is None or bout.last_frame + 1 != row.frame:
                bout = latest[row.target, place] = _Bout(_code(place), row, 0, 0.0)
                bouts.append(bout)
            bout.last_frame, bout.end_s = row.frame, stayed.end_s
    return bouts


def _events(bout: _Bout) -> Iterator[list[Any]]:
    """Its start and its stop. The stop comes a tick early, so that exclusive states never meet."""
    start_s = bout.first.time
    stop_s = max(bout.end_s - TICK_S, start_s + TICK_S)
    for time, frame in ((start_s, bout.first.frame), (stop_s, bout.last_frame)):
        yield [round(time, 3), _plain(bout.first.target), bout.code, "", "", int(frame)]


def _behaviour(code: str, category: str, states: list[str]) -> dict[str, Any]:
    excluded = [state for state in states if state != code and code in states]
    return {
        "type": "State event",
        "key": "",
        "code": code,
        "description": "",
        "color": "",
        "category": category,
        "modifiers": {},
        "excluded": ",".join(excluded),
        "coding map": "",
    }


def _media(result: Result) -> dict[str, Any]:
    """With no video file to play, it is what BORIS calls a live observation."""
    video = find_video(result)
    if video is None or video.path is None or not video.path.is_file():
        return {"type": "LIVE", "file": [], "scan_sampling_time": 0}
    path = video.path.resolve().as_posix()
    facts = {
        "length": (video.frame_count_hint or video.count()) / video.fps,
        "fps": video.fps,
        "hasVideo": True,
        "hasAudio": False,  # It only decides whether BORIS offers to plot the sound.
    }
    return {
        "type": "MEDIA",
        "file": {player: [path] if player == "1" else [] for player in PLAYERS},
        "media_info": {**{key: {path: fact} for key, fact in facts.items()}, "offset": {"1": 0.0}},
    }


def _code(place: str) -> str:
    return f"in {_plain(place)}"


def _plain(name: str) -> str:
    """BORIS parts the fields of its analyses with a bar."""
    return name.replace("|", "¦").strip()
