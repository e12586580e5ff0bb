"""Install stillthere as a user would, in fresh environments outside the checkout, on Linux.

Usage: check_install.py [CHECK ...]. With none named, it runs them all:

  wheel        the working tree's wheel and an empty model cache: size, time, memory, commands and
               extras, and then as if on a server without a desktop's libraries
  git          the last commit through git, with no network
  supervision  after supervision and the oldest OpenCV that is supported, in its desktop build
  opencv       after the newest OpenCV, in its desktop build
  av           beside the oldest PyAV that is supported
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import venv
import zipfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check", "--quiet"]
NEEDS_EXTRA = {
    "web": "open demo-game.mp4 --no-browser",
    "cluster": "simulate scenes --test 1 --scheduler tcp://127.0.0.1:{closed_port}",
    "blender": "simulate scenes --test 1 --renderer blender",
    "rcnn": "teach demo-game.mp4 --box cup=100,100,200,200 --method rcnn",
    "torch": "train scenes",
}
NEEDS_NO_EXTRA = [
    "export demo.csv --format mot -o demo.txt",
    "track --detections demo.txt --fps 10 -o again.csv",
    "score again.csv --labels demo.txt",
    "review demo.csv",
    "measure demo.csv -o measures.csv",
    "plot demo.csv",
]
MOST_INSTALLED_MB, MOST_MEMORY_MB, MOST_WAIT_S = 900, 1000, 60
OLD_OPENCV, OLD_AV = "opencv-python==4.10.*", "av==14.*"
FETCH = """
from stillthere.sources.pixels.embedding import find_embedder_weights
from stillthere.sources.pixels.sam.weights import find_weights

find_weights(None), find_embedder_weights(None)
"""
DRAW_TWO_FRAMES = """
from pathlib import Path
from PIL import Image, ImageDraw

Path("frames").mkdir()
for number in range(2):
    image = Image.new("RGB", (640, 480), "white")
    ImageDraw.Draw(image).ellipse((300 + number, 200, 360 + number, 260), "red")
    image.save(f"frames/{number}.png")
"""
DESCRIBE_OPENCV = "import cv2; print(cv2.__version__, cv2.getBuildInformation())"
# A call that fails at once here could wait for minutes on a network that drops packets.
NOTE_CALLS = """
import sys

