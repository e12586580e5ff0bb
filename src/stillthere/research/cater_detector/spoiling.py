"""What becomes of a render on its way to a viewer: grading, blur, compression and palettes."""

from __future__ import annotations

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.random import Generator
from PIL import Image as Pillow

from stillthere.core.frames import Image

_BAYER = np.zeros((1, 1))
for _ in range(3):
    _BAYER = np.block([[4 * _BAYER, 4 * _BAYER + 2], [4 * _BAYER + 3, 4 * _BAYER + 1]])
_BYTES = np.arange(256)
_FFMPEG_PALETTE = np.stack([_BYTES % 8 * 36, _BYTES // 8 % 8 * 36, _BYTES // 64 * 85], axis=1)
_TO_YUV, _TO_PALETTE = VideoReformatter(), VideoReformatter()


def spoiled(rng: Generator, image: Image) -> Image:
    """The sides must be multiples of 8."""
    image = _graded(rng, image)
    if rng.random() < 0.4:
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.0)))
    if rng.random() < 0.65:
        quality = int(rng.integers(25, 96))
        _, stored = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])
        image = np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))
    palettes = (None, ffmpeg_gif, ordered_dither, fitted_palette)
    palette = palettes[rng.choice(4, p=(0.45, 0.3, 0.17, 0.08))]
    return palette(rng, image) if palette else image


def _graded(rng: Generator, image: Image) -> Image:
    saturation = rng.uniform(0.8, 1.2)
    mix = saturation * np.eye(3) + (1 - saturation) / 3
    gains = rng.uniform(0.85, 1.15) * rng.uniform(0.96, 1.04, 3)
    curve = (_BYTES[:, None] / 255) ** rng.uniform(0.85, 1.2) * gains * 255 + rng.uniform(-8, 8)
    return np.asarray(cv2.LUT(cv2.transform(image, mix), curve.clip(0, 255).astype(np.uint8)[None]))


def ffmpeg_gif(rng: Generator, image: Image) -> Image:
    """The 256 fixed colours that FFmpeg gives a GIF unless it is told otherwise."""
    frame = _TO_YUV.reformat(av.VideoFrame.from_ndarray(image, format="rgb24"), format="yuv420p")
    plane = _TO_PALETTE.reformat(frame, format="bgr8").planes[0]
    codes = np.frombuffer(bytes(plane), np.uint8).reshape(len(image), -1)[:, : image.shape[1]]
    shift = rng.integers(2, size=2)  # The pattern's phase must not matter.
    return _FFMPEG_PALETTE.astype(np.uint8)[np.roll(codes, shift, (0, 1))]


def ordered_dither(rng: Generator, image: Image) -> Image:
    levels = ((8, 8, 4), (8, 8, 4), (6, 6, 6), (6, 7, 6), (16, 16, 16))[rng.integers(5)]
    step = 255 / (np.array(levels, np.float32) - 1)
    shifts = np.broadcast_to(rng.integers(8, size=(rng.choice((1, 3)), 2)), (3, 2))
    cell = np.dstack([np.roll(_BAYER, shift, (0, 1)) for shift in shifts]).astype(np.float32)
    thresholds = np.tile((cell + 0.5) / 64, (len(image) // 8, image.shape[1] // 8, 1))
    return (np.floor(image / step + thresholds) * step).clip(0, 255).astype(np.uint8)


def fitted_palette(rng: Generator, image: Image) -> Image:
    picture = Pillow.fromarray(image)
    palette = picture.quantize(int(rng.integers(24, 128)), Pillow.Quantize.FASTOCTREE)
    dither = Pillow.Dither.FLOYDSTEINBERG if rng.random() < 0.7 else Pillow.Dither.NONE
    return np.asarray(picture.quantize(palette=palette, dither=dither).convert("RGB"))
