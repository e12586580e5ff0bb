import re
from pathlib import Path

import pytest

from stillthere.batch.listing import list_videos
from stillthere.core.errors import InputError


def listed(folder, text):
    (folder / "jobs.csv").write_text(text, encoding="utf-8")
    return list_videos(folder / "jobs.csv", has_targets=False, has_fps=False)


def test_a_folder_is_searched_and_each_result_has_a_name_of_its_own(tmp_path):
    files = "cam10/é 1.MP4", "cam2/a.mp4", "cam2/a.avi", "summary.mov", "stills/1.png", "._b.mp4"
    for file in files:
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).touch()
    names = [entry.name for entry in list_videos(tmp_path, has_targets=True, has_fps=False)]
    assert names == ["cam2/a.avi", "cam2/a.mp4", "cam10/é 1", "summary.mov"]
    assert "stills" in [e.name for e in list_videos(tmp_path, has_targets=True, has_fps=True)]


def test_the_table_in_the_docs(tmp_path):
    page = (Path(__file__).parents[2] / "docs/batch.md").read_text("utf-8")
    first, second = listed(tmp_path, re.search(r"```csv\n(.*?)```", page, re.DOTALL)[1])
    assert (first.video, first.name) == (tmp_path / "cam1/night.mp4", "cam1/night")
    assert [mark.role for mark in first.marks] == ["target", "holder"]
    assert (first.marks[0].frame, second.marks[0].frame) == (0, 36)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffNight 3\r\n\r\nVideo;X1;Y1;X2;Y2;\r\na.mp4;1,5;2;30;40;\r\n",
        "# boxes\nvideo\tx1\ty1\tx2\ty2\tnote\n a.mp4 \t1.5\t2\t30\t40\n",
        "video,x1,y1,x2,y2\na.mp4,1.500,2.000,30.000,40.000",
        'video,box\na.mp4,"[1.5, 2, 30, 40]"',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (entry,) = listed(tmp_path, text)
    assert (entry.name, entry.marks[0].box) == ("a", (1.5, 2, 30, 40))


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("video,x,y,end\na,1,2,9\na,3,4,5", "line 2, 3: the video's lines differ in end"),
        ("video,x,y,w,h\na,1,2,3,4", "not two corners"),
        ("video;x;y\na;1,200;5", "decimals or thousands"),
        ("video;x;y\na;1.438;5\nb;3;4", "decimals or thousands"),
        ("video,x,y,frame\na,1,2,1.000", "decimals or thousands"),
        ("video,x,y,role\na,1,2,cup", "target, holder"),
    ],
)
def test_a_bad_line_is_its_own_videos_fault(tmp_path, text, fault):
    assert fault in listed(tmp_path, text)[0].fault


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,x,y\na,1,2", "no column"),
        ("video\na", "no boxes"),
        ("video,x,y\na\0,1,2", "line 2: no video is named"),
        ("video,box\na,1,2,3,4", "quotes"),
    ],
)
def test_a_table_of_another_form_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        listed(tmp_path, text)
