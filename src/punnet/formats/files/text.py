"""Turns a label file's bytes into text."""

from pathlib import Path

from charset_normalizer import from_path

from punnet.formats.bad_labels import BadLabel


def read_text(path: Path) -> str:
    """Unicode, or the Western European text that Excel saves as plain CSV.

    A few accents are too little to tell more encodings apart: given all, the library reads
    "mûre" as Chinese. Label files are no prose, so none is refused for looking untidy.
    """
    found = from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if found is None:
        raise BadLabel("not UTF-8, Unicode or Western European text; save it as UTF-8")
    return str(found)
