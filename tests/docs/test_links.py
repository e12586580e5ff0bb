"""Every link in the manual leads to a file, and to a heading if it names one."""

import re

import pytest
from support.examples import PAGES


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield link


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    assert not list(broken_links(page))


def test_a_broken_link_is_caught(tmp_path):
    page = tmp_path / "new.md"
    page.write_text("# It's here\n[a](#its-here) [b](new.md#there) ![c](gone.png)")
    assert list(broken_links(page)) == ["new.md#there", "gone.png"]
