import json
import os
import shutil

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

import pixkin
from pixkin.cli import commands
from pixkin.indexing import reading
from pixkin.samples import write_samples

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))  # one download serves every test
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _own_home(tmp_path, monkeypatch):
    """No test may reach the user's real collection, or pixkin's real cache."""
    monkeypatch.setenv("PIXKIN_COLLECTION", str(tmp_path / "default.pixkin"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """The demo's pictures, in ten class folders. Not to be changed."""
    folder = tmp_path_factory.mktemp("samples")
    write_samples(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_siglip(tmp_path_factory):
    """The name of a `siglip` descriptor with small random weights. See tiny_siglip.py."""
    import tiny_siglip

    return tiny_siglip.write(tmp_path_factory.mktemp("siglip"))


@pytest.fixture(scope="session")
def _indexed_once(samples, tmp_path_factory):
    with pixkin.Collection(tmp_path_factory.mktemp("indexed") / "c") as collection:
        collection.index(samples)
    return collection.path


@pytest.fixture
def indexed(_indexed_once):
    """The default collection, holding the samples."""
    shutil.copytree(_indexed_once, os.environ["PIXKIN_COLLECTION"])
    with pixkin.Collection() as collection:
        yield collection


@pytest.fixture
def collection():
    """The default collection, not yet written."""
    with pixkin.Collection() as empty:
        yield empty


@pytest.fixture
def decodes(monkeypatch):
    """A list that grows by one for each file that indexing decodes."""
    calls, real = [], reading.decode_file
    monkeypatch.setattr(reading, "decode_file", lambda *arguments: calls.append(1) or real(*arguments))
    return calls


@pytest.fixture
def cli():
    """Runs a command in this process and checks its exit status. With --json, returns the parsed result."""

    def run(*arguments, status=0, **options):
        result = CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False, **options)
        assert result.exit_code == status, result.output
        return json.loads(result.stdout) if "--json" in arguments else result

    return run
