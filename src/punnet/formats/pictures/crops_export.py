"""Pictures of single fruit, in a folder for each grade, as image classifiers load them."""

from pathlib import Path

from punnet.core.crops import crop_fruit
from punnet.core.images import decode, encode_jpeg
from punnet.core.labelled import Dataset, LabelledPhoto
from punnet.formats.files.splits import exported_split
from punnet.formats.stamps import STAMP

UNGRADED = "ungraded"
_QUALITY = 95


class Crops:
    """Fills `folder` with `ATTRIBUTE/SPLIT/LEVEL/` and `ungraded/SPLIT/`, and lists each crop."""

    def __init__(self, folder: Path, dataset: Dataset) -> None:
        self._folder = folder
        self._levels = {name: _folder_names(each.ids) for name, each in dataset.attributes.items()}
        self._rows: list[tuple[object, ...]] = []

    def add(self, photo: LabelledPhoto, original: bytes, stem: str) -> None:
        if not photo.fruit:
            return
        pixels, split = decode(original), exported_split(photo)
        for number, fruit in enumerate(photo.fruit, 1):
            name = f"{stem}_{number}.jpg"
            data = encode_jpeg(crop_fruit(pixels, fruit.xyxy), _QUALITY)
            places = [f"{a}/{split}/{self._levels[a][level]}" for a, level in fruit.grades.items()]
            for place in places or [f"{UNGRADED}/{split}"]:
                (self._folder / place).mkdir(parents=True, exist_ok=True)
                (self._folder / place / name).write_bytes(data)
            grades = map(fruit.grades.get, self._levels)
            about = (photo.name, *fruit.xyxy, fruit.id, name, photo.split and split)
            self._rows.append((*about, *grades, fruit.stamp))

    def finish(self) -> None:
        import pandas

        from punnet.formats.table import write_table

        columns = ["photo", "x1", "y1", "x2", "y2", "fruit_id", "crop", "split", *self._levels]
        table = pandas.DataFrame(self._rows, columns=[*columns, STAMP])
        write_table(table, self._folder / "crops.csv")


def _folder_names(levels: tuple[str, ...]) -> dict[str, str]:
    """Loaders number classes by sorting the folders, so names that sort wrongly get their rank."""
    if list(levels) == sorted(levels):
        return {level: level for level in levels}
    return {level: f"{rank}_{level}" for rank, level in enumerate(levels)}
