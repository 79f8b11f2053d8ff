"""Finds pretrained weights on this machine, or downloads them. Nothing else goes to the network.

A `source` is a Hugging Face name, a web address, or the path of a file or folder.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cachetools import TTLCache
from filelock import FileLock
from platformdirs import user_cache_path

from punnet.core.errors import PunnetError
from punnet.core.files import staged_file

CACHE_VARIABLE = "PUNNET_CACHE"
MODEL_FILE = "model.safetensors"

_CONNECT_SECONDS = 4
_PAUSES = (0, 0.5, 2)  # seconds before each try, while a server answers but fails
_TRY_AGAIN = (408, 429)
# Why a host could not be reached. It is not tried again for each of a cycle's networks.
_unreachable: TTLCache[str, str] = TTLCache(maxsize=16, ttl=30)


class WeightsUnavailable(PunnetError):
    """Pretrained weights that are not on this machine and could not be downloaded."""

    def __init__(self, source: str, cause: str) -> None:
        self.what = f"The weights {source} could not be downloaded ({cause})"
        super().__init__(
            f"{self.what}. Connect to the internet and try again, or bring them from another"
            " machine with `punnet weights`."
        )


def user_cache() -> Path:
    """The folder of downloads and conversions that all of this user's projects share."""
    moved = os.environ.get(CACHE_VARIABLE)
    return Path(moved).expanduser().absolute() if moved else user_cache_path("punnet", False)


@contextmanager
def cache_lock(name: str) -> Iterator[None]:
    """Makes processes and threads take turns at one job in the user's cache."""
    with ExitStack() as stack:
        try:
            user_cache().mkdir(parents=True, exist_ok=True)
            stack.enter_context(FileLock(user_cache() / f"{name}.lock"))
        except OSError as error:
            raise PunnetError(
                f"{user_cache()} can't be written: {error.strerror or error}. Set the environment"
                f" variable {CACHE_VARIABLE} to a folder that can."
            ) from None
        yield


def is_download(source: str) -> bool:
    """Whether `source` is a name or an address, and not a path."""
    if _is_address(source):
        return True
    named = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", source) and not source.endswith((".pt", ".pth"))
    return bool(named) and not Path(source).exists()


def own_copies() -> Path:
    """Where weights are kept that come from a web address or from another machine."""
    return user_cache() / "weights"


def own_copy(source: str) -> Path:
    hashed = f"{hashlib.sha256(source.encode()).hexdigest()[:12]}.pt"
    return own_copies() / (hashed if _is_address(source) else source.replace("/", "--"))


def hub_files(source: str) -> Sequence[str]:
    """The files needed from a Hugging Face name. timm knows its networks' configurations."""
    return (MODEL_FILE,) if source.startswith("timm/") else ("config.json", MODEL_FILE)


def at_hand(source: str) -> Path | None:
    """The weights' file or folder, if they are on this machine. It never uses the network."""
    if not is_download(source):
        path = Path(source).expanduser().resolve()
        return path if path.exists() else None
    own = own_copy(source)
    if _is_address(source):
        return own if own.is_file() else None
    if _holds(own, hub_files(source)):
        return own
    from huggingface_hub import try_to_load_from_cache

    shared = try_to_load_from_cache(source, MODEL_FILE)
    if isinstance(shared, str) and _holds(Path(shared).parent, hub_files(source)):
        return Path(shared).parent
    return None


def fetch(source: str) -> Path:
    """The weights' file or folder, downloaded if need be. A path is given back unchecked."""
    if not is_download(source):
        return Path(source).expanduser().resolve()
    if found := at_hand(source):
        return found
    with cache_lock(f"downloading-{own_copy(source).name}"):
        return at_hand(source) or _download_with_retries(source)


def damaged(source: str, path: Path) -> PunnetError:
    """For weights that `fetch` found and that don't load."""
    remedy = "Delete them, and they will be downloaded again" if is_download(source) else "Check it"
    return PunnetError(f"{path} does not hold sound weights of {source}. {remedy}.")


def _download_with_retries(source: str) -> Path:
    import httpx2
    from huggingface_hub import constants
    from huggingface_hub.errors import OfflineModeIsEnabled

    host = urlsplit(source if _is_address(source) else constants.ENDPOINT).netloc.rpartition("@")[2]
    no_answer = httpx2.ConnectError, httpx2.TimeoutException, httpx2.ProxyError
    timeout = httpx2.Timeout(constants.HF_HUB_DOWNLOAD_TIMEOUT, connect=_CONNECT_SECONDS)
    for pause in _PAUSES:
        if cause := _unreachable.get(host):
            break
        time.sleep(pause)
        try:
            return (_from_address if _is_address(source) else _from_hub)(source, timeout)
        except (*no_answer, OfflineModeIsEnabled) as error:
            cause = _unreachable[host] = f"{host} can't be reached: {_first_line(error)}"
        except Exception as error:  # The hub, its storage client and httpx share no error type.
            answers = [getattr(one, "response", None) for one in (error, error.__cause__)]
            status = max(getattr(answer, "status_code", 0) for answer in answers)
            cause = f"{host} answered with error {status}" if status else _first_line(error)
            if 400 <= status < 500 and status not in _TRY_AGAIN:
                break
    raise WeightsUnavailable(source, str(cause))


def _from_hub(source: str, timeout: Any) -> Path:
    from huggingface_hub import get_session, hf_hub_download, hf_hub_url

    # Left to itself, the hub's client spends most of a minute on a host that isn't there.
    answer = get_session().head(
        hf_hub_url(source, MODEL_FILE), timeout=timeout, follow_redirects=False
    )
    if answer.is_server_error:
        answer.raise_for_status()
    files = [hf_hub_download(source, name) for name in hub_files(source)]
    return Path(files[-1]).parent


def _from_address(source: str, timeout: Any) -> Path:
    from huggingface_hub import get_session

    with get_session().stream("GET", source, timeout=timeout) as answer:
        answer.raise_for_status()
        if answer.headers.get("Content-Type", "").startswith("text/html"):
            raise ValueError("a web page came in their place, such as a network's sign-in page")
        with staged_file(own_copy(source)) as draft, draft.open("wb") as file:
            file.writelines(answer.iter_bytes())
    return own_copy(source)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__


def _is_address(source: str) -> bool:
    return source.startswith(("https://", "http://"))


def _holds(folder: Path, names: Sequence[str]) -> bool:
    return all((folder / name).is_file() for name in names)
