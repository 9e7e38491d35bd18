"""A tiny SigLIP with random weights, and its forward pass in plain NumPy.

`write(folder)` makes the model's two files and returns the descriptor's name; the fixture `tiny_siglip` does that once.
Its vectors have 128 values and mean nothing, but they are repeatable. It reads the letters a to z and digits, one token
each, and the words of `WORDS` as one token.
"""

import json
import string

import numpy as np
from helpers import require_module
from scipy.special import softmax

WIDTH, PATCH, LAYERS, HEADS = 128, 56, 2, 2
WORDS = ("a", "an", "of", "the", "photo", "picture", "red", "bus", "cat")
PIECES = [
    *("<pad>", "</s>", "<unk>"),
    *(f"<0x{byte:02X}>" for byte in range(256)),
    *f"▁{string.ascii_lowercase}{string.digits}",
    *(f"▁{word}" for word in WORDS),
]


def weights(seed=0):
    rng = np.random.default_rng(seed)
    square, norm, mlp = (WIDTH, WIDTH), (WIDTH,), {"mlp.fc1": (192, WIDTH), "mlp.fc2": (WIDTH, 192)}
    layer = {"layer_norm1": norm, "layer_norm2": norm, **mlp}
    layer |= {f"self_attn.{name}_proj": square for name in ("q", "k", "v", "out")}
    shapes = {
        f"{tower}_model.encoder.layers.{number}.{name}": shape
        for tower in ("vision", "text")
        for number in range(LAYERS)
        for name, shape in layer.items()
    }
    shapes |= {f"vision_model.head.{name}": shape for name, shape in mlp.items()}
    shapes |= {
        "vision_model.embeddings.patch_embedding": (WIDTH, 3, PATCH, PATCH),
        "vision_model.post_layernorm": norm,
        "vision_model.head.attention.out_proj": square,
        "vision_model.head.layernorm": norm,
        "text_model.final_layer_norm": norm,
        "text_model.head": square,
    }
    made = {
        "vision_model.embeddings.position_embedding.weight": rng.normal(size=((224 // PATCH) ** 2, WIDTH)) / 4,
        "vision_model.head.probe": rng.normal(size=(1, 1, WIDTH)),
        "vision_model.head.attention.in_proj_weight": rng.normal(size=(3 * WIDTH, WIDTH)) / WIDTH**0.5,
        "vision_model.head.attention.in_proj_bias": rng.normal(size=3 * WIDTH) / 3,
        "text_model.embeddings.position_embedding.weight": rng.normal(size=(64, WIDTH)) / 4,
        "text_model.embeddings.token_embedding.weight": rng.normal(size=(len(PIECES), WIDTH)),
    }
    for name, shape in shapes.items():
        made[f"{name}.weight"] = rng.normal(size=shape) / np.prod(shape[1:]) ** 0.5
        made[f"{name}.bias"] = rng.normal(size=shape[0]) / 9
    return {name: values.astype(np.float32) for name, values in made.items()}


def write(folder, seed=0):
    require_module("onnxruntime")
    require_module("tokenizers")
    folder.mkdir(parents=True, exist_ok=True)
    require_module("safetensors.numpy").save_file(weights(seed), folder / "model.safetensors")
    text, end = {"Sequence": {"id": "A", "type_id": 0}}, {"SpecialToken": {"id": "</s>", "type_id": 0}}
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [text, end],
            "pair": [text, end, {"Sequence": {"id": "B", "type_id": 0}}, end],
            "special_tokens": {"</s>": {"id": "</s>", "ids": [1], "tokens": ["</s>"]}},
        },
        "model": {"type": "Unigram", "unk_id": 2, "byte_fallback": True, "vocab": [[piece, -1.0] for piece in PIECES]},
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return f"siglip:weights={folder}"


class Oracle:
    """Both towers, as the paper describes them, with nothing folded or left out."""

    def __init__(self, seed=0):
        self.weights = {name: values.astype(float) for name, values in weights(seed).items()}

    def linear(self, x, name):
        return x @ self.weights[f"{name}.weight"].reshape(-1, x.shape[-1]).T + self.weights[f"{name}.bias"]

    def norm(self, x, name):
        standard = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)
        return standard * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def mlp(self, x, name):
        x = self.linear(x, f"{name}.fc1")
        return self.linear(x / 2 * (1 + np.tanh((2 / np.pi) ** 0.5 * (x + 0.044715 * x**3))), f"{name}.fc2")

    def attend(self, *query_key_value):
        heads = zip(*(np.split(each, HEADS, axis=1) for each in query_key_value), strict=True)
        return np.hstack([softmax(q @ k.T / (WIDTH / HEADS) ** 0.5, axis=1) @ v for q, k, v in heads])

    def encode(self, x, tower):
        x = x + self.weights[f"{tower}.embeddings.position_embedding.weight"]
        for layer in (f"{tower}.encoder.layers.{number}" for number in range(LAYERS)):
            normed = self.norm(x, f"{layer}.layer_norm1")
            attended = self.attend(*(self.linear(normed, f"{layer}.self_attn.{name}_proj") for name in "qkv"))
            x = x + self.linear(attended, f"{layer}.self_attn.out_proj")
            x = x + self.mlp(self.norm(x, f"{layer}.layer_norm2"), f"{layer}.mlp")
        return x

    def image(self, image):
        pixels, starts = np.asarray(image.resize((224, 224), 3)) / 127.5 - 1, range(0, 224, PATCH)
        patches = [pixels[y : y + PATCH, x : x + PATCH].transpose(2, 0, 1).ravel() for y in starts for x in starts]
        x = self.encode(self.linear(np.array(patches), "vision_model.embeddings.patch_embedding"), "vision_model")
        x, head = self.norm(x, "vision_model.post_layernorm"), "vision_model.head"
        matrices, biases = (np.split(self.weights[f"{head}.attention.in_proj_{n}"], 3) for n in ("weight", "bias"))
        sources = self.weights[f"{head}.probe"][0], x, x
        x = self.attend(*(s @ m.T + b for s, m, b in zip(sources, matrices, biases, strict=True)))
        x = self.linear(x, f"{head}.attention.out_proj")
        x = (x + self.mlp(self.norm(x, f"{head}.layernorm"), f"{head}.mlp"))[0]
        return x / np.linalg.norm(x)

    def text(self, pieces):
        ids = [PIECES.index(piece) for piece in pieces + ["</s>"] * (64 - len(pieces))]
        x = self.encode(self.weights["text_model.embeddings.token_embedding.weight"][ids], "text_model")
        x = self.linear(self.norm(x[-1], "text_model.final_layer_norm"), "text_model.head")
        return x / np.linalg.norm(x)
