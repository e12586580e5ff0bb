import numpy as np
import pytest
from support.shapes import box_of, draw

from stillthere.detection.backbones import open_backbone
from stillthere.detection.features import CELL_WIDTH, REGION_WIDTH, Features


@pytest.mark.parametrize("name", ["timm/resnet18.a1_in1k", "facebook/dinov2-small"])
def test_two_cones_are_described_more_alike_than_a_cone_and_the_table(name):
    features = Features(open_backbone(name), draw(("cone", 40, 50), ("cone", 140, 90)))
    rows = features.regions(
        np.array([box_of("cone", *at) for at in ((40, 50), (140, 90), (40, 112))])
    )
    assert (features.cells().shape, rows.shape) == ((24 * 18, CELL_WIDTH), (3, REGION_WIDTH))
    cone, other, table = rows[:, :2432]  # The backbone's part of a row.
    assert np.linalg.norm(cone - other) < np.linalg.norm(cone - table)
