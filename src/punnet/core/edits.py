"""What a person can change. An `Edit` is saved whole or not at all, and undone as one."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal
from uuid import uuid4

from pydantic import BaseModel, Field, FiniteFloat

from punnet.core.labelled import MAX_FRUIT_PER_PHOTO
from punnet.core.masks import Mask

# An unconfirmed fruit is a model's box that nobody has judged. A rejected one is "not a fruit" and
# keeps later suggestions away; a deleted one makes no claim.
FruitState = Literal["unconfirmed", "confirmed", "rejected", "deleted"]

Key = Annotated[str, Field(min_length=1, max_length=64)]
RowId = Annotated[int, Field(ge=0, lt=2**63)]
# A fruit's id, or the key it was added under, which lets edits follow before the first is saved.
FruitRef = RowId | Key
Xyxy = tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat]


class _Strict(BaseModel, frozen=True, extra="forbid"):
    pass


class Grade(_Strict, frozen=True):
    """An answer for one attribute. It supersedes the label entries listed in `seen`.

    Only a ruling ends a dispute. The exception is an answer that `amends` a slip: the author has
    just answered blind and has seen nothing since, so their earlier answer is undone.
    """

    kind: Literal["grade"] = "grade"
    fruit: FruitRef
    attribute: str
    level: str
    suggested: Key | None = None
    seen: tuple[RowId, ...] = ()
    amends: bool = False


class AddFruit(_Strict, frozen=True):
    """A drawn box, or the answer to one that was `suggested` or is a stored `prediction`."""

    kind: Literal["add"] = "add"
    fruit: Key
    photo: RowId
    xyxy: Xyxy
    mask: Mask | None = None
    prediction: RowId | None = None
    suggested: bool = False
    state: Literal["confirmed", "rejected"] = "confirmed"


class SetBox(_Strict, frozen=True):
    """`parent` is the key of the edit that made the box being replaced.

    A mask is cut back to the new box, unless the same edit sets one.
    """

    kind: Literal["box"] = "box"
    fruit: FruitRef
    value: Xyxy
    parent: Key


class SetMask(_Strict, frozen=True):
    """`parent` is the key of the edit that last set the mask, if any did."""

    kind: Literal["mask"] = "mask"
    fruit: FruitRef
    value: Mask | None
    parent: Key | None = None
    suggested: bool = False


class SetState(_Strict, frozen=True):
    """With `parent`, the key of the edit that made the box in sight, a moved box is a conflict."""

    kind: Literal["state"] = "state"
    fruit: FruitRef
    value: Literal["confirmed", "rejected", "deleted"]
    parent: Key | None = None


class SetComplete(_Strict, frozen=True):
    """Says whether every fruit in the photo has its box."""

    kind: Literal["complete"] = "complete"
    photo: RowId
    value: bool = True


class Settle(_Strict, frozen=True):
    """In a ruling, closes a review question that no label answers, for the `basis` of its cause.

    Without `fruit`, the question is about the whole photo.
    """

    kind: Literal["settle"] = "settle"
    photo: RowId
    fruit: RowId | None = None
    subject: Literal["box", "thinning", "photo"]
    basis: str = Field(default="", max_length=2_000)


class Undo(_Strict, frozen=True):
    """Takes back one of the author's own edits. Undoing an undo is a redo."""

    kind: Literal["undo"] = "undo"
    of: Key


Change = Grade | AddFruit | SetBox | SetMask | SetState | SetComplete | Settle | Undo


class Edit(_Strict, frozen=True):
    """Changes made by one action. Saving the same `key` again changes nothing.

    A ruling's `finding` is what was wrong: a grade, a person's call, the box, or the gate's rule.
    """

    changes: tuple[Annotated[Change, Field(discriminator="kind")], ...] = Field(
        min_length=1, max_length=4 * MAX_FRUIT_PER_PHOTO
    )
    key: Key = Field(default_factory=lambda: uuid4().hex)
    ruling: bool = False
    finding: Literal["grade", "call", "box", "rule"] | None = None
    note: str = Field(default="", max_length=2_000)


@dataclass(frozen=True, slots=True)
class Conflict:
    """A revision that an edit would have overwritten unseen. It may be the person's `own`."""

    photo: int
    fruit: int | None
    aspect: str
    value: Any
    author: str
    parent: str
    own: bool = False


@dataclass(frozen=True, slots=True)
class Outcome:
    """What became of an edit. Any status is final: sending it again gives nothing new.

    A saved edit has a `message` if it does not count as its author would expect. `overruled` then
    lists the fruit that do not have the grade or state which it asked for.
    """

    key: str
    status: Literal["saved", "conflict", "refused"]
    message: str = ""
    conflict: Conflict | None = None
    overruled: tuple[int, ...] = ()
