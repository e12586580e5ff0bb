"""Make the shipped `cater` detector: render random pictures, train on them, and export.

It needs the torch extra, and uses one core. No real frame takes part.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch

from stillthere.detection.cater import network_input
from stillthere.detection.loading import SHIPPED, load_detector
from stillthere.research.cater_detector.training import cached_pictures, train


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pictures", type=int, default=9000)
    parser.add_argument("--minutes", type=float, default=55, help="CPU time, rendering apart")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    parser.add_argument("--work", type=Path, default=Path("out/cater"), help="for what is cached")
    parser.add_argument("--output", type=Path, default=SHIPPED["cater"])
    args = parser.parse_args()
    if args.pictures < 1 or not args.minutes > 0:
        parser.error("--pictures and --minutes must be above 0")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    args.output.parent.mkdir(parents=True, exist_ok=True)

    say = partial(print, flush=True)
    pictures = cached_pictures(args.work, args.pictures, say)
    network = train(pictures, args.minutes, args.work / "checkpoint.pt", args.resume, say)
    network.detector().save(args.output)

    image = pictures[0].image
    with torch.no_grad():
        expected = network(torch.from_numpy(network_input(image, 0, len(image))[None]))[0]
    gap = np.abs(load_detector(args.output).outputs(image) - expected.numpy()).max()
    say(f"Wrote {args.output}, {args.output.stat().st_size / 1e6:.1f} MB, {gap:.0e} from PyTorch")
    if not gap < 1e-2:
        raise SystemExit("The exported network does not give what PyTorch gives.")


if __name__ == "__main__":
    main()
