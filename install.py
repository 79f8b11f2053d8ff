"""Installs Punnet's tested versions into `.venv`, then runs the `punnet` command that follows.

    python install.py            installs
    python install.py demo       installs if need be, and runs `punnet demo`
    python install.py --dev      adds what the tests and linters need

It runs before anything is installed, and on a Python that may be too old for Punnet, so it keeps
to the standard library and to the syntax of Python 3.6.
"""

import hashlib
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if sys.platform == "win32" else "bin")
CONSTRAINTS = ROOT / "constraints.txt"
# A mirror can be named instead. Empty means that torch comes from where the rest does.
TORCH_INDEX = os.environ.get("PUNNET_TORCH_INDEX", "https://download.pytorch.org/whl/cpu")
_SYSTEMS = {("linux", "x86_64"), ("linux", "aarch64"), ("darwin", "arm64"), ("win32", "amd64")}


def main(arguments: "list[str]") -> int:
    dev = arguments[:1] == ["--dev"]
    command = arguments[1:] if dev else arguments
    if not _installed("dev" if dev else "run"):
        install(dev)
    if not command:
        print(f"Punnet is installed. Try: {PROGRAMS / 'punnet'} demo")
        return 0
    punnet = subprocess.Popen([str(PROGRAMS / "punnet"), *command])
    while True:
        try:
            return punnet.wait()
        except KeyboardInterrupt:  # Punnet got the Ctrl-C too, and is closing.
            pass


def install(dev: bool) -> None:
    # One that an older Python made, or that was moved or left half made, is made again.
    new = not _succeeds(PROGRAMS / "pip", "--version") or not _succeeds(
        PROGRAMS / "python", "-c", "import install; install.check_system()"
    )
    if new:
        check_system()
    try:
        if new and subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)]):
            sys.exit(f"Python could not make {VENV}. On Debian and Ubuntu, install python3-venv.")
        if wants_cpu_torch():
            install_cpu_torch()
        if not _pip("-c", CONSTRAINTS.name, "-e", ".[dev]" if dev else "."):
            sys.exit("The install failed; pip's message is above. Mend that, and run this again.")
    except BaseException:
        if new:
            shutil.rmtree(VENV, ignore_errors=True)
        raise
    for part in ("run", "dev") if dev else ("run",):
        (VENV / f".installed-{part}").write_text(_wanted())


def check_system() -> None:
    """Stop with the remedy if this Python or this computer can't run Punnet."""
    project = (ROOT / "pyproject.toml").read_text(encoding="utf-8")
    oldest, beyond = map(int, re.findall(r'requires-python = ">=3.(\d+),<3.(\d+)"', project)[0])
    if not (3, oldest) <= sys.version_info[:2] < (3, beyond):
        sys.exit(
            f"Punnet needs Python 3.{oldest} to 3.{beyond - 1}, and this is"
            f" {platform.python_version()}. Install one of those and run this with it, as in"
            f" `python3.{beyond - 1} install.py demo` or `make run PYTHON=python3.{beyond - 1}`."
        )
    if (sys.platform, platform.machine().lower()) not in _SYSTEMS or sys.maxsize < 2**32:
        sys.exit(
            f"Punnet can't run on {platform.system()} {platform.machine()} with this Python, as"
            " torch or OpenVINO isn't built for it. It needs a 64-bit Python on Linux, on Windows"
            " with an Intel or AMD processor, or on a Mac with Apple silicon."
        )


def wants_cpu_torch() -> bool:
    """Only on Linux does the usual torch bring NVIDIA's libraries. Their driver has nvidia-smi."""
    if sys.platform != "linux" or not TORCH_INDEX:
        return False
    return not _succeeds("nvidia-smi", "--list-gpus")


def install_cpu_torch() -> None:
    pins = re.findall(r"^(?:torch|torchvision)==\S+", CONSTRAINTS.read_text(), re.MULTILINE)
    source = ("--index-url", TORCH_INDEX, "--no-deps")
    builds = [f"{pin}+cpu" for pin in pins]
    print("No NVIDIA card was found, so torch's CPU build will do.", flush=True)
    # One short try tells whether the index answers. The download itself keeps pip's patience.
    asking = ("index", "versions", "torch", *source[:2], "--retries", "0", "--timeout", "10")
    offered = _output(PROGRAMS / "python", "-m", "pip", *asking) or b""
    if not (b"+cpu" in offered and _pip(*source, *builds)):
        print("It can't be had from here. Taking the usual build, which is larger.", flush=True)


def _pip(*arguments: str) -> bool:
    command = [str(PROGRAMS / "python"), "-m", "pip", "install", *arguments]
    return subprocess.call(command, cwd=str(ROOT)) == 0


def _succeeds(program: object, *arguments: str) -> bool:
    return _output(program, *arguments) is not None


def _output(program: object, *arguments: str) -> "bytes | None":
    command = [str(program), *arguments]
    try:
        return subprocess.check_output(command, cwd=str(ROOT), stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        return None


def _installed(part: str) -> bool:
    note = VENV / f".installed-{part}"
    return note.is_file() and note.read_text() == _wanted()


def _wanted() -> str:
    """Changes when the versions to install do, or when the folder moves, which breaks a venv."""
    lists = (ROOT / "pyproject.toml").read_bytes() + CONSTRAINTS.read_bytes()
    return hashlib.sha256(lists + os.fsencode(ROOT)).hexdigest()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
