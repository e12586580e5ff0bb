from itertools import count

import pytest

from stillthere.cli import progress


def lines_of(monkeypatch, capsys, steps, total, step_s):
    monkeypatch.setattr(progress.time, "monotonic", count(0, step_s).__next__)
    with progress.progress_bars() as report:
        for done in range(1, steps + 1):
            report("tracking", done, total)
    return capsys.readouterr().err.splitlines()


@pytest.mark.parametrize(
    ("step_s", "told"), [(1.0, [2000, 4000, 6000, 8000]), (0.0001, [8000])], ids=["hours", "quick"]
)
def test_a_log_gets_a_line_for_each_quarter_at_most(monkeypatch, capsys, step_s, told):
    lines = lines_of(monkeypatch, capsys, 8000, 8000, step_s)
    assert lines == [f"tracking: {done}/8000" for done in told]


def test_with_no_end_in_sight_the_lines_grow_rare(monkeypatch, capsys):
    assert len(lines_of(monkeypatch, capsys, 8000, None, 1.0)) == 5
