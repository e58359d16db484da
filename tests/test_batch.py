import itertools
import os
import shutil
import subprocess
import sys
import time
from contextlib import closing

import pytest
from distributed import Client

import facefast
from facefast.cli import main
from facefast.train import train
from support import TINY_CDPM, TINY_FUNNEL, TINY_RECIPE, assert_same


def test_results_come_in_order(astronaut):
    pictures = [astronaut[: 512 - 140 * (i % 3), 8 * i :] for i in range(12)]
    results = facefast.detect_many(iter(pictures), "fast", min_size=50, workers=3)
    for picture, faces in zip(pictures, results, strict=True):
        assert_same(faces, facefast.detect(picture, "fast", min_size=50))


def test_an_endless_source_is_read_only_a_little_ahead(astronaut):
    taken = itertools.count()
    results = facefast.detect_many((astronaut for _ in taken), workers=2)
    assert [len(faces) for faces in itertools.islice(results, 5)] == [1] * 5
    assert next(taken) <= 5 + 8


def test_a_bad_picture_raises_in_its_turn_or_stands_in_its_place(astronaut):
    results = facefast.detect_many([astronaut, b"junk", astronaut])
    assert len(next(results)) == 1
    with pytest.raises(facefast.ImageError):
        next(results)
    kinds = map(type, facefast.detect_many([b"junk", astronaut], errors="return"))
    assert list(kinds) == [facefast.ImageError, facefast.Faces]
    with pytest.raises(TypeError, match="several pictures"):
        facefast.detect_many("photo.jpg")


class Cluster:
    """A scheduler and its workers, each a process on loopback."""

    def __init__(self, folder):
        self.folder, self.processes, file = folder, [], folder / "scheduler.json"
        self.start("dask_scheduler", "--port=0", "--dashboard-address=127.0.0.1:0")
        self.client = Client(scheduler_file=file, timeout=60, set_as_default=False)
        self.address = self.client.scheduler.address

    def start(self, program, *options):
        shared = ["--host=127.0.0.1", "--no-dashboard", "--scheduler-file=scheduler.json"]
        command = [sys.executable, "-m", f"distributed.cli.{program}", *shared, *options]
        self.processes.append(subprocess.Popen(command, cwd=self.folder, stderr=subprocess.DEVNULL))

    def have_two_workers(self):
        while sum(process.poll() is None for process in self.processes) < 3:
            self.start(
                "dask_worker", "--no-nanny", "--nthreads=1", "--dashboard-address=127.0.0.1:0"
            )
        self.client.wait_for_workers(2, timeout=60)

    def kill_a_worker(self):
        self.processes[-1].kill()
        self.processes[-1].wait()

    def close(self):
        self.client.close()
        for process in self.processes:
            process.kill()
            process.wait()

    def tasks_done(self):
        return self.client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    cluster = Cluster(tmp_path_factory.mktemp("cluster"))
    yield cluster
    cluster.close()


@pytest.fixture
def cluster(started):
    started.have_two_workers()
    return started


def test_a_cluster_gives_the_local_results_though_a_worker_dies(cluster, tiny_data, monkeypatch):
    monkeypatch.chdir(tiny_data)
    paths, results = [f"{i % 40}.jpg" for i in range(240)], []
    for faces in facefast.detect_many(paths, "acf", scheduler=cluster.address):
        results.append(faces.to_dicts())
        if len(results) == 20:
            cluster.kill_a_worker()
    assert results == [faces.to_dicts() for faces in facefast.detect_many(paths, "acf")]
    assert all(results)


def test_the_command_runs_on_a_cluster(cluster, tiny_data, tmp_path):
    folder, before = shutil.copytree(tiny_data, tmp_path / "photos"), cluster.tasks_done()
    (folder / "bad.jpg").touch()
    for name, more in (("local.csv", []), ("remote.csv", ["--scheduler", cluster.address])):
        assert main(["detect", str(folder), "-o", str(tmp_path / name), *more]) == 1
    assert (tmp_path / "local.csv").read_text() == (tmp_path / "remote.csv").read_text()
    assert cluster.tasks_done() > before


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_lost_scheduler_is_one_line_and_finished_work_is_kept(tiny_data, tmp_path):
    # The ninth photo never comes, so the run waits.
    os.mkfifo(pipe := tmp_path / "pipe.jpg")
    photos, journal = sorted(tiny_data.glob("*.jpg"))[:8], tmp_path / "faces.csv.partial"
    command = [sys.executable, "-m", "facefast", "detect", *photos, pipe, "-o", "faces.csv"]
    with closing(Cluster(tmp_path)) as cluster:
        cluster.have_two_workers()
        process = subprocess.Popen(
            [*command, "--scheduler", cluster.address],
            cwd=tmp_path,
            stderr=subprocess.PIPE,
            env={**os.environ, "DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "2s"},
        )
        cluster.processes.append(process)
        for _ in range(600):
            if journal.exists() and journal.read_text().count("\n[") == 8:
                break
            time.sleep(0.1)
        cluster.client.close()
        cluster.processes[0].kill()
        message = process.communicate(timeout=30)[1].decode()
    assert message == f"facefast: the scheduler at {cluster.address} has gone away\n"
    assert (process.returncode, journal.read_text().count("\n[")) == (1, 8)


@pytest.mark.parametrize(
    "text", [TINY_RECIPE, TINY_CDPM, TINY_FUNNEL], ids=["acf", "cdpm", "funnel"]
)
def test_a_cluster_trains_the_same_model_though_a_worker_dies(
    text, cluster, tiny_data, tmp_path, monkeypatch
):
    (recipe := tmp_path / "recipe.toml").write_text(text)
    local = train(recipe, tiny_data, tmp_path / "local/model.safetensors", progress=False)
    submit, count = Client.submit, itertools.count()

    def submit_and_kill(*arguments, **options):
        if next(count) == 10:
            cluster.kill_a_worker()
        return submit(*arguments, **options)

    monkeypatch.setattr(Client, "submit", submit_and_kill)
    output = tmp_path / "remote/model.safetensors"
    train(recipe, tiny_data, output, scheduler=cluster.address, progress=False)
    assert next(count) > 11
    assert output.read_bytes() == local.read_bytes()
