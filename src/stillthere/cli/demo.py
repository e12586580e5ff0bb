"""`stillthere demo`."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stillthere.cli.export import Force
from stillthere.cli.progress import progress_bars
from stillthere.cli.track import Device, Quality, Segmenter
from stillthere.core.progress import Progress

if TYPE_CHECKING:
    from stillthere.results.result import Result
    from stillthere.simulation.truth import Game

RIGHT_ENOUGH = 0.9

# fmt: off
Output = Annotated[Path, Option("--output", "-o", metavar="FILE", help=(
    "The video with the result drawn on it. The plain game and the rows go beside it."))]
Seed = Annotated[int | None, Option("--seed", metavar="N", min=0, help=(
    "Play another game, drawn at random from this number."))]
# fmt: on


def demo(
    output: Output = Path("demo.mp4"),
    seed: Seed = None,
    segmenter: Segmenter = None,
    device: Device = "auto",
    quality: Quality = "default",
    force: Force = False,
) -> None:
    """Render a shell game, track its ball, and say if that was right.

    The tracker gets only the video and the ball's first box. It runs live, so the reveal
    at the end cannot give the answer away. The first run fetches its two models from the Hugging
    Face hub, and converts them.
    """
    import stillthere
    from stillthere.formats.claims import Origin, claim
    from stillthere.simulation.games import demo_game, shell_game
    from stillthere.sources import setup_for
    from stillthere.sources.settings import Settings
    from stillthere.video.writer import encoding_for

    encoding_for(output)
    plain, rows = output.with_name(f"{output.stem}-game.mp4"), output.with_suffix(".csv")
    origin = Origin("demo", str(plain))
    with claim([output, plain, rows], origin, force=force), progress_bars() as report:
        report("loading the model", 0, 1)
        game = demo_game() if seed is None else shell_game(seed)
        box = [round(edge) for edge in game.first_box]
        # A model that cannot be fetched should fail now, not after the game has been rendered.
        setup_for(Settings(segmenter=segmenter, device=device, quality=quality)).load()
        report("loading the model", 1, 1)
        _write_game(game, plain, report)
        result = stillthere.track(
            plain,
            {"ball": box},
            live=True,
            progress=report,
            segmenter=segmenter,
            device=device,
            quality=quality,
        )
        result.save(rows)
        stillthere.render(result, plain, output, progress=report)
    print(result.story())
    print(verdict(game, result))
    print(f"Watch {output}. The rows are in {rows}. The same run, as you would type it:")
    print(
        f"  stillthere track {shlex.quote(str(plain))} --box ball={','.join(map(str, box))} --live "
        f"-o {shlex.quote(str(rows))} --render {shlex.quote(str(output))} --force"
    )


def verdict(game: Game, result: Result) -> str:
    """Whether the ball was in the right cup, by the game's exact labels."""
    from stillthere.core.estimates import Estimate
    from stillthere.simulation.scoring import score_game

    estimates = [Estimate(r.box, r.state, tuple(map(int, r.holders))) for r in result.rows()]
    holders = [{int(name): box for name, box in frame.holders.items()} for frame in result.frames]
    score = score_game(game.truth, estimates, holders)
    word = "Right" if score.share_right >= RIGHT_ENOUGH else "Partly right"
    return (
        f"{word if score.right_at_end else 'Wrong'}: it had the true cup on {score.right_frames} "
        f"of {score.hidden_frames} hidden frames ({score.share_right:.0%}), "
        f"{'and' if score.right_at_end else 'but not'} on the last one before the reveal."
    )


def _write_game(game: Game, path: Path, report: Progress) -> None:
    from stillthere.video import VideoWriter

    report("making the game", 0, game.frame_count)
    with VideoWriter(path, game.size, game.fps, crf=16) as writer:
        for done, image in enumerate(game.images(), 1):
            writer.write(image)
            report("making the game", done, game.frame_count)
