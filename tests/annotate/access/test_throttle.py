from punnet.annotate.access.throttle import Throttle


def test_five_guesses_and_then_one_in_thirty_seconds():
    throttle = Throttle()
    waits = [throttle.attempt("ana", "a", now) for now in (0, 0, 0, 0, 0, 0, 29, 30, 30)]
    assert waits == [0, 0, 0, 0, 0, 30, 1, 0, 30]


def test_right_passwords_do_not_count():
    throttle = Throttle()
    for _ in range(50):
        assert throttle.attempt("ana", "a", 0) == 0
        throttle.refund("ana", "a")


def test_one_client_cannot_lock_out_another():
    throttle = Throttle()
    for now in range(600):
        throttle.attempt("ana", "guesser", now)
    assert throttle.attempt("ana", "her laptop", 600) == 0


def test_changing_names_or_addresses_does_not_help():
    names, addresses = Throttle(), Throttle()
    expected = [0] * 20 + [6]
    assert [names.attempt(str(n), f"2001:db8::{n}", 0) for n in range(21)] == expected
    assert [addresses.attempt("ana", f"::ffff:192.0.2.{n}", 0) for n in range(21)] == expected


def test_the_oldest_buckets_are_forgotten():
    throttle = Throttle(capacity=6)
    assert [throttle.attempt("ana", "a", 0) for _ in range(6)][-1] == 30
    throttle.attempt("ben", "b", 0)
    throttle.attempt("cat", "c", 0)
    assert throttle.attempt("ana", "a", 0) == 0
