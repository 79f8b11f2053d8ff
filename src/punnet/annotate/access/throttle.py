"""Slows down password guessing."""

import ipaddress
from collections import OrderedDict
from typing import NamedTuple


class Allowance(NamedTuple):
    """`burst` attempts at once, and then one every `seconds`."""

    burst: int
    seconds: float


# An account's allowance refills faster than one client may spend it, so that a client can't lock
# out a person who is elsewhere.
_PER_PAIR = Allowance(5, 30)
_PER_CLIENT = Allowance(20, 6)
_PER_ACCOUNT = Allowance(20, 6)

_Key = tuple[str | None, str | None]  # an account, a client, or both


class Throttle:
    """Leaky buckets, of which only the latest `capacity` are kept. For use from one thread."""

    def __init__(self, capacity: int = 30_000) -> None:
        self._capacity = capacity
        self._empty_at: OrderedDict[_Key, float] = OrderedDict()

    def attempt(self, account: str, address: str, now: float) -> float:
        """Count an attempt and return 0, or else return the seconds until one is allowed.

        Counting comes before the password check, so that guessing in parallel gains nothing.
        """
        buckets = _buckets(account, address)
        empty_at = {key: max(self._empty_at.get(key, now), now) for key in buckets}
        wait = max(empty_at[k] - now - (a.burst - 1) * a.seconds for k, a in buckets.items())
        if wait > 0:
            return wait
        for key, allowance in buckets.items():
            self._empty_at[key] = empty_at[key] + allowance.seconds
            self._empty_at.move_to_end(key)
        while len(self._empty_at) > self._capacity:
            self._empty_at.popitem(last=False)
        return 0

    def refund(self, account: str, address: str) -> None:
        """Take back an attempt that had the right password."""
        for key, allowance in _buckets(account, address).items():
            if key in self._empty_at:
                self._empty_at[key] -= allowance.seconds


def _buckets(account: str, address: str) -> dict[_Key, Allowance]:
    client = _client(address)
    return {
        (account, client): _PER_PAIR,
        (None, client): _PER_CLIENT,
        (account, None): _PER_ACCOUNT,
    }


def _client(address: str) -> str:
    """One IPv6 machine can use any address in its /64."""
    try:
        ip = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(ip.ipv4_mapped or ipaddress.IPv6Network((int(ip), 64), strict=False))
