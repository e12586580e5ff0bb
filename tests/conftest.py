import pytest

from stillthere.formats import claims


@pytest.fixture(autouse=True, scope="session")
def receipts_of_their_own(tmp_path_factory):
    """So that the tests leave nothing in the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(claims, "cache_folder", lambda: folder)
        yield
