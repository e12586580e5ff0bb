"""Install stillthere as a user would, in two fresh environments outside the checkout.

The first gets the wheel of the working tree, and runs the demo with no model cached. The second
gets the last commit through git, and runs the demo from that cache with no network.
"""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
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
}
# A call that fails at once here could wait for minutes on a network that drops packets.
NOTE_CALLS = """
import sys

def note(event, args):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname"):
        with open({log!r}, "a") as log:
            print(event, args, file=log)

sys.addaudithook(note)
"""


def require(holds, claim, details=""):
    if not holds:
        sys.exit(f"FAILED: {claim}\n{details}")
    print(f"ok: {claim}", flush=True)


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

    def __init__(self, folder, requirement, models):
        self.folder = folder
        venv.create(folder / "env", symlinks=True)
        programs = folder / "env" / "bin"
        # Only PyTorch is held to our version: its builds differ in size by gigabytes.
        torch = re.search(r"^torch==.*", (CHECKOUT / "constraints.txt").read_text(), re.MULTILINE)
        install = [
            "--python",
            programs / "python",
            "install",
            "--no-compile",
            requirement,
            torch[0],
        ]
        subprocess.run([*PIP, *install], check=True, cwd=folder)
        ours = (
            "PYTHON",
            "STILLTHERE_",
            "VIRTUAL_ENV",
            "HF_HUB_OFFLINE",
            "HF_HUB_CACHE",
            "HF_ASSETS",
        )
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
        self.env |= {"PATH": str(programs), "HF_HOME": str(models)}

    def run(self, words, under=()):
        command = [*under, "stillthere", *words.split()]
        return subprocess.run(
            command, cwd=self.folder, env=self.env, capture_output=True, text=True
        )

    def check_demo(self, claim, under=()):
        done = self.run("demo", under)
        verdict = re.search(r"^Right: .*", done.stdout, re.MULTILINE)
        is_whole = done.returncode == 0 and (self.folder / "demo.mp4").is_file()
        require(is_whole and verdict, claim, done.stdout + done.stderr)
        print("   ", verdict[0])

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


def main():
    with tempfile.TemporaryDirectory() as scratch, socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        folder, closed_port = Path(scratch), deaf.getsockname()[1]
        first = User(folder / "wheel", build_wheel(folder), folder / "models")
        first.check_demo("installed from the wheel, the demo fetches its model and runs")
        first.check_extras(closed_port)
        shutil.rmtree(first.folder)
        User(folder / "git", f"git+{CHECKOUT.as_uri()}", folder / "models").check_offline(
            closed_port
        )


if __name__ == "__main__":
    main()
