import pytest
from PIL import Image
from skimage import data


@pytest.fixture
def groups(collection, tmp_path):
    """Saves some images by name, indexes them, and returns the groups as (exact, names)."""
    (folder := tmp_path / "images").mkdir()

    def run(images):
        for name, image in images.items():
            image.save(folder / name, quality=30 if "rough" in name else 92)
        collection.index(folder)
        return [(group.exact, [path.name for path in group.paths]) for group in collection.duplicates()]

    return run


@pytest.fixture(scope="module")
def cat():
    return Image.fromarray(data.chelsea())
