"""`siglip`: Google's SigLIP, which puts pictures and texts in one space, from the makers' own weights."""

import shutil
import string
import threading
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pixkin import checks
from pixkin.arrays import Floats
from pixkin.descriptors.hub import HubFile, Release
from pixkin.descriptors.neural import imported, start_session, unit
from pixkin.descriptors.published import GRAPH, USUAL_SIZE, WEIGHTS, PublishedModel, cache_folder, is_whole
from pixkin.errors import InputError, ModelError
from pixkin.progress import Progress, silent

TOKENIZER, _TOKEN_TABLE = "tokenizer.json", "tokens.npy"
MOST_TOKENS = 64  # with the one that ends the text
_TEXT_GRAPH_VERSION = 1  # names the cached graph: raise it when that changes
_LONGEST_TEXT = 10_000  # characters: far more than any 64 tokens, and refused without being tokenized
_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)


class Siglip(PublishedModel):
    """SigLIP-base at 224 x 224, with 768 values for a picture or for a text.

    `precision` is "int8" or "float"; a GPU takes only "float". `weights` is a folder that holds model.safetensors and
    tokenizer.json. By default those are downloaded once from the hub. Each tower is loaded when it is first needed.
    """

    libraries = (*PublishedModel.libraries, "tokenizers")
    release = Release(
        "siglip",
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        {
            TOKENIZER: HubFile(2_399_357, "c6e405cb7c670d56636a9402c81023a55bc6c3c53d89cf02b92f5c5005bfe920"),
            WEIGHTS: HubFile(812_672_320, "2c63cb7d1f2e95ba501893cbb8faeb4ea9a3af295498d35097126228659c2af8"),
        },
    )
    usual_width, last_bias, graph_version = 768, "text_model.head.bias", 1

    def __init__(self, precision: str | None = None, weights: str | None = None, device: str = "cpu") -> None:
        super().__init__(precision, weights, device, size=USUAL_SIZE, crop=0, mean=0.5, std=0.5)
        self._text_lock = threading.Lock()
        self._text_tower: TextTower | None = None

    @property
    def area(self) -> int:
        """Enough for the shorter side to keep 224 pixels, in a picture nearly three times as wide as it is tall."""
        return 384 * 384

    def describe_text(self, texts: Sequence[str]) -> Floats:
        """Unit vectors for some texts, in the space of the pictures' vectors.

        Parameters
        ----------
        texts : sequence of str
            Case and punctuation are ignored.

        Returns
        -------
        ndarray of shape (n_texts, n_values), float32

        Raises
        ------
        InputError
            If a text has more than 64 tokens, or no letter or digit.
        ModelError
            If the model cannot be downloaded or loaded.
        """
        if isinstance(texts, str | bytes) or not np.iterable(texts):
            raise checks.refusal("texts", "a list of texts", texts)
        texts = [checks.text("A text", each) for each in texts]
        tower = self.load_text()
        return np.array([tower.run(ids) for ids in list(map(tower.tokens, texts))], np.float32).reshape(-1, self.width)

    def load_text(self, progress: Progress = silent) -> "TextTower":
        """The text tower, which is started at the first call and shared by all threads."""
        with self._text_lock:
            if self._text_tower is None:
                folder = self.built(self._text_folder, (1, MOST_TOKENS, self.width), self._text_graph, progress)
                self._text_tower = TextTower(folder)
            return self._text_tower

    def image_graph(self, graph: Any, weights: Any, folder: Path) -> Any:
        """Add the image tower to a `transformer.Graph`, and return its output."""
        from pixkin.descriptors.transformer import siglip_image

        return siglip_image(graph, weights, self.size)

    def _text_graph(self, graph: Any, weights: Any, folder: Path) -> Any:
        from pixkin.descriptors.transformer import siglip_text

        shutil.copyfile(self.file(TOKENIZER), folder / TOKENIZER)
        np.save(folder / _TOKEN_TABLE, weights["text_model.embeddings.token_embedding.weight"])
        return siglip_text(graph, weights, MOST_TOKENS)

    @property
    def _text_folder(self) -> Path:
        made_from = f"{self.hash_of(WEIGHTS)[:24]}-{self.hash_of(TOKENIZER)[:8]}"
        return cache_folder() / f"siglip-text-{_TEXT_GRAPH_VERSION}-{made_from}-{self.precision}"

    def _is_built(self) -> bool:
        return super()._is_built() and is_whole(self._text_folder)


class TextTower:
    """The tokenizer, the table of the tokens' embeddings, and the network, from one folder of the cache.

    The table is mapped from its own file, so that a query reads only its own 64 rows.
    """

    def __init__(self, folder: Path) -> None:
        tokenizers = imported("tokenizers")
        try:
            loaded = tokenizers.Tokenizer.from_file(str(folder / TOKENIZER))
            # From tokenizers 1.0 on, only a compiled tokenizer encodes.
            self._tokenizer = loaded.compile() if hasattr(loaded, "compile") else loaded
            self._table = np.load(folder / _TOKEN_TABLE, mmap_mode="r")
        except Exception as error:  # tokenizers raises a bare Exception
            raise ModelError(f"Cannot load the tokenizer in {folder}: {error}") from error
        self._session = start_session(folder / GRAPH, "cpu", quick_start=True)

    def tokens(self, text: str) -> list[int]:
        """The 64 token numbers of a text. The token that ends it also pads it."""
        shown = repr(text if len(text) <= 40 else text[:40] + "...")
        too_long = InputError(
            f"The text {shown} is too long: siglip reads at most {MOST_TOKENS} tokens, about 50 English words. "
            "Shorten it."
        )
        if len(text) > _LONGEST_TEXT:
            raise too_long
        # tokenizer.json keeps / < and >, which the makers' own tokenizer drops with the other punctuation.
        words = " ".join(text.lower().translate(_NO_PUNCTUATION).split())
        if not any(map(str.isalnum, words)):
            raise InputError(
                f"The text {shown} has no words, and siglip does not read emoji or symbols reliably. "
                "Say what the pictures show, such as 'a red bus'."
            )
        if any(unicodedata.category(each) == "Cs" for each in words):
            raise InputError(f"The text {shown} is not valid Unicode. Give it in UTF-8.")
        # A character that has no token of its own is spelt in bytes, so none is unknown.
        ids = list(map(int, self._tokenizer.encode(words).ids))
        while len(ids) > 2 and self._tokenizer.id_to_token(ids[-2]) == "▁":  # a space before an invisible character
            del ids[-2]
        if len(ids) > MOST_TOKENS:
            raise too_long
        return ids + ids[-1:] * (MOST_TOKENS - len(ids))

    def run(self, ids: list[int]) -> Floats:
        """The unit vector for the tokens of one text."""
        return unit(self._session.run(None, {"input": self._table[ids][None]})[0][0])
