"""Two one-core Dask workers against two local threads, and the most that the coordinator can commit."""

import os
import shutil
import time
from concurrent.futures import Executor, Future

import numpy as np
from common import SCRATCH, crops, files_of, race, table
from distributed import LocalCluster

import pixkin
from pixkin.indexing.reading import Reading
from pixkin.store.contents import Facts


class Instant(Executor):
    """Stands for endless workers: answers each batch at once, with readings of the real size."""

    def submit(self, run, reader, batch):
        values = np.random.default_rng().integers(0, 256, (len(batch), 1662 + 288), np.uint8)
        parts = [{0: row[:1662], 1: row[1662:]} for row in values]
        (done := Future()).set_result(([Reading(os.urandom(16), 0, Facts(0, 384, 256), part) for part in parts], 1e-5))
        return done


def describing_seconds(folder, descriptor, **where):
    """From the first file's start to the last one's commit."""
    shutil.rmtree(path := SCRATCH / "cluster.pixkin", ignore_errors=True)
    began = {}
    with pixkin.Collection(path, descriptor) as collection:
        collection.index(folder, progress=lambda stage, *_: began.setdefault(stage, time.perf_counter()), **where)
    return began["Fitting the search space"] - began["Describing"]


def main():
    (camera := SCRATCH / "camera").mkdir(parents=True, exist_ok=True)
    for number, path in enumerate(files_of("camera") * 50):
        (camera / f"{number}.jpg").write_bytes(path.read_bytes() + b"%d" % number)
    rows, loopback = [], {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster:
        for name, folder, descriptor in (
            ("camera files", camera, "spectral"),
            ("Corel-sized, `dinov2`", crops(500), "dinov2"),
        ):
            times = race(
                2,
                local=lambda f=folder, d=descriptor: describing_seconds(f, d, workers=2),
                dask=lambda f=folder, d=descriptor: describing_seconds(f, d, scheduler=cluster.scheduler_address),
            )
            rows.append(
                (name, *(f"{500 / took:.0f}" for took in times.values()), f"{times['local'] / times['dask']:.2f}x")
            )
    table(("whole `index` of 500, images a second", "two threads", "two Dask workers", "ratio"), rows)
    rate = 200_000 / describing_seconds(crops(200_000), "spectral", executor=Instant())
    table(("the coordinator", ""), [("images committed a second, over 200,000", f"{rate:,.0f}")])


if __name__ == "__main__":
    main()
