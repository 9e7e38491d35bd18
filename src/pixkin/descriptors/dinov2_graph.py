"""DINOv2's vision transformer as an ONNX graph for one picture, built from the published weights.

Whatever is constant is worked out here: the positions for the input size, and each layer's scales, which are
folded into its weights. The last layer works on the class token alone, since nothing else of it is read.
"""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pixkin.arrays import Floats

PATCH = 14
_HEAD = 64
_MICROSOFT = "com.microsoft"


class _Graph:
    def __init__(self, int8: bool) -> None:
        self.int8 = int8
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Inputs are names, or constants. Returns the name of the output, or a list of them."""
        names = []
        for each in inputs:
            if not isinstance(each, str):
                array = np.asarray(each)
                array = array.astype(np.float32) if array.dtype.kind == "f" else array
                self.constants.append(numpy_helper.from_array(array, each := f"constant{len(self.constants)}"))
            names.append(each)
        made = [f"node{len(self.nodes)}_{number}" for number in range(outputs)]
        self.nodes.append(helper.make_node(kind, names, made, **attributes))
        return made if outputs > 1 else made[0]

    def dense(self, source: str, weight: Floats, bias: Floats, *, exact: bool = False) -> Any:
        """`weight` is (outputs, inputs), as PyTorch keeps it."""
        if exact or not self.int8:
            return self.add("Add", self.add("MatMul", source, weight.T), bias)
        # Seven bits, since with eight the sums overflow on processors that lack VNNI.
        steps = np.abs(weight).max(axis=1).clip(min=1e-12) / 63
        codes = np.rint(weight.T / steps).astype(np.int8)
        return self.add("DynamicQuantizeMatMul", source, codes, steps, "", bias, domain=_MICROSOFT)


def _cubic(before: int, after: int) -> Floats:
    """The matrix of PyTorch's bicubic resizing, which has a sharper kernel than Pillow's."""
    middles = (np.arange(after) + 0.5) * before / after - 0.5
    taps = np.floor(middles)[:, None] + np.arange(-1, 3)
    x, a = np.abs(taps - middles[:, None]), -0.75
    weights = np.where(x <= 1, ((a + 2) * x - a - 3) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))
    matrix = np.zeros((after, before))
    np.add.at(matrix, (np.arange(after)[:, None], taps.clip(0, before - 1).astype(int)), weights)
    return matrix


def build(weights: Mapping[str, Floats], size: int, int8: bool) -> bytes:
    """The input is (1, 3, size, size), normalised. The output is the class token, (1, width)."""
    graph, grid = _Graph(int8), size // PATCH
    positions = weights["embeddings.position_embeddings"][0]
    width, trained = positions.shape[1], math.isqrt(len(positions) - 1)
    resize = _cubic(trained, grid)
    places = np.einsum("ya,abc,xb->yxc", resize, positions[1:].reshape(trained, trained, width), resize, optimize=True)

    def pair(name: str) -> tuple[Floats, Floats]:
        return weights[f"{name}.weight"], weights[f"{name}.bias"]

    def norm(source: str, name: str) -> Any:
        return graph.add("LayerNormalization", source, *pair(name), epsilon=1e-6)

    def added(tokens: str, source: str, name: str, scale: Floats) -> Any:
        weight, bias = pair(name)
        return graph.add("Add", tokens, graph.dense(source, weight * scale[:, None], bias * scale))

    def first(tokens: str) -> Any:
        return graph.add("Slice", tokens, [0], [1], [1])

    patches = graph.add("Reshape", "pixels", [3, grid, PATCH, grid, PATCH])
    patches = graph.add("Reshape", graph.add("Transpose", patches, perm=[1, 3, 0, 2, 4]), [1, grid * grid, -1])
    weight, bias = pair("embeddings.patch_embeddings.projection")
    patches = graph.dense(patches, weight.reshape(width, -1), bias + places.reshape(-1, width), exact=True)
    tokens = graph.add("Concat", weights["embeddings.cls_token"] + positions[0], patches, axis=1)
    depth = sum(name.endswith("norm1.weight") for name in weights)
    for number in range(depth):
        layer = f"encoder.layer.{number}"
        normed = norm(tokens, f"{layer}.norm1")
        parts = [pair(f"{layer}.attention.attention.{name}") for name in ("query", "key", "value")]
        joined = graph.dense(normed, *map(np.concatenate, zip(*parts, strict=True)))
        query, key, value = graph.add("Split", joined, [width] * 3, outputs=3, axis=2)
        if number == depth - 1:
            query, tokens = first(query), first(tokens)
        attended = graph.add("MultiHeadAttention", query, key, value, num_heads=width // _HEAD, domain=_MICROSOFT)
        tokens = added(tokens, attended, f"{layer}.attention.output.dense", weights[f"{layer}.layer_scale1.lambda1"])
        hidden = graph.dense(norm(tokens, f"{layer}.norm2"), *pair(f"{layer}.mlp.fc1"))
        hidden = graph.add("Gelu", hidden, domain=_MICROSOFT)
        tokens = added(tokens, hidden, f"{layer}.mlp.fc2", weights[f"{layer}.layer_scale2.lambda1"])
    output = graph.add("Reshape", norm(tokens, "layernorm"), [1, width])

    ends = (("pixels", (1, 3, size, size)), (output, (1, width)))
    source, result = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)] for name, shape in ends)
    versions = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
    whole = helper.make_graph(graph.nodes, "dinov2", source, result, graph.constants)
    serialised: bytes = helper.make_model(whole, opset_imports=versions, ir_version=8).SerializeToString()
    return serialised
