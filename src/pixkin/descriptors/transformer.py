"""Transformers as ONNX graphs for one input at a time, built from their published weights.

DINOv2 and SigLIP's two towers are the same stack of layers, with different ends. Whatever is constant is worked out
here: positions, layer scales, and the query of SigLIP's pooling head. Where only one token is read at the end, the last
layer works on that token alone.

Each large tensor is written to a file beside the graph as soon as it is made. So building holds one layer in memory,
and ONNX Runtime can map the weights instead of parsing them.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from pixkin.arrays import Array, Floats

_HEAD = 64  # the values in one attention head, in all of these models
_MICROSOFT = "com.microsoft"
_INLINE_BYTES = 16_384  # a smaller tensor stays in the graph's own file
_ALIGNMENT = 64  # bytes: a cache line
_GELU_DIP = 0.17  # GELU is never below minus this
_GELU_ZERO = 16  # of the 256 levels for GELU's output, those that are kept for its dip


class Weights:
    """The tensors of an open safetensors file whose names have one prefix. Each is read when it is asked for."""

    def __init__(self, file: Any, prefix: str = "") -> None:
        self._file, self._prefix = file, prefix

    def __getitem__(self, name: str) -> Floats:
        return np.asarray(self._file.get_tensor(self._prefix + name), np.float32)

    def below(self, name: str) -> "Weights":
        """The tensors of one part of the model."""
        return Weights(self._file, f"{self._prefix}{name}.")

    def pair(self, name: str) -> tuple[Floats, Floats]:
        """The weight and the bias of one layer."""
        return self[f"{name}.weight"], self[f"{name}.bias"]

    def numbered(self, name: str) -> list["Weights"]:
        """The parts `name`.0, `name`.1 and so on."""
        start, keys = f"{self._prefix}{name}.", self._file.keys()
        numbers = {key.removeprefix(start).partition(".")[0] for key in keys if key.startswith(start)}
        return [self.below(f"{name}.{number}") for number in range(len(numbers))]


class Graph:
    """A graph under construction, whose large tensors go to the open file `data`."""

    def __init__(self, data: IO[bytes], int8: bool) -> None:
        self._data, self._int8 = data, int8
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> Any:
        """Inputs are names, or constants. Returns the name of the output, or a list of them."""
        names = [each if isinstance(each, str) else self._constant(np.asarray(each)) for each in inputs]
        made = [f"node{len(self._nodes)}_{number}" for number in range(outputs)]
        self._nodes.append(helper.make_node(kind, names, made, **attributes))
        return made if outputs > 1 else made[0]

    def _constant(self, array: Array) -> str:
        name = f"constant{len(self._constants)}"
        array = array.astype(np.float32, copy=False) if array.dtype.kind == "f" else array
        if array.nbytes < _INLINE_BYTES:
            self._constants.append(numpy_helper.from_array(array, name))
            return name
        self._data.write(bytes(-self._data.tell() % _ALIGNMENT))
        kind = helper.np_dtype_to_tensor_dtype(array.dtype)
        tensor = TensorProto(name=name, dims=array.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        place = {"location": Path(self._data.name).name, "offset": self._data.tell(), "length": array.nbytes}
        for key, value in place.items():
            tensor.external_data.add(key=key, value=str(value))
        self._data.write(array.tobytes())
        self._constants.append(tensor)
        return name

    def norm(self, source: str, weight: Floats, bias: Floats) -> Any:
        """Layer normalisation."""
        return self.add("LayerNormalization", source, weight, bias, epsilon=1e-6)

    def exact(self, source: str, weight: Floats, bias: Floats) -> Any:
        """A dense layer in floats. `weight` is (outputs, inputs), as PyTorch keeps it."""
        return self.add("Add", self.add("MatMul", source, weight.T), bias)

    def dense(self, source: str, weight: Floats, bias: Floats) -> Any:
        """A dense layer. In int8, all the tokens share one scale."""
        if not self._int8:
            return self.exact(source, weight, bias)
        return self.add("DynamicQuantizeMatMul", source, *_quantised(weight), "", bias, domain=_MICROSOFT)

    def dense_by_token(self, source: str, weight: Floats, bias: Floats) -> Any:
        """A dense layer. In int8 each token has its own scale, so that a few large ones do not drown the others."""
        if not self._int8:
            return self.exact(source, weight, bias)
        steps = self.add("Div", self.add("ReduceMax", self.add("Abs", source), axes=[2]), 127.0)
        return self._in_steps(source, self.add("Max", steps, 1e-12), 128, weight, bias)

    def dense_after_gelu(self, source: str, weight: Floats, bias: Floats) -> Any:
        """Like `dense_by_token`, but with finer steps, since GELU's output is hardly ever negative."""
        if not self._int8:
            return self.exact(source, weight, bias)
        steps = self.add("Div", self.add("ReduceMax", source, axes=[2]), 255.0 - _GELU_ZERO)
        return self._in_steps(source, self.add("Max", steps, _GELU_DIP / _GELU_ZERO), _GELU_ZERO, weight, bias)

    def _in_steps(self, source: str, steps: str, zero: int, weight: Floats, bias: Floats) -> Any:
        """A dense layer on bytes, in which `zero` stands for 0. `steps` has the shape (1, tokens, 1)."""
        flat = self.add("Reshape", steps, [-1])
        zeros = self.add("Expand", np.uint8(zero), self.add("Shape", flat))
        levels, (codes, scales) = self.add("QuantizeLinear", source, flat, zeros, axis=1), _quantised(weight)
        sums = self.add("MatMulIntegerToFloat", levels, codes, 1.0, scales, np.uint8(zero), domain=_MICROSOFT)
        return self.add("Add", self.add("Mul", sums, steps), bias)

    def save(self, path: Path, shape: tuple[int, ...], output: str, width: int) -> None:
        """Write the graph. Its input is named "input" and has this shape; `output` becomes a row of `width` values."""
        ends = (("input", shape), (self.add("Reshape", output, [1, width]), (1, width)))
        source, result = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, dims)] for name, dims in ends)
        versions = [helper.make_opsetid("", 17), helper.make_opsetid(_MICROSOFT, 1)]
        whole = helper.make_graph(self._nodes, "transformer", source, result, self._constants)
        path.write_bytes(helper.make_model(whole, opset_imports=versions, ir_version=8).SerializeToString())


