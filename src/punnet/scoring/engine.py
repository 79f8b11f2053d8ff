"""The one owner of OpenVINO: no other module imports it.

OpenVINO is not safe for threads while it starts, reads, converts or compiles, so all of that is
done in turns, inside `openvino()`. Only running a `Network` goes on side by side.
"""

import hashlib
import locale
import queue
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from punnet.core.errors import PunnetError
from punnet.core.images import Pixels

_COMPILED_FILES_KEPT = 16
_CHECKSUM_BYTES = 4
_turn = threading.RLock()


@contextmanager
def openvino() -> Iterator[Any]:
    """The `openvino` package, for this thread alone until the block ends."""
    with _turn:
        # Its XML code follows the locale, and would read 0.001 as 0 where people write 0,001.
        callers = locale.setlocale(locale.LC_NUMERIC)
        locale.setlocale(locale.LC_NUMERIC, "C")
        try:
            import openvino

            _core()
            yield openvino
        finally:
            locale.setlocale(locale.LC_NUMERIC, callers)


def read_graph(file: Path) -> Any:
    """The `openvino.Model` in an .xml or .onnx file."""
    with openvino(), _named_if_damaged(file):
        return _core().read_model(file)


class Network:
    """One graph on the CPU. Up to `calls` run at once, each on `threads` cores, or on all for 0.

    With `shape`, it takes inputs of that shape alone, and is spared a slow first call for each.
    Unless `exact`, it computes in bf16 where the CPU can. Its compiled form is kept in `cache`.
    """

    def __init__(
        self,
        file: Path,
        shape: Sequence[int] | None = None,
        *,
        calls: int = 1,
        threads: int = 1,
        exact: bool = False,
        cache: Path | None = None,
    ) -> None:
        with openvino() as ov, _named_if_damaged(file):
            self._file, self._graph = file, read_graph(file)
            if shape is not None:
                self._graph.reshape(list(shape))
            # Streams of one model with a free shape now and then give wrong answers when their
            # first calls meet. Such a model is compiled again for each call, once that is needed.
            self._streams = 1 if self._graph.is_dynamic() else calls
            abilities = _core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
            self._options = {
                "INFERENCE_PRECISION_HINT": "bf16" if "BF16" in abilities and not exact else "f32",
                "NUM_STREAMS": str(self._streams),
                "INFERENCE_NUM_THREADS": self._streams * threads,
                # Threads pinned to a core would queue behind the decoder's and the server's.
                "ENABLE_CPU_PINNING": False,
            }
            self._kept = None
            if cache is not None:
                cpu = _core().get_property("CPU", "FULL_DEVICE_NAME")
                made_of = (digest(file), digest(file.with_suffix(".bin")), shape, self._options)
                key = repr((*made_of, ov.__version__, cpu, abilities))
                self._kept = cache / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.blob"
            requests = self._new_requests()
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        for request in [*[None] * (calls - len(requests)), *requests]:
            self._idle.put(request)

    def __call__(self, pictures: Pixels) -> NDArray[np.float32]:
        """The first output for (N, H, W, 3) RGB."""
        return self.run(pictures)[0]

    def run(self, *inputs: NDArray[Any]) -> list[NDArray[np.float32]]:
        """Every output. Safe for threads."""
        request = self._idle.get()
        try:
            request = request or self._new_requests()[0]
            outputs = request.infer(list(inputs), share_inputs=True)
            return [np.asarray(output, np.float32) for output in outputs.values()]
        finally:
            self._idle.put(request)

    def _new_requests(self) -> list[Any]:
        with openvino(), _named_if_damaged(self._file):
            compiled = None
            if self._kept and (blob := _read_intact(self._kept)):
                with suppress(RuntimeError):
                    compiled = _core().import_model(blob, "CPU", self._options)
            if compiled is None:
                compiled = _core().compile_model(self._graph, "CPU", self._options)
                if self._kept:
                    _keep(self._kept, compiled.export_model().getvalue())
            return [compiled.create_infer_request() for _ in range(self._streams)]


def digest(file: Path) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def unusable(file: Path) -> PunnetError:
    return PunnetError(f"{file} is missing or damaged. Restore it from a backup, or train again.")


@cache
def _core() -> Any:
    """It gets no CACHE_DIR: that cache runs damaged files, and changes the process's locale."""
    import openvino as ov

    # The bindings build tables on first use, and deadlock if two threads get there together.
    # One whole run builds them now, while no other thread can.
    core, given = ov.Core(), ov.opset13.parameter([1], ov.Type.u8.to_dtype())
    trial = core.compile_model(ov.Model([ov.opset13.abs(given)], [given]), "CPU")
    trial.create_infer_request().infer([np.zeros(1, np.uint8)], share_inputs=True)
    return core


@contextmanager
def _named_if_damaged(file: Path) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, OSError) as error:
        raise unusable(file) from error


def _checksum(file: Path, blob: bytes) -> bytes:
    return zlib.crc32(blob, zlib.crc32(file.name.encode())).to_bytes(_CHECKSUM_BYTES)


def _read_intact(file: Path) -> bytes | None:
    with suppress(OSError), file.open("rb") as opened:
        checksum, blob = opened.read(_CHECKSUM_BYTES), opened.read()
        if checksum == _checksum(file, blob):
            return blob
    return None


def _keep(file: Path, blob: bytes) -> None:
    """A full or read-only disk only means compiling again next time."""
    from punnet.core.files import staged_file  # needs psutil, which a robot may lack

    with suppress(PunnetError, OSError):
        with staged_file(file, disposable=True) as draft, draft.open("wb") as opened:
            opened.writelines([_checksum(file, blob), blob])
        by_age = sorted(file.parent.glob("*.blob"), key=lambda one: one.stat().st_mtime)
        for old in by_age[:-_COMPILED_FILES_KEPT]:
            old.unlink()
