"""`classify --model` against `index` of the same folder, and its peak memory, at two sizes."""

import resource
import shutil

from common import DATA, PIXKIN, SCRATCH, crops, files_of, peak_megabytes, run, seconds, table

import pixkin


def measured(*command):
    """Seconds by the clock, seconds of the processor and peak memory."""
    peaks, before = [], sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    took = seconds(lambda: peaks.append(peak_megabytes(*command)))
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return f"{took:.1f} s", f"{used:.1f} s", f"{peaks[0]:.0f} MB"


def main():
    scratch, rows = SCRATCH / "models", []
    shutil.rmtree(scratch, ignore_errors=True)
    with pixkin.Collection(scratch / "taught") as collection:
        collection.index(DATA / "corel1000")
        collection.label({path: path.parent.name for path in files_of("corel1000")[::10]})
        model = collection.export("model", scratch / "corel.model").path
    print(f"The model has {model.stat().st_size:,} bytes.\n")
    run(*PIXKIN, "classify", "--model", model, files_of("corel1000")[0])  # compiles the kernels
    for count in (2000, 16_000):
        folder = crops(count)
        rows.append((f"`classify --model`, {count:,}", *measured(*PIXKIN, "classify", "--model", model, folder)))
        rows.append((f"`index`, {count:,}", *measured(*PIXKIN, "index", folder, "-c", scratch / str(count))))
    table(("photos of 384 x 256", "time", "processor time", "peak memory"), rows)


if __name__ == "__main__":
    main()