def _quantised(weight: Floats) -> tuple[Array, Floats]:
    """Whole numbers of shape (inputs, outputs), and the step of each output."""
    # Seven bits, since with eight the sums overflow on processors that lack VNNI.
    steps = np.abs(weight).max(axis=1).clip(min=1e-12) / 63
    return np.rint(weight.T / steps).astype(np.int8), steps


@dataclass(frozen=True)
class _Family:
    """What one family of models calls the parts of a layer, and its kind of GELU."""

    layers: str
    norms: tuple[str, str]
    query_key_value: tuple[str, str, str]
    attention_output: str
    scales: tuple[str, str] | None
    gelu: str


_DINOV2 = _Family(
    layers="encoder.layer",
    norms=("norm1", "norm2"),
    query_key_value=("attention.attention.query", "attention.attention.key", "attention.attention.value"),
    attention_output="attention.output.dense",
    scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
    gelu="Gelu",
)
_SIGLIP = _Family(
    layers="encoder.layers",
    norms=("layer_norm1", "layer_norm2"),
    query_key_value=("self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"),
    attention_output="self_attn.out_proj",
    scales=None,
    gelu="FastGelu",  # the approximation by tanh
)
_Dense = Callable[[str, Floats, Floats], Any]


def _encoder(
    graph: Graph, tokens: str, weights: Weights, family: _Family, dense: _Dense, narrowing: _Dense, only: int | None
) -> Any:
    """The stack of layers. `narrowing` makes each MLP's second layer, and `dense` all the other dense layers.

    `only` is the one token to return, or None for all.
    """

    def scaled(layer: Weights, name: str, half: int) -> tuple[Floats, Floats]:
        weight, bias = layer.pair(name)
        scale = layer[family.scales[half]] if family.scales else np.ones_like(bias)
        return weight * scale[:, None], bias * scale

    layers = weights.numbered(family.layers)
    for layer in layers:
        weight, bias = map(np.concatenate, zip(*map(layer.pair, family.query_key_value), strict=True))
        width = weight.shape[1]
        joined = dense(graph.norm(tokens, *layer.pair(family.norms[0])), weight, bias)
        query, key, value = graph.add("Split", joined, [width] * 3, outputs=3, axis=2)
        if only is not None and layer is layers[-1]:
            query, tokens = (graph.add("Slice", each, [only], [only + 1], [1]) for each in (query, tokens))
        attended = graph.add("MultiHeadAttention", query, key, value, num_heads=width // _HEAD, domain=_MICROSOFT)
        tokens = graph.add("Add", tokens, dense(attended, *scaled(layer, family.attention_output, 0)))
        hidden = dense(graph.norm(tokens, *layer.pair(family.norms[1])), *layer.pair("mlp.fc1"))
        hidden = graph.add(family.gelu, hidden, domain=_MICROSOFT)
        tokens = graph.add("Add", tokens, narrowing(hidden, *scaled(layer, "mlp.fc2", 1)))
    return tokens


def _patches(graph: Graph, size: int, projection: tuple[Floats, Floats], places: Floats) -> Any:
    """The tokens of an input of shape (1, 3, size, size), with their positions added."""
    weight, bias = projection
    side = weight.shape[-1]
    grid = size // side
    if len(places) != grid * grid:
        raise ValueError(f"they are not for pictures of {size} by {size}")
    patches = graph.add("Reshape", "input", [3, grid, side, grid, side])
    patches = graph.add("Reshape", graph.add("Transpose", patches, perm=[1, 3, 0, 2, 4]), [1, grid * grid, -1])
    return graph.exact(patches, weight.reshape(len(weight), -1), bias + places)


def _cubic(before: int, after: int) -> Floats:
    """The matrix of PyTorch's bicubic resizing, which has a sharper kernel than Pillow's."""
    middles = (np.arange(after) + 0.5) * before / after - 0.5
    taps = np.floor(middles)[:, None] + np.arange(-1, 3)
    x, a = np.abs(taps - middles[:, None]), -0.75
    weights = np.where(x <= 1, ((a + 2) * x - a - 3) * x * x + 1, a * (((x - 5) * x + 8) * x - 4))
    matrix = np.zeros((after, before))
    np.add.at(matrix, (np.arange(after)[:, None], taps.clip(0, before - 1).astype(int)), weights)
    return matrix


def dinov2(graph: Graph, weights: Weights, size: int) -> Any:
    """From a normalised picture, (1, 3, size, size), to DINOv2's class token."""
    positions = weights["embeddings.position_embeddings"][0]
    projection = weights.pair("embeddings.patch_embeddings.projection")
    width, trained = positions.shape[1], math.isqrt(len(positions) - 1)
    resize = _cubic(trained, size // projection[0].shape[-1])
    places = np.einsum("ya,abc,xb->yxc", resize, positions[1:].reshape(trained, trained, width), resize, optimize=True)
    patches = _patches(graph, size, projection, places.reshape(-1, width))
    tokens = graph.add("Concat", weights["embeddings.cls_token"] + positions[0], patches, axis=1)
    token = _encoder(graph, tokens, weights, _DINOV2, graph.dense, graph.dense, only=0)
    return graph.norm(token, *weights.pair("layernorm"))


def siglip_image(graph: Graph, weights: Weights, size: int) -> Any:
    """From a picture scaled to ±1, (1, 3, size, size), to SigLIP's image vector."""
    weights = weights.below("vision_model")
    places = weights["embeddings.position_embedding.weight"]
    tokens = _patches(graph, size, weights.pair("embeddings.patch_embedding"), places)
    tokens = _encoder(graph, tokens, weights, _SIGLIP, graph.dense, graph.dense_after_gelu, only=None)
    head = weights.below("head")
    pooled = _attention_pool(graph, graph.norm(tokens, *weights.pair("post_layernorm")), head)
    hidden = graph.exact(graph.norm(pooled, *head.pair("layernorm")), *head.pair("mlp.fc1"))
    hidden = graph.add(_SIGLIP.gelu, hidden, domain=_MICROSOFT)
    return graph.add("Add", pooled, graph.exact(hidden, *head.pair("mlp.fc2")))


def _attention_pool(graph: Graph, tokens: str, head: Weights) -> Any:
    """Attention from one learnt query.

    The query is constant, so it is folded into the keys' weights, and their bias drops out of the softmax. The tokens
    are averaged before they are projected to values. So neither projection is applied to every token.
    """
    to_query, to_key, to_value = np.split(head["attention.in_proj_weight"], 3)
    query_bias, _, value_bias = np.split(head["attention.in_proj_bias"], 3)
    width = len(to_query)
    query = (to_query @ head["probe"].ravel() + query_bias).reshape(-1, 1, _HEAD) / math.sqrt(_HEAD)
    to_score = (query @ to_key.reshape(-1, _HEAD, width))[:, 0]
    shares = graph.add("Softmax", graph.add("Transpose", graph.add("MatMul", tokens, to_score.T), perm=[0, 2, 1]))
    means = graph.add("Reshape", graph.add("MatMul", shares, tokens), [-1, 1, width])
    values = graph.add("MatMul", means, to_value.reshape(-1, _HEAD, width).transpose(0, 2, 1))
    weight, bias = head.pair("attention.out_proj")
    return graph.exact(graph.add("Reshape", values, [1, 1, width]), weight, bias + weight @ value_bias)


def siglip_text(graph: Graph, weights: Weights, length: int) -> Any:
    """From the embeddings of a padded text's tokens, (1, length, width), to SigLIP's text vector."""
    weights = weights.below("text_model")
    places = weights["embeddings.position_embedding.weight"]
    if len(places) != length:
        raise ValueError(f"they are not for texts of {length} tokens")
    tokens = graph.add("Add", "input", places)
    token = _encoder(graph, tokens, weights, _SIGLIP, graph.dense_by_token, graph.dense_after_gelu, only=length - 1)
    return graph.exact(graph.norm(token, *weights.pair("final_layer_norm")), *weights.pair("head"))
