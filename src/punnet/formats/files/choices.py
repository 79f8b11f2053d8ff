"""The points on which a source can be read in more than one way."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

from punnet.core.errors import Problem


@dataclass(frozen=True, slots=True)
class Choice:
    """`options` says what each answer means. With no `answer` it is open, and the import waits."""

    key: str
    question: str
    options: dict[str, str]
    answer: str | None


class Choices:
    """Collects an import's choices, and answers them from what the user has `given`.

    A choice's key is "TOPIC:FILE". The topic alone stands for all of its choices.
    """

    def __init__(self, given: Mapping[str, str] | None = None) -> None:
        self._given = given or {}
        self._made: dict[tuple[str, str], Choice] = {}

    def choose(
        self,
        topic: str,
        question: str,
        options: Mapping[str, str],
        default: str | None = None,
        about: str = "",
    ) -> str | None:
        """The user's answer, or else `default`. Give none where a guess could be a wrong label."""
        key = f"{topic}:{about}" if about else topic
        answers = (self._given.get(key), self._given.get(topic))
        answer = next((one for one in answers if one in options), default)
        self._made.setdefault((topic, about), Choice(key, question, dict(options), answer))
        return answer

    def made(self) -> list[Choice]:
        """Each under the shortest key that tells it from the others."""
        topics = Counter(topic for topic, _ in self._made)
        return [
            choice if topics[topic] > 1 else replace(choice, key=topic)
            for (topic, _), choice in self._made.items()
        ]

    def slips(self, optional: Collection[str] = ()) -> list[Problem]:
        """The given answers that fit no choice. The `optional` topics need not have come up."""
        found = []
        for key, answer in self._given.items():
            meant = [one for (topic, _), one in self._made.items() if key in (topic, one.key)]
            if not meant and key not in optional:
                found.append(Problem(key, f"This import has no choice called '{key}'"))
            elif meant and not any(answer in one.options for one in meant):
                options = " or ".join(meant[0].options)
                found.append(Problem(key, f"'{answer}' is no answer to '{key}'. Choose {options}"))
        return found
