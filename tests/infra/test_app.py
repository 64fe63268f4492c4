"""`cdk synth` as a user runs it, in a copy of the repository's app.py and cdk.json."""

import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.deployed.emulator import CDK, child_environment, make_project, require


@pytest.fixture
def cdk(tmp_path):
    """Runs the CLI in a project with a .venv that is not activated, and with no AWS to talk to."""
    require(CDK)

    def run(project: Path, *arguments: str) -> subprocess.CompletedProcess[str]:
        (project / ".venv").symlink_to(sys.prefix)
        environment = child_environment(f"http://127.0.0.1:{refusing.getsockname()[1]}", tmp_path)
        del environment["VIRTUAL_ENV"]
        command = [CDK, *arguments, "--no-notices"]
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True, timeout=600)

    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        yield run


def test_two_fresh_clones_synthesize_the_same_asset(cdk, tmp_path):
    assets = []
    for clone in ("one", "two"):
        project = make_project(tmp_path / clone, {})
        done = cdk(project, "synth")
        assert done.returncode == 0, done.stderr
        [asset] = project.glob("cdk.out/asset.*")
        assert (asset / "trotline/__init__.py").is_file()
        assert f"S3Key: {asset.suffix[1:]}.zip" in done.stdout
        assets.append(asset.name)
    assert assets[0] == assets[1]


def test_a_broken_spider_stops_synth_without_a_traceback(cdk, tmp_path):
    done = cdk(make_project(tmp_path / "project", {"shop.py": "class Shop(:"}), "synth")
    assert done.returncode != 0
    assert "shop.py" in done.stderr
    assert "Traceback" not in done.stderr


def test_a_broken_spider_does_not_stop_commands_that_upload_nothing(cdk, tmp_path):
    done = cdk(make_project(tmp_path / "project", {"shop.py": "class Shop(:"}), "list")
    assert done.stdout.split() == ["Trotline"], done.stderr


def test_a_wrong_context_value_is_one_line(cdk, tmp_path):
    done = cdk(make_project(tmp_path / "project", {}), "synth", "-c", "trotline:memory=lots")
    assert done.returncode != 0
    assert "error: trotline:memory must be a whole number from 128 to 10240, not 'lots'" in done.stderr.splitlines()
    assert "Traceback" not in done.stderr
