"""Read from and commit to one repository on the Hugging Face Hub."""

import hashlib
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from pathlib import Path
from time import sleep
from typing import TypeVar

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, errors, get_token
from huggingface_hub.hf_api import RepoFile
from huggingface_hub.utils import parse_ratelimit_headers

from simgen.dataset.read.hub import hub_errors
from simgen.errors import InputError, SimgenError
from simgen.files.paths import numbered_names
from simgen.formatting import duration_text

Response = TypeVar("Response")

_LONGEST_WAIT_S = 2 * 3600
"""The most that one request waits for rate limits in total. The Hub limits commits per hour, so it is well above."""
_LONGEST_GUESS_S = 300  # The cap on the exponential backoff, when the Hub does not say how long to wait.


@dataclass(frozen=True)
class UploadFile:
    """A file to upload, under its name in the repository."""

    name: str
    sha256: str
    content: Path | bytes

    @property
    def size_bytes(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def read(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def is_stored_as(self, stored: RepoFile) -> bool:
        if stored.size != self.size_bytes:
            return False
        if stored.lfs:
            return stored.lfs.sha256 == self.sha256
        content = self.read()  # A small file is known only by its Git hash.
        return stored.blob_id == hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


class Repository:
    """A repository's files and tags. Opening one only reads, and it need not exist."""

    def __init__(self, repo: str, repo_type: str) -> None:
        if repo.count("/") != 1:
            raise InputError(f"--repo {repo}: write OWNER/NAME, where OWNER is your account or organisation")
        if not get_token():
            raise InputError("uploading needs a token that may write; log in with `hf auth login`, or set HF_TOKEN")
        self.repo, self.repo_type, self._api = repo, repo_type, HfApi()
        self.is_public = False
        self.head: str | None = None
        self.files: dict[str, RepoFile] = {}
        self.tags: dict[str, str] = {}
        """Each tag's commit."""
        with hub_errors(repo), suppress(errors.RepositoryNotFoundError):
            _with_retries(self._refresh)

    @property
    def address(self) -> str:
        return f"hf://{'datasets/' * (self.repo_type == 'dataset')}{self.repo}"

    def checksums(self) -> dict[str, str | None]:
        """Return each file's SHA-256, or None for a small file, since the Hub records it only for LFS files."""
        return {name: stored.lfs.sha256 if stored.lfs else None for name, stored in self.files.items()}

    def holds(self, file: UploadFile) -> bool:
        return file.name in self.files and file.is_stored_as(self.files[file.name])

    def versions(self) -> Iterator[tuple[str | None, dict[str, RepoFile]]]:
        """Yield (None, the files at the head), and then (tag, its files) for each tag of another commit."""
        yield None, self.files
        for tag, commit in self.tags.items():
            if commit != self.head:
                yield tag, self._request(partial(self._files_at, commit))

    def read(self, name: str) -> bytes:
        return Path(self._call(self._api.hf_hub_download, name, revision=self.head)).read_bytes()

    def create(self, *, public: bool) -> None:
        """Create the repository. If somebody else just has, it stays as they made it, which ``is_public`` shows."""
        self._call(self._api.create_repo, private=not public, exist_ok=True)
        self._request(self._refresh)

    def commit(self, files: Collection[UploadFile], deletions: Iterable[str], message: str) -> None:
        """Commit files and deletions, unless a file has changed since its checksum was verified."""
        with hub_errors(self.repo):
            additions = [CommitOperationAdd(file.name, file.content) for file in files]
        self._call(self._api.preupload_lfs_files, additions, free_memory=False)
        for file, addition in zip(files, additions, strict=True):
            if addition.upload_info.sha256.hex() != file.sha256:
                raise SimgenError(f"{file.name}: changed during the upload; publish again once nothing writes it")
        operations = [*additions, *(CommitOperationDelete(name, is_folder=False) for name in deletions)]
        self.head = self._call(self._api.create_commit, operations, commit_message=message).oid

    def missing(self, files: Iterable[UploadFile]) -> list[str]:
        """Name the files that the repository now lacks. The Hub silently drops what ``.gitignore`` names."""
        self.files = self._request(lambda: self._files_at(self.head))
        return [file.name for file in files if not self.holds(file)]

    def free_tag(self, base: str) -> str:
        """Return the first of ``base``, ``base-2``, ... that is unused or names the head. Tags are never moved."""
        return next(name for name in numbered_names(base) if self.tags.get(name, self.head) == self.head)

    def tag(self, name: str) -> None:
        if name not in self.tags:
            self._call(self._api.create_tag, tag=name, revision=self.head)

    def make_public(self) -> None:
        self._call(self._api.update_repo_settings, private=False)
        self.is_public = True

    def _call(self, method: Callable[..., Response], *arguments: object, **options: object) -> Response:
        """Call a method of ``HfApi`` on this repository."""
        return self._request(partial(method, self.repo, *arguments, repo_type=self.repo_type, **options))

    def _request(self, request: Callable[[], Response]) -> Response:
        with hub_errors(self.repo):
            return _with_retries(request)

    def _refresh(self) -> None:
        info = self._api.repo_info(self.repo, repo_type=self.repo_type)
        self.is_public, self.head = not info.private, info.sha
        refs = self._api.list_repo_refs(self.repo, repo_type=self.repo_type)
        self.tags = {tag.name: tag.target_commit for tag in refs.tags}
        self.files = self._files_at(self.head)

    def _files_at(self, commit: str | None) -> dict[str, RepoFile]:
        tree = self._api.list_repo_tree(self.repo, recursive=True, revision=commit, repo_type=self.repo_type)
        return {entry.path: entry for entry in tree if isinstance(entry, RepoFile)}


def _with_retries(request: Callable[[], Response]) -> Response:
    """Make a request, waiting out the Hub's rate limits. Its client does not retry a commit by itself."""
    waited_s = 0.0
    while True:
        try:
            return request()
        except errors.HfHubHTTPError as error:
            if error.response.status_code != HTTPStatus.TOO_MANY_REQUESTS or waited_s >= _LONGEST_WAIT_S:
                raise
            wait_s = min(_stated_wait_s(error.response.headers) or min(waited_s + 1, _LONGEST_GUESS_S), _LONGEST_WAIT_S)
        print(f"The Hub's rate limit is reached; trying again in {duration_text(wait_s)}.", file=sys.stderr, flush=True)
        sleep(wait_s)
        waited_s += wait_s


def _stated_wait_s(headers: Mapping[str, str]) -> int:
    """Return the wait that the response asks for, or 0. ``RateLimit`` may be about a limit that is not used up."""
    limit, retry_after = parse_ratelimit_headers(headers), headers.get("Retry-After", "")
    if limit and not limit.remaining:
        return limit.reset_in_seconds
    return int(retry_after) if retry_after.isdecimal() else 0
