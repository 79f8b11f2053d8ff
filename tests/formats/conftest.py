import json

import pytest
from PIL import ExifTags, Image


@pytest.fixture
def put(tmp_path):
    """Writes a file under tmp_path: text, JSON, or a photo of the given stored size."""

    def write(name, content=(200, 100), orientation=1):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, tuple):
            exif = Image.Exif()
            exif[ExifTags.Base.Orientation] = orientation
            Image.new("RGB", content).save(path, exif=exif)
        else:
            text = content if isinstance(content, str) else json.dumps(content)
            path.write_text(text, encoding="utf-8")
        return path

    return write
