"""The tables. Times are seconds since 1970 UTC. docs/architecture.md explains how they relate."""

import time
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    text,
)

metadata = MetaData()


def _table(name: str, *columns: Any) -> Table:
    return Table(name, metadata, *columns)


def _tally(name: str, **key: Any) -> Table:
    columns = [Column(column, kind, primary_key=True) for column, kind in key.items()]
    return Table(name, metadata, *columns, _required("size", Integer), sqlite_with_rowid=False)


def _id() -> Column[int]:
    return Column("id", Integer, primary_key=True)


def _required(name: str, kind: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, nullable=False, **options)


def _link(name: str, table: str, *, nullable: bool = False, **options: Any) -> Column[int]:
    return Column(name, Integer, ForeignKey(f"{table}.id"), nullable=nullable, **options)


def _created() -> Column[float]:
    return _required("created", Float, default=time.time)


def _site() -> Column[int]:
    """SQLite can't add a required foreign key to a table that has rows. No site is ever deleted."""
    return _required("site_id", Integer, server_default="1")


def _box() -> list[Column[float]]:
    return [_required(name, Float) for name in ("x1", "y1", "x2", "y2")]


identity = _table("identity", Column("id", Text, primary_key=True))  # one random row

# People

authors = _table(
    "authors",
    _id(),
    _required("name", Text),
    _required("handle", Text, unique=True),  # the name, case-folded
    _required("kind", Text),  # person, model or unknown
)
accounts = _table(
    "accounts",
    _link("author_id", "authors", primary_key=True),
    _required("role", Text),
    _required("password_hash", Text),
)
sessions = _table(
    "sessions",
    Column("token_hash", Text, primary_key=True),
    _link("author_id", "authors"),
    _required("expires", Float),
)
tokens = _table(  # let robots score photos
    "tokens",
    Column("name", Text, primary_key=True),
    _required("token_hash", Text, unique=True),
    _created(),
)
leases = _table(
    "leases",
    Column("task", Text, primary_key=True),
    Column("item", Integer, primary_key=True),
    _link("author_id", "authors", primary_key=True),
    _required("expires", Float),
)

# Photos

sites = _table(  # the first is the default
    "sites",
    _id(),
    _required("name", Text),
    _required("handle", Text, unique=True),  # the name, case-folded and without spaces
    Column("min_scale", Float),  # in place of the gate's, where the camera is nearer or farther
)
_IN_POOL = text("split IS NULL AND file IS NOT NULL AND removed = 0")
_BEGUN = text("complete = 0 AND crop = 0 AND split IS NOT NULL")
photos = _table(
    "photos",
    _id(),
    _required("hash", Text, unique=True),
    _required("name", Text),
    _required("width", Integer),
    _required("height", Integer),
    Column("captured", Text),  # ISO 8601, in the camera's local time
    Column("file", Text),  # in the photo store; null for a photo that was only scored
    Column("scene", Integer, index=True),  # shared by a group of copies, bursts or tiles
    Column("split", Text, index=True),  # null in the pool
    Column("split_reason", Text),  # import, random or picked
    _required("leaked", Boolean, default=False),
    _required("removed", Boolean, default=False),
    _required("complete", Boolean, default=False),  # derived from revisions; never for a crop
    _required("crop", Boolean, server_default="0"),  # a picture of one fruit
    Column("import_batch", Integer, index=True),  # the import that first brought it in
    _site(),
    _created(),
    Index("ix_photos_draw", "split", text("substr(hash, 9, 8)"), sqlite_where=_IN_POOL),
    Index("ix_photos_shuffled", "split", text("substr(hash, -8)"), sqlite_where=_IN_POOL),
    Index("ix_photos_begun", "id", sqlite_where=_BEGUN),
)
photo_sources = _table(
    "photo_sources",
    _link("photo_id", "photos", primary_key=True),
    Column("path", Text, primary_key=True),
)
scene_clues = _table(
    "scene_clues",
    Column("clue", Text, primary_key=True),
    _link("photo_id", "photos"),
)
looks = _table(  # what finds a photo's scene; decision/copies/likeness.py has the layout
    "looks",
    _id(),
    _link("photo_id", "photos", unique=True),
    Column("joined_by", Text),  # what tied it to an earlier photo: look, overlap, burst or video
    _required("codes", LargeBinary),
    _required("sketch", LargeBinary),
    _required("rules", Integer, server_default="1", index=True),  # see db/scenes.py
    Column("landmarks", LargeBinary),
)

# Labels

