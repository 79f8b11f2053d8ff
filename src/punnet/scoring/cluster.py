"""The same scoring on a Ray cluster. Workers are sent models and photos, and share no disk."""

import logging
import os
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from uuid import uuid4

from punnet.core.errors import BadPhoto, Problem, PunnetError
from punnet.core.files import scratch_folder
from punnet.core.images import read_photo
from punnet.core.scored import CARD_FILE, DETECTOR, ScoredPhoto
from punnet.core.settings import Detection
from punnet.scoring.familiar_file import FAMILIAR_FILE, read_familiar
from punnet.scoring.runtime import GRAPH_FILE, openvino_runtime, read_card
from punnet.scoring.scorer import Scorer
from punnet.scoring.zoom import ZoomSearch

Files = dict[str, dict[str, bytes]]

_SENT = (CARD_FILE, GRAPH_FILE, "model.bin")
_AHEAD_PER_CORE = 2
_loaded: dict[str, Scorer] = {}  # in a worker: the one scorer it holds


class ClusterScorer:
    """Scores like `Scorer`, a photo for each of the cluster's cores at a time.

    Ray runs a photo again on another node if its own is lost.
    """

    def __init__(self, folders: Mapping[str, Path], detection: Detection, address: str) -> None:
        self._ray, self._detection, self._key = _connect(address), detection, uuid4().hex
        files = {
            name: {file: (folder / file).read_bytes() for file in _SENT}
            for name, folder in folders.items()
        }
        self.zoom_search: ZoomSearch | None = None
        if detector := folders.get(DETECTOR):
            if familiar := read_familiar(detector):
                files[DETECTOR][FAMILIAR_FILE] = (detector / FAMILIAR_FILE).read_bytes()
            self.zoom_search = ZoomSearch(read_card(detector), detection, familiar)
        # In a list, so that Ray leaves fetching the models to a worker that lacks them.
        self._models = [self._ray.put(files)]
        self._task = self._ray.remote(num_cpus=1, scheduling_strategy="SPREAD")(_score)

    def score(
        self, paths: Iterable[Path], zoom: float | None = None
    ) -> Iterator[ScoredPhoto | Problem]:
        """One result for each path, in order."""
        ahead = _AHEAD_PER_CORE * max(1, int(self._ray.cluster_resources().get("CPU", 1)))
        pending: deque[Any] = deque()
        for path in paths:
            pending.append(self._send(path, zoom))
            if len(pending) > ahead:
                yield self._receive(pending.popleft())
        yield from map(self._receive, pending)

    def _send(self, path: Path, zoom: float | None) -> Any:
        try:
            data = read_photo(path)
        except BadPhoto as error:
            return Problem(str(path), str(error))
        return self._task.remote(self._key, self._models, self._detection, str(path), data, zoom)

    def _receive(self, sent: Any) -> ScoredPhoto | Problem:
        try:
            result: ScoredPhoto | Problem = (
                sent if isinstance(sent, Problem) else self._ray.get(sent)
            )
        except self._ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise PunnetError(
                f"The Ray cluster failed: {cause} Check that every node has this version of Punnet,"
                " then score again; what is done is kept."
            ) from error
        return result


def _connect(address: str) -> Any:
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise PunnetError("Ray is not installed. Run `pip install 'punnet[ray]'`.") from None
    try:
        ray.init(
            address, ignore_reinit_error=True, log_to_driver=False, logging_level=logging.ERROR
        )
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise PunnetError(
            f"Can't join a Ray cluster at {address}: {error} Start one with `ray start --head`,"
            " and run Punnet on one of its nodes."
        ) from error
    return ray


def _score(
    key: str, models: list[Any], detection: Detection, name: str, data: bytes, zoom: float | None
) -> ScoredPhoto | Problem:
    if key not in _loaded:
        import ray

        files: Files = ray.get(models[0])
        with scratch_folder(Path(tempfile.gettempdir())) as scratch:
            folders = {component: Path(scratch, component) for component in files}
            for component, folder in folders.items():
                folder.mkdir()
                for file, content in files[component].items():
                    (folder / file).write_bytes(content)
            _loaded.clear()
            _loaded[key] = Scorer(folders, detection, runtime=openvino_runtime(cores=1))
    return _loaded[key].score_one(Path(name), data, zoom)
