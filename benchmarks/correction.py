"""How long the page takes over "it is in that one", on a simulated game of 10 seconds.

The game is tracked once with the real model. Then each round sends the correction and fetches the
new result over HTTP, as the page does, and counts the hidden frames that have moved.
"""

import argparse
import statistics
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import httpx

from stillthere.core.boxes import Size
from stillthere.simulation.games import demo_game
from stillthere.video import VideoWriter
from stillthere.web.server import address, listen, make_server
from stillthere.web.session import Session

SECONDS = 10


def write_game(path, width):
    """The demo's game, slowed down to last 10 seconds at its own frame rate."""
    game = demo_game(Size(width, width * 9 // 16))
    length = round(SECONDS * game.fps)
    with VideoWriter(path, game.size, game.fps) as writer:
        written = 0
        for shown, image in enumerate(game.images(), 1):
            while written < shown * length / game.frame_count:
                writer.write(image)
                written += 1
    return game.first_box


def change(http, *changes):
    """Seconds until the new rows and the queue have arrived, and the frames."""
    began = time.perf_counter()
    http.patch("project", json={"changes": changes}).raise_for_status()
    http.get("state")
    frames = http.get("result").json()["frames"]
    return time.perf_counter() - began, [(rows[0], holders) for _, _, rows, holders in frames]


def measure(http, box, rounds):
    ball = {"id": 1, "name": "ball", "role": "target", "frame": 0, "box": box}
    change(http, {"kind": "object", "key": 1, "isNew": True, "after": ball})
    job = http.post("jobs/track").json()
    while job["status"] == "running":
        time.sleep(1)
        job = http.get("state").json()["job"]
    if job["error"]:
        raise SystemExit(job["error"])
    _, before = change(http)
    hidden = [index for index, (row, _) in enumerate(before) if row[1] != "visible"]
    seconds, shares = [], []
    for index in hidden[len(hidden) // (2 * rounds) :: len(hidden) // rounds][:rounds]:
        row, holders = before[index]
        name, box = next(holder for holder in holders if holder[0] not in row[4])
        said = {"target": 1, "frame": index, "kind": "in", "box": box}
        took_s, after = change(http, {"kind": "correction", "key": [1, index], "after": said})
        seconds.append(took_s)
        shares.append(statistics.mean(after[at][0][4][:1] == [name] for at in hidden))
        change(http, {"kind": "correction", "key": [1, index], "before": said})
    print(
        f"{len(before)} frames, {len(hidden)} of them hidden; {rounds} corrections: "
        f"median {statistics.median(seconds):.2f} s, longest {max(seconds):.2f} s; "
        f"each moved at least {min(shares):.0%} of the hidden frames"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=640)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        box = write_game(video := Path(scratch, "game.mp4"), args.width)
        with listen(0) as listener, closing(Session.open(video)) as session:
            url, server = f"{address(listener)}api/", make_server(session)
            thread = threading.Thread(target=server.run, args=[[listener]])
            thread.start()
            try:
                with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                    measure(http, [float(edge) for edge in box], args.rounds)
            finally:
                server.should_exit = True
                thread.join()


if __name__ == "__main__":
    main()