batches = _table(
    "batches",
    _id(),
    _required("key", Text, unique=True),  # makes a retried write a no-op
    _required("kind", Text),  # edit, ruling, import, export, score, removal, revert or thinning
    _link("author_id", "authors"),
    _required("note", Text, default=""),
    Column("finding", Text),  # what a ruling found wrong: the grade, the box or the rule
    Column("part_of", Integer),  # an import has a batch for each author; the later name the first
    _created(),
    Index("ix_batches_part", "part_of", sqlite_where=text("part_of IS NOT NULL")),
    Index("ix_batches_kind", "kind", "author_id", "created"),
    Index("ix_batches_finding", "finding", sqlite_where=text("finding IS NOT NULL")),
)
remarks = _table(  # what an edit's author was told, to be told again if the edit is sent again
    "remarks",
    _link("batch_id", "batches", primary_key=True),
    _required("message", Text),
    _required("overruled", JSON),
)
imports = _table(
    "imports",
    _link("batch_id", "batches", primary_key=True),
    _required("fingerprint", Text),  # of the source and author, so that a rerun finds its batch
    _required("finished", Boolean, default=False),
)
fruit = _table(
    "fruit",
    _id(),
    _link("photo_id", "photos", index=True),
    Column("key", Text, unique=True),
    _required("lot", Float),  # uniform in 0..1, for samples that stay put
    *_box(),  # this and what follows are derived from revisions
    _required("state", Text),
    Column("mask_revision", Integer),
    Index("ix_fruit_rejected", "photo_id", sqlite_where=text("state = 'rejected'")),
)
revisions = _table(
    "revisions",
    _id(),
    _link("batch_id", "batches", index=True),
    _link("photo_id", "photos", index=True),
    _link("fruit_id", "fruit", nullable=True, index=True),
    _required("aspect", Text),  # box, mask, state or complete
    Column("value", JSON(none_as_null=True)),
    _link("parent_id", "revisions", nullable=True),
    _required("source", Text),  # typed, accepted, import, ruling, predicted or undo
    _link("prediction_id", "predictions", nullable=True),
)
labels = _table(
    "labels",
    _id(),
    _link("batch_id", "batches", index=True),
    _link("fruit_id", "fruit"),
    _required("attribute", Text),
    Column("level", Text),  # null in an undo
    _required("source", Text),
    Column("suggested", Text),
    _required("seen", JSON, default=()),
    _link("undoes", "labels", nullable=True),
    Index("ix_labels_question", "fruit_id", "attribute"),
)
grades = _table(  # derived from labels
    "grades",
    _link("fruit_id", "fruit", primary_key=True),
    Column("attribute", Text, primary_key=True),
    Column("level", Text),
    _required("disputed", Boolean, index=True),
    _required("standing", JSON),
    _required("authors", JSON),
)
levels = _table(  # punnet.toml's levels as last accepted, and those that were retired
    "levels",
    Column("attribute", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    _required("name", Text),
    Column("position", Integer),  # null once retired
    Column("merged_into", Text),  # what a retired level's entries count as
)
reverted = _table(  # the batches that each revert took back
    "reverted",
    _link("batch_id", "batches", primary_key=True),
    _link("revert_id", "batches", primary_key=True),
)
unfinished_reverts = _table(  # those that have not reached every photo yet
    "unfinished_reverts", _link("batch_id", "batches", primary_key=True)
)

# Running counts, kept by triggers. db/tallies.py reads and explains them.

photo_tallies = _tally(
    "photo_tallies", split=Text, complete=Boolean, leaked=Boolean, crop=Boolean, site_id=Integer
)
fruit_tallies = _tally(
    "fruit_tallies", attribute=Text, block=Integer, split=Text, answer=Text, sole_author=Integer
)
answer_tallies = _tally("answer_tallies", attribute=Text, author_id=Integer)
tallied_share = _table("tallied_share", _required("share", Float))  # one row

# Training

snapshots = _table(
    "snapshots",
    _id(),
    _required("digest", Text, unique=True),
    _required("attributes", JSON),
    _created(),
)
snapshot_photos = _table(
    "snapshot_photos",
    _link("snapshot_id", "snapshots", primary_key=True),
    _link("photo_id", "photos", primary_key=True),
    Column("split", Text),
    _required("scene", Integer),
    _required("complete", Boolean),
    _required("fruit", JSON),  # [id, xyxy, grades, mask revision] each
    _site(),
)
snapshot_sizes = _table(  # written last: a snapshot that has no row here is unfinished
    "snapshot_sizes",
    _link("snapshot_id", "snapshots", primary_key=True),
    _required("photos", Integer),
    _required("fruit", Integer),
    _required("teaching", Integer),  # the complete photos of train
)
models = _table(
    "models",
    _id(),
    _required("digest", Text, unique=True),  # names its folder
    _required("component", Text),
    _link("snapshot_id", "snapshots", nullable=True),
    _link("parent_id", "models", nullable=True),
    _required("card", JSON),
    _created(),
)
promotions = _table(  # a component's latest entry that is not "refused" names its current model
    "promotions",
    _id(),
    _link("model_id", "models"),
    _required("outcome", Text),  # promoted, provisional, refused, chosen or restored
    _required("why", Text),
    _created(),
)
jobs = _table(
    "jobs",
    _id(),
    _required("kind", Text),
    _required("arguments", JSON),
    _required("state", Text),
    Column("pid", Integer),
    Column("process_started", Float),  # tells our process from a later one with its pid
    Column("result", JSON(none_as_null=True)),
    Column("error", Text),
    _created(),
    Column("ended", Float),
)

# Scoring and decisions

runs = _table(
    "runs",
    _id(),
    _required("models", JSON),  # component to model id
    _required("policy", Text),
    _required("settings", JSON),
    _created(),
)
run_photos = _table(
    "run_photos",
    _link("photo_id", "photos", primary_key=True),
    _link("run_id", "runs", primary_key=True),
    _required("zoom", Float, server_default="1"),  # these three are its `Trust`
    Column("strangeness", Float),
    Column("unfamiliar", Boolean),
)
scorings = _table(  # the runs that somebody asked for, unlike pre-labelling
    "scorings",
    _link("run_id", "runs", primary_key=True),
    _required("source", Text),  # what was scored, in words
    _required("finished", Boolean, default=False),
    _required("problems", JSON, server_default="[]"),  # [source, cause] of each input not used
    Column("name", Text),  # null until somebody names it
)
run_files = _table(  # the photos of a run's table, in order
    "run_files",
    _link("run_id", "runs", primary_key=True),
    Column("position", Integer, primary_key=True),  # from 0, with no gaps
    _required("name", Text),
    _link("photo_id", "photos", index=True),
    _link("predicted_by", "runs"),  # an earlier run, if that had used the same models
    *(_required(name, Text, server_default="") for name in ("row", "day", "dated_by")),  # a Visit
    Column("view", JSON(none_as_null=True)),  # of a frame: its walk, and the fruit counted in it
)
check_photos = _table(  # drawn at random from a run, for people to label
    "check_photos",
    _link("run_id", "runs", primary_key=True),
    _link("photo_id", "photos", primary_key=True),
)
scored_files = _table(  # recognises a file without reading it
    "scored_files",
    Column("path", Text, primary_key=True),
    _required("size", Integer, index=True),
    _required("stamp", Text),  # its times of change
    _link("photo_id", "photos", index=True),
)
predictions = _table(
    "predictions",
    _id(),
    _link("run_id", "runs"),
    _link("photo_id", "photos"),
    Column("fruit_id", Integer),  # the known fruit it matched when it was made
    *_box(),
    _required("confidence", Float),
    _required("probabilities", JSON),  # attribute to level to probability
    _required("reasons", JSON),  # why the gate skips it; none for harvest
    Index("ix_predictions_photo", "photo_id", "run_id"),
)
doubts = _table(  # review reasons that come from a model; the others are derived from labels
    "doubts",
    _link("fruit_id", "fruit", primary_key=True),
    Column("subject", Text, primary_key=True),  # an attribute, or detector
    Column("reason", Text, primary_key=True),
    _required("weight", Float),
    _link("prediction_id", "predictions", nullable=True),
    Column("evidence", JSON(none_as_null=True)),
)
photo_doubts = _table(  # scored photos that are unlike the training photos
    "photo_doubts",
    _link("photo_id", "photos", primary_key=True),
    _required("weight", Float),
    _required("evidence", JSON),
)
settlements = _table(  # rulings that change no label; the newest row of a question counts
    "settlements",
    _id(),
    _link("batch_id", "batches", index=True),
    _link("photo_id", "photos", index=True),
    _link("fruit_id", "fruit", nullable=True),
    _required("subject", Text),
    _required("basis", Text),  # the evidence that was ruled on
    _required("settled", Boolean),  # false in an undo
)
suggested_masks = _table(
    "suggested_masks",
    _link("fruit_id", "fruit", primary_key=True),
    _required("xyxy", JSON),  # the box that prompted it
    _required("mask", JSON),
    _required("model", Text),
)
policies = _table(
    "policies",
    _id(),
    _required("name", Text, index=True),
    _required("thresholds", JSON),
    Column("certificate", JSON(none_as_null=True)),  # risk, confidence, sample and model ids
    _link("author_id", "authors"),
    _created(),
)
thinning_choices = _table(
    "thinning_choices",
    _id(),
    _link("batch_id", "batches"),
    _link("fruit_id", "fruit", index=True),
    _required("aspect", Text),  # remove or cluster
    Column("value", JSON(none_as_null=True)),
    _link("parent_id", "thinning_choices", nullable=True),
)
