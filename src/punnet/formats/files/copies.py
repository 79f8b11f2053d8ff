"""Settles what a photo's labels are where several of a source's files cover it."""

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from more_itertools import map_reduce

from punnet.core.boxes import Box, match
from punnet.formats.files.source import Source, digest_of, suffix
from punnet.formats.files.splits import across_splits
from punnet.formats.incoming import IncomingPhoto

FULLEST = "fullest"
# Formats round differently, and a box around an outline is not quite the box drawn beside it.
_SLACK_PIXELS, _SLACK_SHARE = 2, 0.1


class Copies:
    """`versions` holds, by photo, what each label file says of it.

    A label set is a file that covers many photos, or like files that cover one each.
    """

    def __init__(self, source: Source, versions: dict[str, list[IncomingPhoto]]) -> None:
        self._source, self._versions = source, versions
        self._sets = _label_sets(versions)
        self._rivals: dict[str, set[Path]] = defaultdict(set)
        self.read: set[str] = set()

    def photos(self) -> Iterator[IncomingPhoto]:
        """One version of each photo, by name. `read` becomes the label files that had a say."""
        pooled = self._versions | self._of_one_picture()
        chosen = self._chosen(pooled)
        for name, own in sorted(self._versions.items()):
            # A photo that some file trains on can't also be held out.
            splits = [photo.split for photo in own if photo.split]
            split = "train" if "train" in splits else next(iter(splits), None)
            versions = pooled[name] if None not in chosen else own
            kept = [one for one in versions if one.fruit and self._set_of(one) in chosen]
            self.read.update(one.label_file for one in kept or versions)
            best = self._fullest(kept or versions)
            fruit = best.fruit if best.complete else best.fruit or None
            yield replace(best, path=own[0].path, name=name, split=split, fruit=fruit)

    def rival_digests(self) -> dict[str, str]:
        """Of each label set that contradicts another, and so will be an author.

        Reversed, so that a file which contradicts itself is not its own rival's author.
        """
        return {name: digest_of(files)[::-1] for name, files in self._rivals.items()}

    def _set_of(self, photo: IncomingPhoto) -> str:
        return self._sets.get(photo.label_file, photo.label_file)

    def _of_one_picture(self) -> dict[str, list[IncomingPhoto]]:
        """All versions for each file of a picture that several label sets bring a copy of."""
        boxed = {
            name: own
            for name, versions in self._versions.items()
            if (own := [v for v in versions if v.fruit and v.known_id is None and not v.crop])
        }

        def mixed(names: list[str], key: Callable[[Path], object]) -> list[list[str]]:
            """The groups of photos with one `key` that are not all of one label set."""
            groups = map_reduce(names, lambda name: key(boxed[name][0].path)).values()
            return [own for own in groups if len({self._set_of(boxed[at][0]) for at in own}) > 1]

        pooled: dict[str, list[IncomingPhoto]] = {}
        for alike in mixed(list(boxed), lambda path: path.stat().st_size):
            for names in mixed(alike, lambda path: digest_of([path])):
                together = [one for name in names for one in boxed[name]]
                pooled |= dict.fromkeys(names, together)
        return pooled

    def _chosen(self, pooled: dict[str, list[IncomingPhoto]]) -> set[str | None]:
        """The label sets that the user prefers, with None while a question is open.

        Grades that differ can go to review; boxes can't. An empty list is no rival, since files
        that split a dataset often list all of its photos.
        """
        differing: dict[frozenset[str], dict[str, bool]] = defaultdict(dict)
        for versions in pooled.values():
            first, *others = [v for v in versions if v.fruit and not v.second_opinion] or versions
            if others and first.fruit:
                sets = frozenset(map(self._set_of, (first, *others)))
                found = {_difference(first, other) for other in others} - {None}
                if found and len(sets) > 1:
                    wider = next((one for one in differing if one >= sets), sets)
                    differing[wider][first.name] = "boxes" in found
        chosen = set()
        for sets, photos in differing.items():
            names, what = sorted(sets), "boxes" if any(photos.values()) else "grades"
            example = max(photos, key=photos.__getitem__)
            more = f" and {len(photos) - 1:,} more" if len(photos) > 1 else ""
            question = (
                f"{', '.join(names)} differ in their {what} for {example}{more}. Which is right?"
            )
            options = {name: f"Only {name}" for name in names}
            options[FULLEST] = "The fullest gives the boxes, and grades that differ go to review"
            default = FULLEST if what == "grades" else None
            chosen.add(self._source.choose("labels", question, options, default, "+".join(names)))
        return chosen

    def _fullest(self, versions: list[IncomingPhoto]) -> IncomingPhoto:
        """The version that says most gives the fruit.

        What the others make of those fruit comes along, so that no grade wins unseen.
        """
        best, *others = sorted(versions, key=_richness, reverse=True) if versions[1:] else versions
        for other in others:
            if not (best.fruit and other.fruit):
                continue
            is_named = _difference(best, other) and not other.second_opinion
            fruit = list(best.fruit)
            pairs = match([one.xyxy for one in other.fruit], [one.xyxy for one in fruit])
            lost = len(other.fruit) - len(pairs)
            for theirs, at in pairs.items():
                rival, one = other.fruit[theirs], fruit[at]
                if (rival.class_name, rival.attributes) != (one.class_name, one.attributes):
                    self._rivals[self._set_of(other)].add(self._source.root / other.label_file)
                    fruit[at] = replace(one, rivals=(*one.rivals, (self._set_of(other), rival)))
            if lost or is_named:
                cause = (
                    f"{best.label_file} and {other.label_file} label it differently. The first"
                    " gives the boxes; if the second is another person's work, import it by"
                    " itself too"
                )
                self._source.report(best.name, cause, lost)
            best = replace(best, fruit=tuple(fruit), complete=best.complete and not lost)
        return best


