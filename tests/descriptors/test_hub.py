"""The download, from a hub of the test's own that serves the tiny SigLIP."""

import hashlib
import shutil
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import fill, require_module

import pixkin
from pixkin.descriptors import get_descriptor, naming, published
from pixkin.descriptors.hub import HubFile
from pixkin.descriptors.siglip import Siglip
from pixkin.errors import ModelError


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, start = self.server, int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        hub.asked.append((self.path, start, self.headers["Authorization"]))
        data = hub.files[self.path.rpartition("/")[2]][start if hub.ranges else 0 :]
        self.send_response(hub.status or (206 if hub.ranges else 200))
        self.send_header("Content-Length", len(data))
        self.end_headers()
        self.wfile.write(b"" if hub.status else data[: hub.cut])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def hub(tiny_siglip, tmp_path, monkeypatch):
    constants = require_module("huggingface_hub.constants")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {path.name: path.read_bytes() for path in sorted(Path(tiny_siglip.partition("=")[2]).iterdir())}
        server.asked, server.ranges, server.cut, server.status = [], True, None, None
        server.size = sum(map(len, server.files.values()))
        files = {name: HubFile(len(data), hashlib.sha256(data).hexdigest()) for name, data in server.files.items()}
        monkeypatch.setattr(Siglip, "release", Siglip.release._replace(files=files))
        monkeypatch.setattr(Siglip, "usual_width", 128)
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        naming._part.cache_clear()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
    naming._part.cache_clear()


@pytest.fixture
def folder(tmp_path):
    return fill(tmp_path / "in", range(5))[0].parent


def test_a_download_is_announced_shown_and_done_once(hub, folder, tmp_path, caplog):
    pictures, steps, megabytes = pixkin.Collection(descriptor="spectral+siglip"), [], round(hub.size / 1e6)
    assert pixkin.requirements("spectral+siglip").download_bytes == hub.size and not hub.asked
    with caplog.at_level("INFO", "pixkin"):
        pictures.index(folder, progress=lambda *step: steps.append(step))
    assert f"google/siglip-base-patch16-224 ({megabytes} MB)" in caplog.text
    shown = [step[1:] for step in steps if step[0] == f"Downloading siglip ({megabytes} MB)"]
    assert shown == sorted(shown) and set(shown) == {(done, megabytes) for done in range(megabytes + 1)}
    start = f"/google/siglip-base-patch16-224/resolve/{Siglip.release.revision}"
    assert hub.asked == [(f"{start}/{name}", 0, None) for name in hub.files]

    hub.status = 500
    assert pixkin.requirements("siglip").download_bytes == 0
    assert get_descriptor("siglip").describe_text(["cat"]).shape == (1, 128) and len(hub.asked) == 2
    find = require_module("huggingface_hub").try_to_load_from_cache
    shared = find(Siglip.release.repository, "tokenizer.json", tmp_path / "hub", Siglip.release.revision)
    assert Path(shared).read_bytes() == hub.files["tokenizer.json"]


@pytest.mark.parametrize("ranges", [True, False])
def test_a_broken_download_resumes(hub, folder, ranges):
    hub.cut = 1_000_000
    with pytest.raises(ModelError, match=r"the download resumes.*siglip:weights=FOLDER"):
        pixkin.Collection(descriptor="siglip").index(folder)
    assert not pixkin.Collection().path.exists()
    assert pixkin.requirements("siglip").download_bytes == hub.size - 1_000_000
    hub.cut, hub.ranges = None, ranges
    assert pixkin.Collection(descriptor="siglip").index(folder).added == 5
    assert [start for _, start, _ in hub.asked] == [0, 1_000_000, 0]


def test_other_bytes_than_the_makers_are_not_kept(hub, folder):
    hub.files["model.safetensors"] = hub.files["model.safetensors"][:-1] + b"?"
    with pytest.raises(ModelError, match="not the makers'"):
        pixkin.Collection(descriptor="siglip").index(folder)
    assert pixkin.requirements("siglip").download_bytes == hub.size
    hub.status = 503
    with pytest.raises(ModelError, match="answered 503"):
        pixkin.Collection(descriptor="siglip").index(folder)


def test_a_collection_on_a_new_machine_opens_without_a_download(hub, folder, tmp_path):
    pixkin.Collection(descriptor="siglip").index(folder)
    for cache in (tmp_path / "hub", published.cache_folder()):
        shutil.rmtree(cache)
    naming._part.cache_clear()
    hub.asked.clear()
    assert len(pixkin.Collection().search(folder / "1.jpg")) == 4 and not hub.asked
    stages = set()
    pixkin.Collection().index(progress=lambda stage, *_: stages.add(stage.split()[0]))
    assert {"Downloading", "Preparing"} <= stages


def test_without_the_extra_nothing_is_downloaded(hub, folder, monkeypatch):
    assert pixkin.requirements("siglip").installed
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    assert not pixkin.requirements("spectral+siglip").installed
    with pytest.raises(ModelError, match="neural extra"):
        pixkin.Collection(descriptor="siglip").index(folder)
    assert not hub.asked
