"""What every kind of job has."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

from pydantic import AfterValidator, BaseModel

from punnet.platform.exchange.uploads import Token

if TYPE_CHECKING:
    from punnet.platform.project import Project

# A job may be resumed from another working directory.
Absolute = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]


class BaseTask(BaseModel, frozen=True):
    """`upload` names uploaded files that the task reads, which go once it is done."""

    upload: Token | None = None

    @property
    def has_fixed_input(self) -> bool:
        """Whether nobody can mend what it reads, so that a refusal would only be repeated."""
        return self.upload is not None

    def prepared(self, project: "Project") -> Self:
        """Refuse what can't work, and pin down what must not change if the job is resumed."""
        return self

    def warning(self, project: "Project", result: dict[str, Any]) -> str | None:
        """Why the files that this job made are out of date, if they are."""
        return None

    def download(
        self, project: "Project", result: dict[str, Any], stored: Path, viewer: str, folder: Path
    ) -> Path:
        """What to hand `viewer` for a `stored` file. One that is made for them goes in `folder`."""
        return stored