def _label_sets(versions: dict[str, list[IncomingPhoto]]) -> dict[str, str]:
    """The name of the set, such as `labels/*/*.txt`, of each file that is not a set by itself."""
    covers = Counter(
        file for own in versions.values() for file in {one.label_file for one in own} if file
    )
    sets = {}
    for photo, own in versions.items():
        files = {one.label_file for one in own if covers[one.label_file] == 1}
        for file in files:
            has_twin = sum(_pattern(other) == _pattern(file) for other in files) > 1
            if not has_twin or _stem(file) == _stem(photo):
                sets[file] = _pattern(file)
    sizes = Counter(sets.values())
    return {file: name for file, name in sets.items() if sizes[name] > 1}


def _pattern(file: str) -> str:
    return posixpath.join(across_splits(posixpath.dirname(file)), f"*{suffix(file)}")


def _stem(name: str) -> str:
    return posixpath.splitext(posixpath.basename(name))[0]


def _difference(first: IncomingPhoto, second: IncomingPhoto) -> str | None:
    """Whether two versions differ in their "boxes", or only in their "grades"."""
    ours, theirs = first.fruit or (), second.fruit or ()
    matched = match([one.xyxy for one in ours], [one.xyxy for one in theirs])
    pairs = [(ours[at], theirs[other]) for at, other in matched.items()]
    if len(pairs) < max(len(ours), len(theirs)) or any(_moved(a.xyxy, b.xyxy) for a, b in pairs):
        return "boxes"
    agree = all((a.class_name, a.attributes) == (b.class_name, b.attributes) for a, b in pairs)
    return None if agree else "grades"


def _moved(first: Box, second: Box) -> bool:
    slack = max(_SLACK_PIXELS, _SLACK_SHARE * max(first[2] - first[0], first[3] - first[1]))
    return any(abs(one - other) > slack for one, other in zip(first, second, strict=True))


def _richness(photo: IncomingPhoto) -> tuple[bool, int, int, bool, bool]:
    fruit = photo.fruit or ()
    details = sum(
        len(one.attributes) + (one.mask is not None) + (not one.class_name.isdigit())
        for one in fruit
    )
    return not photo.second_opinion, len(fruit), details, photo.complete, bool(photo.label_file)
