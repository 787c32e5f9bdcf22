"""The package as users get it, away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def files(package):
    return {
        path.relative_to(package)
        for path in package.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


def test_the_wheel_holds_everything_and_runs(offline_pip, tmp_path):
    def run(*command, **variables):
        environment = os.environ | offline_pip | variables
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    site = tmp_path / "site"
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT)
    run(sys.executable, "-m", "pip", "install", "--target", site, *tmp_path.glob("*.whl"))
    assert files(site / "cmgate") == files(ROOT / "src/cmgate")

    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    where = run(sys.executable, "-c", "import cmgate; print(cmgate.__file__)", PYTHONPATH=site)
    assert where.startswith(str(site))
    run(site / "bin/cmgate", "check", "configs/gate.yaml", "--out", "report.html", PYTHONPATH=site)
    assert "fraud-example" in (tmp_path / "report.html").read_text()
