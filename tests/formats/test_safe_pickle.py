import base64
import pickle

import numpy as np
import pytest

from stillthere.core.errors import InputError
from stillthere.formats.safe_pickle import read_pickle

# {"bb": np.array([[1, 2, 30, 40]], "int16"), "one": np.int64(7)} as NumPy 1.26.4 writes it.
FROM_NUMPY_1 = {
    4: "gASV4QAAAAAAAAB9lCiMAmJilIwVbnVtcHkuY29yZS5tdWx0aWFycmF5lIwMX3JlY29uc3RydWN0lJOUjAVudW1w"
    "eZSMB25kYXJyYXmUk5RLAIWUQwFilIeUUpQoSwFLAUsEhpRoBYwFZHR5cGWUk5SMAmkylImIh5RSlChLA4wBPJROTk5K"
    "/////0r/////SwB0lGKJQwgBAAIAHgAoAJR0lGKMA29uZZRoAowGc2NhbGFylJOUaA6MAmk4lImIh5RSlChLA2gSTk5O"
    "Sv////9K/////0sAdJRiQwgHAAAAAAAAAJSGlFKUdS4=",
    5: "gAWV4gAAAAAAAAB9lCiMAmJilIwSbnVtcHkuY29yZS5udW1lcmljlIwLX2Zyb21idWZmZXKUk5QolggAAAAAAAAA"
    "AQACAB4AKACUjAVudW1weZSMBWR0eXBllJOUjAJpMpSJiIeUUpQoSwOMATyUTk5OSv////9K/////0sAdJRiSwFLBIaU"
    "jAFDlHSUUpSMA29uZZSMFW51bXB5LmNvcmUubXVsdGlhcnJheZSMBnNjYWxhcpSTlGgIjAJpOJSJiIeUUpQoSwNoDE5O"
    "Tkr/////Sv////9LAHSUYkMIBwAAAAAAAACUhpRSlHUu",
}
ARRAYS = [
    np.arange(8).reshape(2, 4),
    np.arange(8, dtype=">i4").reshape(2, 4),
    np.asfortranarray(np.arange(6, dtype="float32").reshape(2, 3)),
    np.arange(24).reshape(2, 3, 4).transpose(1, 0, 2),
    np.arange(10)[::3],
    np.array([True, False]),
    np.empty((0, 4)),
]


@pytest.fixture
def reread(tmp_path):
    def reread(content):
        path = tmp_path / "video.pkl"
        path.write_bytes(content)
        return read_pickle(path)

    return reread


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_arrays_and_containers_come_back_from_every_protocol(reread, protocol):
    plain = {"text": "é", "nested": ([1, 2.5], None), "set": {3}, "bytes": b"\xff"}
    read = reread(pickle.dumps({"arrays": ARRAYS, "scalar": np.float32(0.5), **plain}, protocol))
    for found, written in zip(read.pop("arrays"), ARRAYS, strict=True):
        assert found.shape == written.shape
        assert found.tolist() == written.tolist()
    assert read == {"scalar": 0.5, **plain}


@pytest.mark.parametrize("protocol", FROM_NUMPY_1)
def test_reads_what_numpy_1_wrote(reread, protocol):
    read = reread(base64.b64decode(FROM_NUMPY_1[protocol]))
    assert (read["bb"].tolist(), read["one"]) == ([[1, 2, 30, 40]], 7)


@pytest.mark.parametrize("protocol", [0, 2, 5])
def test_a_pickle_that_would_run_code_is_refused_and_runs_none(reread, tmp_path, protocol):
    class MakesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "made"), "w")

    with pytest.raises(InputError, match=r"video\.pkl is refused: it names _?io\.open"):
        reread(pickle.dumps({"bb": [MakesAFile()]}, protocol))
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "value", [np.array([[1], "a"], object), np.zeros(2, "i4,i4"), np.load, np.ndarray, range(3)]
)
def test_other_things_from_numpy_and_python_are_refused(reread, value):
    with pytest.raises(InputError, match="is refused"):
        reread(pickle.dumps([value]))


def test_a_pickle_cut_anywhere_is_named(reread):
    content = pickle.dumps({"bb": ARRAYS[:2]})
    for length in range(0, len(content), 7):
        with pytest.raises(InputError, match=r"video\.pkl is cut short"):
            reread(content[:length])


def test_a_list_that_is_shared_many_times_over_stays_shared(reread):
    nested = [1]
    for _ in range(60):
        nested = [nested, nested]
    read = reread(pickle.dumps(nested))
    assert read[0] is read[1]