def note(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        with open({log!r}, "a") as log:
            print(event, args, file=log)

sys.addaudithook(note)
"""
missed = []


def require(holds, claim, details=""):
    if not holds:
        sys.exit(f"FAILED: {claim}\n{details}")
    print(f"ok: {claim}", flush=True)


def compare(value, limit, claim):
    """A figure over its target fails the run, but lets the other checks go on."""
    print(f"{'ok' if value < limit else 'MISSED'}: {claim} (target: under {limit})", flush=True)
    if value >= limit:
        missed.append(claim)


def build_wheel(folder):
    subprocess.run([*PIP, "wheel", "--no-deps", "--wheel-dir", folder, CHECKOUT], check=True)
    (wheel,) = folder.glob("*.whl")
    source = CHECKOUT / "src"
    files = (path.relative_to(source) for path in source.glob("stillthere/**/*") if path.is_file())
    wanted = {
        path.as_posix() for path in files if not re.search(r"__pycache__|/\.", path.as_posix())
    }
    with zipfile.ZipFile(wheel) as packed:
        missing = wanted - set(packed.namelist())
    require(not missing, f"the wheel has all {len(wanted)} files of the package", sorted(missing))
    return wheel


class User:
    """Someone with an empty folder, a new environment, and nothing else on their PATH."""

    def __init__(self, folder):
        self.folder, self.peak_mb = folder, 0
        venv.create(folder / "env", symlinks=True)
        programs = folder / "env" / "bin"
        ours = (
            "PYTHON",
            "STILLTHERE_",
            "VIRTUAL_ENV",
            "HF_HUB_OFFLINE",
            "HF_HUB_CACHE",
            "HF_ASSETS",
            "NUMBA_CACHE",
        )
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        self.env |= {
            "PATH": str(programs),
            "HF_HOME": str(folder.parent / "models"),
            "XDG_CACHE_HOME": str(folder / "cache"),
        }

    def pip(self, *words):
        command = [*PIP, "--python", self.folder / "env/bin/python", *words]
        env = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
        subprocess.run(command, check=True, cwd=self.folder, env=env)

    def python(self, code):
        done = self._call(["python", "-c", code])
        if done.returncode:
            sys.exit(f"FAILED: {code}\n{done.stderr}")
        return done.stdout

    def run(self, words, under=()):
        return self._call([*under, "stillthere", *words.split()])

    def _call(self, command):
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
            child = subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=out, stderr=err)
            _, status, usage = os.wait4(child.pid, 0)
            child.returncode = os.waitstatus_to_exitcode(status)
            self.peak_mb = max(self.peak_mb, usage.ru_maxrss * 1024 / 1e6)
            self.cpu_s = usage.ru_utime + usage.ru_stime
            out.seek(0), err.seek(0)
            return subprocess.CompletedProcess(command, child.returncode, out.read(), err.read())

    def check_size(self):
        files = [path for path in (self.folder / "env").rglob("*") if not path.is_symlink()]
        size_mb = sum(path.stat().st_size for path in files if path.is_file()) / 1e6
        packages = {path.name for path in files if path.parent.name == "site-packages"}
        require(not packages & {"torch", "scipy"}, "a plain install has no PyTorch and no SciPy")
        compare(size_mb, MOST_INSTALLED_MB, f"it takes {size_mb:.0f} MB, with its bytecode")

    def check_first_row(self):
        self.python(DRAW_TWO_FRAMES)
        start = time.monotonic()
        self.python(FETCH)
        fetched = time.monotonic()
        done = self.run("track frames --fps 30 --box 300,200,360,260 -o rows.csv")
        wait_s = time.monotonic() - fetched
        is_first = done.returncode == 0 and "Converting" in done.stderr
        require(is_first, "the first run converts the model, and tracks", done.stderr)
        compare(
            wait_s,
            MOST_WAIT_S,
            f"the first rows come {wait_s:.0f} s ({self.cpu_s:.0f} s of CPU) after a download of "
            f"{fetched - start:.0f} s",
        )

    def check_bare_server(self):
        """OpenCV is made to ask for a libGL that no machine has, which is how a server fails it."""
        for path in (self.folder / "env").glob("lib/*/site-packages/*cv*/*.so*"):
            path.write_bytes(path.read_bytes().replace(b"libGL.so.1\0", b"libNO.so.1\0"))
        words = "track frames --fps 30 --box 300,200,360,260 -o on-a-server.csv"
        done = self.run(words)
        mend = re.search(r"^Run: pip (.*)", done.stderr, re.MULTILINE)
        require(mend and "Traceback" not in done.stderr, "a server is told the mend", done.stderr)
        self.pip(*mend[1].split())
        done = self.run(words)
        require(done.returncode == 0, "and that mend works", done.stderr)

    def check_demo(self, claim, under=()):
        done = self.run("demo", under)
        verdict = re.search(r"^Right: .*", done.stdout, re.MULTILINE)
        is_whole = done.returncode == 0 and (self.folder / "demo.mp4").is_file()
        require(is_whole and verdict, claim, done.stdout + done.stderr)
        print("   ", verdict[0])

    def check_commands(self):
        for words in NEEDS_NO_EXTRA:
            done = self.run(words)
            require(done.returncode == 0, f"{words.split()[0]} needs no extra", done.stderr)

    def check_extras(self, closed_port):
        for extra, words in NEEDS_EXTRA.items():
            done = self.run(words.format(closed_port=closed_port))
            is_clear = f'pip install ".[{extra}]"' in done.stderr and "Traceback" not in done.stderr
            require(done.returncode == 1 and is_clear, f"{extra} names its command", done.stderr)

    def check_offline(self, closed_port):
        log = self.folder / "network.log"
        (self.folder / "sitecustomize.py").write_text(NOTE_CALLS.format(log=str(log)))
        self.env["PYTHONPATH"] = str(self.folder)
        under = [shutil.which("unshare"), "--map-root-user", "--net"]
        how = "in an empty network namespace"
        if not under[0] or subprocess.run([*under, "true"], capture_output=True).returncode:
            under, how = (), "behind a proxy that refuses"
            proxy = f"http://127.0.0.1:{closed_port}"
            proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": ""}
            self.env |= proxies | {key.upper(): value for key, value in proxies.items()}
        self.check_demo(f"installed through git, the demo runs {how}", under)
        calls = log.read_text() if log.exists() else ""
        require(not calls, "it opened no connection and looked up no name", calls)
        done = self.run("demo --segmenter facebook/sam2.1-hiera-small", under)
        is_clear = "cannot fetch the model" in done.stderr and log.exists()
        require(is_clear, "a model that is not cached is tried for, and refused", done.stderr)


def check_wheel(user, wheel, closed_port):
    user.pip("install", wheel)
    user.check_size()
    user.check_first_row()
    user.check_demo("installed from the wheel, the demo runs")
    compare(user.peak_mb, MOST_MEMORY_MB, f"memory peaked at {user.peak_mb:.0f} MB")
    user.check_commands()
    user.check_extras(closed_port)
    user.check_bare_server()


def check_git(user, _wheel, closed_port):
    user.pip("install", "--no-compile", f"git+{CHECKOUT.as_uri()}")
    user.python(FETCH)
    user.check_offline(closed_port)


def check_supervision(user, wheel, _closed_port):
    user.pip("install", "--no-compile", "supervision", OLD_OPENCV)
    before = user.python(DESCRIBE_OPENCV)
    user.pip("install", "--no-compile", wheel)
    is_kept = user.python(DESCRIBE_OPENCV) == before and re.search(r"GUI: +QT", before)
    require(is_kept, f"OpenCV {before.split()[0]} is still its desktop build")
    user.python("import supervision")
    user.check_demo("after supervision, the demo tracks and renders")


def check_opencv(user, wheel, _closed_port):
    user.pip("install", "--no-compile", "opencv-python")
    before = user.python(DESCRIBE_OPENCV)
    user.pip("install", "--no-compile", wheel)
    after = user.python(DESCRIBE_OPENCV)
    claim = f"after OpenCV {before.split()[0]} there is {after.split()[0]}, in its desktop build"
    require(re.search(r"GUI: +QT", after), claim)


def check_av(user, wheel, _closed_port):
    user.pip("install", "--no-compile", "--only-binary", "av", OLD_AV, wheel)
    version = user.python("import av; print(av.__version__)").strip()
    user.check_demo(f"beside PyAV {version}, the demo tracks and renders")


CHECKS = {
    "wheel": check_wheel,
    "git": check_git,
    "supervision": check_supervision,
    "opencv": check_opencv,
    "av": check_av,
}


def main(names):
    if not set(names) <= set(CHECKS):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        wheel = build_wheel(Path(scratch))
        for name, check in CHECKS.items():
            if name in names:
                user = User(Path(scratch) / name)
                check(user, wheel, deaf.getsockname()[1])
                shutil.rmtree(user.folder)
    if missed:
        sys.exit(f"FAILED: {'; '.join(missed)}")


if __name__ == "__main__":
    main(sys.argv[1:] or CHECKS)
