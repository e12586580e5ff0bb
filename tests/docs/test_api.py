import inspect
import re
import runpy
from pathlib import Path

import pytest

import stillthere

CHECKOUT = Path(__file__).parents[2]
PAGE = (CHECKOUT / "docs/api.md").read_text("utf-8")


def test_the_reference_is_current():
    written = runpy.run_path(str(CHECKOUT / "scripts/api_reference.py"))["Reference"]().page()
    assert written == PAGE, "docs/api.md is out of date. Run: make api"


@pytest.mark.parametrize("name", stillthere.__all__)
def test_a_public_name_is_there_with_its_summary_and_every_argument(name):
    section = re.search(rf"^### {name}\n(.*?)^##", PAGE, re.DOTALL | re.MULTILINE)[1]
    value = getattr(stillthere, name)
    assert inspect.getdoc(value).splitlines()[0] in section
    members = vars(value) if inspect.isclass(value) else {name: value}
    for key, member in members.items():
        if inspect.isfunction(member) and not key.startswith("_"):
            assert f"{key}(" in section
            for argument in set(inspect.signature(member).parameters) - {"self"}:
                assert re.search(rf"\b{argument}: |\*{argument}\b", section), (key, argument)
