"""Installing as a stranger does. It takes long, so only `make test-installs` collects this file."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from base64 import urlsafe_b64encode
from importlib.metadata import distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
# Root may write anywhere, unless it gives that right up.
AS_ANYONE = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)


def run(*command, **environment):
    env = {n: v for n, v in os.environ.items() if not n.startswith(("PYTHON", "NUMBA", "XDG_C"))}
    done = subprocess.run(command, env=env | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def changed_files(site, package):
    (found,) = distributions(name=package, path=[str(site)])
    return [
        file
        for file in found.files
        if file.hash
        and urlsafe_b64encode(hashlib.sha256(file.read_binary()).digest()).decode().rstrip("=")
        != file.hash.value
    ]


@pytest.mark.parametrize(
    "extra", ["", "torch", "recbole", "cornac", "lenskit", "implicit", "dask", "all"]
)
def test_the_wheel_and_the_repository_install_and_run_the_demo(wheel, extra, tmp_path):
    run(sys.executable, "-m", "venv", venv := tmp_path / "venv")
    (site,), pip, pda = venv.glob("lib/*/site-packages"), venv / "bin/pip", venv / "bin/pda"
    # Everything but torch, whose builds differ by gigabytes, is the newest that the ranges allow.
    pin = re.search(r"(?m)^torch==.*", (ROOT / "requirements-dev.txt").read_text())[0]
    Path("torch.txt").write_text(pin)
    install = (pip, "install", "--no-compile", "--constraint", "torch.txt")
    name = f"pda-plugins[{extra}]".removesuffix("[]")
    frameworks = [f for f in ("recbole", "cornac") if extra in (f, "all")]

    def check_demo(printed):
        assert "AutoPDA" in printed
        assert [f for f in ("recbole", "cornac") if f"{f}:PDA" in printed] == frameworks

    run(*install, f"{name} @ {wheel.as_uri()}")
    check_demo(run(pda, "demo", "--out", "out"))
    assert Path("out/report.html").exists()
    run(pip, "uninstall", "--yes", "pda-plugins")
    assert not list(site.glob("pda_*.pth"))
    if "recbole" in frameworks:
        assert changed_files(site, "recbole") == []
        run(venv / "bin/python", "-c", "import sys; assert 'pda_recbole' not in sys.modules")

    shutil.rmtree(site / "pda_plugins", ignore_errors=True)  # the compiled kernels
    run(*install, f"{name} @ git+file://localhost{ROOT}")  # older pips demand a host
    run("chmod", "-R", "a-w", venv)
    check_demo(run(*AS_ANYONE, pda, "demo", HOME=str(venv)))
    assert not list(site.rglob("*.nbi"))
    run("chmod", "-R", "u+w", venv)
    shutil.rmtree(venv)
