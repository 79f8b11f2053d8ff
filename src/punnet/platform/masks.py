from punnet.platform.workspace import Workspace


class Masks:
    def __init__(self, space: Workspace) -> None:
        self._space = space
