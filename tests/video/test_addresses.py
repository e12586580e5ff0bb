from pathlib import Path

import pytest

from stillthere import InputError, open_video
from stillthere.core.addresses import is_address, scrubbed, shown


@pytest.mark.parametrize("host", ["127.0.0.1:8080", "[::1]:554", "localhost"])
@pytest.mark.parametrize(
    "password", ["SECRET", "SE/CRET", "12?CRET", "SE@CRET", "SE#CRET", "S@E/C?R#E:T", "SE CRET"]
)
def test_only_the_scheme_host_and_port_are_shown(host, password):
    address = f"rtsp://admin:{password}@{host}/live?token=SE@CRET"
    for given in (address, Path(address)):
        assert is_address(given)
        assert shown(given) == f"rtsp://{host}"
        assert scrubbed(f"No '{given}', sorry.") == f"No 'rtsp://{host}', sorry."


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        ("http://cam/user=admin&password=SECRET&channel=1", "http://cam"),
        ("http://cam.example/user=admin&password=SE@CRET", "http://cam.example"),
        ("http://admin:SE/CRET@cam.example:81/a", "http://cam.example:81"),
        ("http://admin:S@E/CRET@cam/a", "http://…"),
        ("http://admin:SECRET", "http://…"),
    ],
)
def test_a_host_in_doubt_is_left_out(address, expected):
    assert shown(address) == scrubbed(address) == scrubbed(expected) == expected


def test_each_address_in_a_message_is_cut_and_the_rest_is_kept():
    message = "http://a:81/x=1 and (tcp://me:pw@b:2) failed: ask me@example.org"
    assert scrubbed(message) == "http://a:81 and (tcp://b:2) failed: ask me@example.org"


@pytest.mark.parametrize("source", ["a.mp4", "C:/a.mp4", "day1:/a@b.mp4", "camera:0", "-", None])
def test_other_sources_are_left_alone(source):
    assert not is_address(source)
    assert shown(source) == scrubbed(str(source)) == str(source)


def test_an_address_is_no_stored_video():
    with pytest.raises(InputError, match=r"^http://cam\.invalid is an address"):
        open_video(Path("http://admin:SECRET@cam.invalid/a.mp4"))
