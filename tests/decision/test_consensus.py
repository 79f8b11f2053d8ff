import pytest
from hypothesis import given
from hypothesis import strategies as st

from punnet.decision.consensus import Entry, derive

A, B, C = 1, 2, 3
DISPUTE = "dispute"


def undo(id, author, of):
    return Entry(id, author, None, undoes=of)


CASES = {
    "nothing": ([], None),
    "own latest wins": ([Entry(1, A, "0"), Entry(2, A, "1")], "1"),
    "agreement": ([Entry(1, A, "0"), Entry(2, B, "0")], "0"),
    "blind difference": ([Entry(1, A, "0"), Entry(2, B, "1")], DISPUTE),
    "correction in sight": ([Entry(1, A, "0"), Entry(2, B, "1", seen=[1])], "1"),
    "can't tell abstains": ([Entry(1, A, "0"), Entry(2, B, "cant-tell", seen=[1])], "0"),
    "can't tell withdraws one's own": ([Entry(1, A, "0"), Entry(2, A, "cant-tell")], None),
    "ruling": ([Entry(1, A, "0"), Entry(2, B, "1"), Entry(3, C, "2", True, [1, 2])], "2"),
    "ruling missed one": (
        [Entry(1, A, "0"), Entry(2, B, "1"), Entry(3, C, "0", True, [1])],
        DISPUTE,
    ),
    "ruling can't tell": ([Entry(1, A, "0"), Entry(2, C, "cant-tell", True, [1])], None),
    "correcting a ruling": ([Entry(1, C, "0", True), Entry(2, A, "1", seen=[1])], DISPUTE),
    "undo": ([Entry(1, A, "0"), Entry(2, A, "1"), undo(3, A, 2)], "0"),
    "undone correction": ([Entry(1, A, "0"), Entry(2, B, "1", seen=[1]), undo(3, B, 2)], "0"),
    "redo": ([Entry(1, A, "0"), undo(2, A, 1), undo(3, A, 2)], "0"),
}


@pytest.mark.parametrize(("entries", "expected"), CASES.values(), ids=CASES)
def test_current_value(entries, expected):
    found = derive(entries)
    assert (DISPUTE if found.disputed else found.level) == expected
    assert not (found.disputed and found.level)


answers = st.tuples(
    st.integers(1, 3), st.sampled_from(["0", "1", "cant-tell"]), st.booleans(), st.booleans()
)


@given(st.lists(answers, min_size=1, max_size=8))
def test_undo_and_redo_restore_the_states_before_and_after(history):
    entries = []
    for id, (author, level, ruling, in_sight) in enumerate(history, 1):
        entries.append(Entry(id, author, level, ruling, derive(entries).standing * in_sight))
    last = entries[-1]
    undone = [*entries, undo(100, last.author, last.id)]
    assert derive(undone) == derive(entries[:-1])
    assert derive([*undone, undo(101, last.author, 100)]) == derive(entries)
