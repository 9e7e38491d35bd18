"""Indexing a JPEG-tiled pyramid by tiles: against only decoding them, against a network, and its peak memory."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import openslide
import tifffile
from common import PIXKIN, SCRATCH, peak_megabytes, seconds, table
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from PIL import Image
from pyramids import pyramid
from safetensors.numpy import load_file

import pixkin
from pixkin.parallel import worker_count

SIDE, THREADS, ROUNDS = 256, worker_count(None), 3
SAMPLE, BATCH = 256, 16  # tiles that the network is timed on, and how many it gets at once
COLLECTION = SCRATCH / "tiles.pixkin"


def cost(count, work):
    """The seconds for each of so many tiles: by the clock, and of CPU time over all threads."""
    start = time.process_time()
    return seconds(work) / count, (time.process_time() - start) / count


def index(path):
    shutil.rmtree(COLLECTION, ignore_errors=True)
    with pixkin.Collection(COLLECTION) as pictures:
        report = pictures.index(path.parent, tiles=SIDE)
    assert report.added == 1 and not report.failed, report
    return report


def decode_only(path):
    with tifffile.TiffFile(path) as file:
        # A small buffer, with which tifffile is faster than with its default.
        return sum(1 for _ in file.pages[0].segments(maxworkers=THREADS, buffersize=4 << 20))


def resnet18():
    """timm's ResNet-18 up to its pooled features, on one thread. It takes batches of 224 x 224 pixels."""
    weights = load_file(hf_hub_download("timm/resnet18.a1_in1k", "model.safetensors"))
    nodes = []

    def node(kind, *inputs, **attributes):
        nodes.append(helper.make_node(kind, inputs, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def convolved(value, name, norm, stride=1):
        pads = [weights[f"{name}.weight"].shape[-1] // 2] * 4
        value = node("Conv", value, f"{name}.weight", strides=[stride] * 2, pads=pads)
        parts = ("weight", "bias", "running_mean", "running_var")
        return node("BatchNormalization", value, *(f"{norm}.{part}" for part in parts))

    value = node("Relu", convolved("pixels", "conv1", "bn1", 2))
    value = node("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for block in (f"layer{layer}.{number}" for layer in range(1, 5) for number in range(2)):
        stride = 2 if f"{block}.downsample.0.weight" in weights else 1
        inner = node("Relu", convolved(value, f"{block}.conv1", f"{block}.bn1", stride))
        skip = convolved(value, f"{block}.downsample.0", f"{block}.downsample.1", 2) if stride == 2 else value
        value = node("Relu", node("Add", convolved(inner, f"{block}.conv2", f"{block}.bn2"), skip))
    features = node("GlobalAveragePool", value)
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("pixels", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(features, TensorProto.FLOAT, None)],
        [numpy_helper.from_array(weights[name], name) for each in nodes for name in each.input if name in weights],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def network_cost(path):
    """The `cost` of OpenSlide and ResNet-18, on a sample of the grid, with a batch on each core."""
    session = resnet18()
    mean, spread = np.float32([0.485, 0.456, 0.406]) * 255, np.float32([0.229, 0.224, 0.225]) * 255
    with openslide.OpenSlide(path) as slide, ThreadPoolExecutor(THREADS) as pool:

        def describe(corners):
            tiles = (slide.read_region(corner, 0, (SIDE, SIDE)).convert("RGB") for corner in corners.tolist())
            pixels = np.stack([tile.resize((224, 224), Image.Resampling.BILINEAR) for tile in tiles])
            return session.run(None, {"pixels": ((pixels - mean) / spread).transpose(0, 3, 1, 2)})[0]

        cells = np.array(slide.dimensions) // SIDE
        warm_up, *batches = SIDE * np.random.default_rng(0).integers(cells, size=(1 + SAMPLE // BATCH, BATCH, 2))
        assert describe(warm_up).shape == (BATCH, 512, 1, 1)
        return cost(SAMPLE, lambda: list(pool.map(describe, batches)))


def main():
    small, large = pyramid(0.2), pyramid(2)
    report = index(large)
    count = report.tiles + report.blank_tiles
    rounds = [
        (cost(count, lambda: index(large)), cost(count, lambda: decode_only(large)), network_cost(large))
        for _ in range(ROUNDS)
    ]
    costs = np.median(rounds, axis=0)
    names = (
        "`index --tiles 256`, with hashing, storing and fitting",
        "only decoding the tiles with tifffile",
        "OpenSlide's `read_region` and ResNet-18 on ONNX Runtime",
    )
    table(
        [f"{count:,} tiles, {report.blank_tiles:,} blank", "tiles a second", "pixkin is", "CPU a tile", "pixkin is"],
        [
            (name, f"{1 / wall:,.0f}", f"{wall / costs[0, 0]:.2f}x", f"{1e3 * cpu:.2f} ms", f"{cpu / costs[0, 1]:.2f}x")
            for name, (wall, cpu) in zip(names, costs, strict=True)
        ],
    )
    rows = []
    for name, path in ("0.2", small), ("2", large):
        shutil.rmtree(COLLECTION)
        start = time.perf_counter()
        peak = peak_megabytes(*PIXKIN, "index", path.parent, "--tiles", SIDE, "-c", COLLECTION)
        rows.append((name, f"{time.perf_counter() - start:.1f} s", f"{peak:.0f} MB"))
    table(["gigapixels", "the command takes", "its peak memory"], rows)


if __name__ == "__main__":
    main()
