import json
import os
import re
import signal
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from pillion.demo.pacs import free_port
from pillion.dicom.instances import encode
from tests.support.console import Person
from tests.support.processes import PILLION, Process, pillion, wait_until
from tests.support.studies import head, small_series, write

CHECKOUT = Path(__file__).parents[1]


def read_result(out, series):
    document = json.loads((out / series[0].StudyInstanceUID / "result.json").read_text())
    assert document["study_uid"] == series[0].StudyInstanceUID
    (result,) = document["results"]
    return result


def test_analyze_sorts_a_messy_folder(tmp_path, head_output):
    series, ct, out = head().series(), small_series("CT", Modality="CT"), tmp_path / "in/out"
    folder = write(series + ct, tmp_path / "in/[patient] 1")
    write(series[:3], tmp_path / "in/copy")
    (folder / "notes.txt").write_text("not an image")
    (folder / "cut.dcm").write_bytes(encode(small_series()[0])[:-40])

    run = pillion("analyze", tmp_path / "in", tmp_path / "missing", "--out", out)

    assert run.returncode == 0, run.stderr
    for line in ("[patient] 1/notes.txt: not DICOM", "cut.dcm: truncated", "missing: No such file"):
        assert line in run.stdout
    result, results = read_result(out, series), out / series[0].StudyInstanceUID
    assert (result["analysis"], result["outcome"]) == ("brain", "findings")
    assert result["findings"][0]["volume_ml"] == head_output.result.findings[0].extent.volume_ml
    assert result["series_uids"] == [series[0].SeriesInstanceUID]
    assert result["model"].startswith("brain-flair@")
    assert len(list(results.glob("*.dcm"))) == 4
    assert (results / "summary.pdf").read_bytes().startswith(b"%PDF")
    unrelated = read_result(out, ct)
    assert (unrelated["analysis"], unrelated["outcome"]) == (None, "declined")

    (folder / f"{series[20].SOPInstanceUID}.dcm").unlink()
    again = pillion("analyze", tmp_path / "in", "--out", out)
    assert "gap" in read_result(out, series)["reason"]
    assert "result.json" not in again.stdout
    assert sorted(file.name for file in results.iterdir()) == ["report.dcm", "result.json"]


def test_analyze_exits_with_1_only_when_an_analysis_failed(tmp_path, worker, worker_address):
    (tmp_path / "in").mkdir()
    assert pillion("analyze", tmp_path / "in", "--out", tmp_path / "out").returncode == 0
    assert (tmp_path / "out").is_dir()
    write(head().series(), tmp_path / "in")
    hasty = {"PILLION_WORKER_ADDRESS": worker_address, "PILLION_ANALYSIS_SECONDS": "0.001"}
    assert pillion("analyze", tmp_path / "in", "--out", tmp_path / "out", env=hasty).returncode == 1
    result = read_result(tmp_path / "out", head().series())
    assert result["outcome"] == "failed"
    assert "DEADLINE_EXCEEDED" in result["reason"]


def test_serve_says_what_is_wrong_with_its_setup(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        for flags, message in [
            (["--role", "listener"], "give --broker"),
            (["--port", port], f"cannot use DICOM port {port}"),
            (["--port", free_port(), "--http-port", port], f"cannot use HTTP port {port}"),
        ]:
            run = pillion("serve", "--data-dir", tmp_path, *flags)
            assert run.returncode == 2
            assert message in run.stderr


@pytest.mark.slow
@pytest.mark.parametrize("own_study", [False, True])
def test_demo(tmp_path, own_study):
    folder = [write(head().series("OWN"), tmp_path / "study")] if own_study else []
    run = pillion("demo", *folder, cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert ("synthetic head" in run.stdout) != own_study
    (overlay,) = tmp_path.glob("demo-output/*/overlay.png")
    assert str(overlay.relative_to(tmp_path)) in run.stdout
    assert len(list(overlay.parent.glob("*.dcm"))) == 4


@pytest.mark.slow
def test_the_demo_offers_its_console_until_ctrl_c(tmp_path):
    command = [PILLION, "demo", "--console", "--out", tmp_path]
    with closing(Process(command, log := tmp_path / "said")) as demo:
        wait_until(lambda: "Ctrl-C" in log.read_text(), "the offer")
        address, password = re.search(
            r"(?s)(http://\S+).*Password: (\S+)", log.read_text()
        ).groups()
        reader = Person(SimpleNamespace(url=lambda path: address))
        assert reader.sign_in("radiologist", password).status_code == 303
        assert reader.found(review="waiting") == ["SYNTHETIC"]
        os.killpg(demo.process.pid, signal.SIGINT)
        assert demo.process.wait(60) == 0


@pytest.mark.install
def test_installed_from_a_wheel_and_from_git_it_runs_the_main_job(tmp_path):
    def run(*command):
        subprocess.run(command, check=True, cwd=tmp_path)

    run(sys.executable, "-m", "build", "--quiet", "--wheel", "--outdir", tmp_path, CHECKOUT)
    run(sys.executable, "-m", "venv", "venv")
    pip, executable = tmp_path / "venv/bin/pip", tmp_path / "venv/bin/pillion"
    for source in (next(tmp_path.glob("*.whl")).as_uri(), f"git+file://localhost{CHECKOUT}"):
        constraints = ["--constraint", CHECKOUT / "constraints.txt"]
        run(
            pip,
            "install",
            "--quiet",
            "--no-compile",
            *constraints,
            f"pillion[inference] @ {source}",
        )
        demo = pillion("demo", executable=executable, cwd=tmp_path)
        assert demo.returncode == 0, demo.stderr
        assert "Outcome: findings" in demo.stdout
        assert "SEG.dcm" in demo.stdout
        run(pip, "uninstall", "--quiet", "--yes", "pillion")
