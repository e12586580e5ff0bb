"""Fails when tracking gets worse on real detections. benchmarks/mot17.py has the whole score."""

import pytest
from support.boxes import oracle, shared

import stillthere


@pytest.mark.parametrize(("live", "least"), [(True, 53), (False, 57)], ids=["live", "hindsight"])
def test_hota_on_mot17_09(tmp_path, live, least):
    trackeval, sequence = oracle("trackeval"), shared("mot17/MOT17-09")
    result = stillthere.track_detections(sequence / "det/det.txt", live=live, sparse=True)
    assert (result.fps, result.size, len(result.frames)) == (30, (1920, 1080), 525)
    result.export(tmp_path / "ours" / "data" / "MOT17-09.txt")
    dataset = trackeval.datasets.MotChallenge2DBox(
        {
            "GT_FOLDER": str(sequence.parent),
            "TRACKERS_FOLDER": str(tmp_path),
            "SKIP_SPLIT_FOL": True,
            "SEQ_INFO": {"MOT17-09": 525},
        }
    )
    raw = dataset.get_raw_seq_data("ours", "MOT17-09")
    prepared = dataset.get_preprocessed_seq_data(raw, "pedestrian")
    assert 100 * trackeval.metrics.HOTA().eval_sequence(prepared)["HOTA"].mean() > least
