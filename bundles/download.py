"""Files from the Hugging Face hub, always at a pinned revision, and checked against the hub's hashes."""

import errno
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from mlx_engines.errors import DownloadError

_DISK_ERRORS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES, errno.ENOTDIR}


@dataclass(frozen=True)
class HubFile:
    repo: str
    revision: str
    path: str

    def fetch(self) -> Path:
        """The file, in the hub's own cache. It is hashed at each call, and downloaded again if it is damaged.

        A whole file that is there already needs no network.
        """
        import huggingface_hub as hub

        found = ""
        try:
            cached = hub.try_to_load_from_cache(self.repo, self.path, revision=self.revision)
            if isinstance(cached, str):
                if _matches(Path(cached), self._hash_of_cached(Path(cached))):
                    return Path(cached)
                found = "the cached copy is damaged, and "
            # Fails at once without a network, where the download would retry for half a minute.
            expected = self._hash_on_hub()
            for again in (bool(found), True):
                if (path := self._download(again)) and _matches(path, expected):
                    return path
        except Exception as error:  # the hub's client and its transports have no common base class
            raise DownloadError(f"cannot download {self.path} from {self.repo}: {found}{_explain(error)}") from error
        raise DownloadError(
            f"cannot download {self.path} from {self.repo}: it arrived damaged twice; check any proxy, or try later"
        )

    def _download(self, again: bool) -> Path | None:
        """None if it came with the wrong size."""
        import huggingface_hub as hub

        try:
            return Path(hub.hf_hub_download(self.repo, self.path, revision=self.revision, force_download=again))
        except OSError as error:
            if str(error).startswith("Consistency check failed"):  # the client has no class for it
                return None
            raise

    def _hash_on_hub(self) -> str:
        import huggingface_hub as hub

        return hub.get_hf_file_metadata(hub.hf_hub_url(self.repo, self.path, revision=self.revision)).etag or ""

    def _hash_of_cached(self, path: Path) -> str:
        """The cache links to a blob that is named by its hash. On a disk without links, only the hub knows."""
        if path.is_symlink():
            return path.readlink().name
        with suppress(Exception):
            return self._hash_on_hub()
        return ""


def _matches(path: Path, expected: str) -> bool:
    """The hub names a large file by its SHA-256, and any other by git's SHA-1. Another name cannot be checked."""
    if not re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", expected):
        return True
    digest = hashlib.sha256() if len(expected) == 64 else hashlib.sha1(b"blob %d\0" % path.stat().st_size)
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: digest).hexdigest() == expected


def _explain(error: BaseException) -> str:
    causes = [error]
    while (cause := causes[-1].__cause__) is not None:
        causes.append(cause)
    by_hand = "or download the checkpoint yourself and pass it as the model"
    for cause in causes:
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status in (401, 403):
            return f"the hub refused (HTTP {status}); if the model is gated, accept its terms and run `hf auth login`"
        if status is not None and status >= 400:
            return f"the hub answered HTTP {status}; try again later, {by_hand}"
        if isinstance(cause, OSError) and cause.errno in _DISK_ERRORS:
            return f"{cause.strerror}; free some space, or set HF_HOME to another folder"
    detail = (str(causes[-1]).splitlines() or [type(causes[-1]).__name__])[0][:120]
    return f"the hub is unreachable ({detail}); check the connection, {by_hand}"
