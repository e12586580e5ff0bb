"""What a plain install can do, and what it says where something is missing."""

import subprocess
import sys

import pytest
from support.command import run

from stillthere.core.errors import MissingExtraError
from stillthere.detection.backbones import open_backbone
from stillthere.pretrained.runtime import pick_device
from stillthere.reasoning import make_reasoner

NO_DESKTOP = """
reason = "libGL.so.1: cannot open shared object file: No such file or directory"
raise ImportError(reason, name="cv2")
"""


@pytest.fixture
def plain(monkeypatch):
    for module in ("torch", "transformers"):
        monkeypatch.setitem(sys.modules, module, None)


def test_tracking_teaching_and_the_learned_reasoners_import_no_pytorch():
    code = """
import sys
sys.modules["torch"] = sys.modules["transformers"] = None
import stillthere, stillthere.sources.pixels.source, stillthere.research.evaluation
for name in stillthere.__all__:
    getattr(stillthere, name)
stillthere.reasoning.make_reasoner("opnet", [1])
"""
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("command", ["train", "report"])
def test_a_command_that_trains_names_the_extra(plain, command, tmp_path):
    outcome = run(command, tmp_path)
    assert outcome.code == 1
    assert 'pip install ".[torch]"' in outcome.err


def test_the_cpu_is_chosen_and_a_gpu_names_the_extra(plain):
    assert pick_device("auto") == "cpu"
    with pytest.raises(MissingExtraError, match="--device cuda needs the torch extra"):
        pick_device("cuda")


def test_pytorchs_own_files_and_the_dino_backbone_name_the_extra(plain, tmp_path):
    for name in ("opnet.pth", "model.safetensors"):
        (tmp_path / name).touch()
    (tmp_path / "config.json").write_text('{"model_type": "dinov2"}')
    with pytest.raises(MissingExtraError, match=r"\[torch\]"):
        make_reasoner(str(tmp_path / "opnet.pth"), [1])
    with pytest.raises(MissingExtraError, match=r"\[torch\]"):
        open_backbone(tmp_path)


@pytest.mark.parametrize(
    "words",
    [
        ["-m", "stillthere", "demo"],
        ["-c", "from stillthere import teach"],
        ["-c", "import stillthere; stillthere.Tracker((1, 1, 9, 9))"],
    ],
)
def test_a_server_without_a_desktop_is_told_which_opencv_to_install(tmp_path, words):
    (tmp_path / "cv2.py").write_text(NO_DESKTOP)
    done = subprocess.run([sys.executable, *words], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("pip install --force-reinstall --no-deps opencv-python-headless\n")
    assert ("Traceback" in done.stderr) == (words[0] == "-c")
