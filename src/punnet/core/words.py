"""Figures as they are put to people who have no statistics."""


def of_100(share: float) -> str:
    """So many of 100. A share is never rounded to none or all unless it is just that."""
    for decimals in range(7):
        if 0 < (rounded := round(100 * share, decimals)) < 100:
            break
    return f"{rounded:g}"


def counted(count: int, one: str) -> str:
    return f"{count:,} {one}{'' if count == 1 else 's'}"
