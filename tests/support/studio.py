"""Small scenes under CATER's camera, for the tests of the renderers."""

import numpy as np

from stillthere.core.boxes import Size
from stillthere.simulation.pinhole import Camera
from stillthere.simulation.scene import Body, Material, Scene, Shape

EYE = (7.5, -6.5, 5.3)
RED = Material((200, 20, 20))


def camera(eye=EYE, width=160):
    size = Size(width, width * 3 // 4)
    return Camera.looking_at(eye, (0, 0, 0), size=size, focal_px=width * 350 / 320)


def body(shape=Shape.SPHERE, places=((0, 0, 1),), material=RED, radius=1.0, **more):
    return Body(str(shape), shape, radius, material, np.array(places, float), **more)


def studio(*bodies, eye=EYE, width=160, **more):
    return Scene(camera(eye, width), bodies, **more)


def box_of(mask):
    """The edges of the pixels that are set."""
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])


def is_red(image):
    red, green, _ = image.astype(int).transpose(2, 0, 1)
    return red > 1.5 * green + 10
