"""An upload: refuse what would expose or lose something, state the size, send the data, then the card, then tag."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from simgen.errors import InputError, SimgenError
from simgen.files.checksums import CHECKSUMS
from simgen.files.parsing import load_json
from simgen.formatting import counted, size_text
from simgen.publish.cards.output import CARD, is_generated, our_checksums
from simgen.publish.contents.content import Wishes
from simgen.publish.hub.repository import Parcel, Repository

_FILES_A_COMMIT = 90
_BYTES_A_COMMIT = 20 * 10**9
_MOST_ENTRIES_A_FOLDER = 10_000
_LARGEST_FILE_BYTES = 500 * 10**9
_FREE_PRIVATE_BYTES = 100 * 10**9
_FREE_PUBLIC_BYTES = 10**12
_GIT_FILES = (".gitattributes", ".gitignore")
_DATA_NAME = re.compile(r"(shards|plan|scenes|receipts)/.*|.*\.(h5|npz|safetensors)|(dataset|benchmark)\.json")
"""What a reader would take for a part of the data."""
_ONLY_FRONT_MATTER = re.compile(rb"\s*(---\n.*?\n---)?\s*", re.DOTALL)
"""The card that the Hub's own form makes."""
_BENCHMARK = "benchmark.json"


def check_visibility(repository: Repository, wishes: Wishes) -> None:
    if repository.is_public and not wishes.public:
        raise InputError(
            f"{repository.repo} is public, so nothing was sent; add --public, make it private on the Hub, or choose "
            "another --repo"
        )


def upload(
    repository: Repository,
    data: Sequence[Parcel],
    descriptions: Sequence[Parcel],
    version: str,
    wishes: Wishes,
    say: Callable[[str], None],
) -> str | None:
    """``descriptions`` go up after the ``data``, the last of them in the last commit. Returns the tag."""
    everything = [*data, *descriptions]
    _check_limits(everything)
    _check_exposure(repository, everything, data, wishes)
    waiting = [parcel for parcel in everything if not repository.holds(parcel)]
    obsolete = _obsolete(repository, everything, waiting, wishes)
    if wishes.tag in repository.tags and (waiting or obsolete or repository.tags[wishes.tag] != repository.head):
        raise InputError(f"{repository.repo} has the tag {wishes.tag} already, and it is never moved; choose another")

    removal = f", and removing {counted(len(obsolete), 'file')}" if obsolete else ""
    say(
        f"{'Would upload' if wishes.dry_run else 'Uploading'} {_amount(waiting)} to {repository.address} "
        f"({'public' if wishes.public else 'private'}){removal}. The whole is {_amount(everything)}."
    )
    limit_bytes = _FREE_PUBLIC_BYTES if wishes.public else _FREE_PRIVATE_BYTES
    if sum(parcel.size_bytes for parcel in everything) > limit_bytes:
        kind = "public" if wishes.public else "private"
        say(f"Over {size_text(limit_bytes)} of {kind} data needs a paid plan or a grant from the Hub.")
    if wishes.dry_run:
        return None
    if repository.head is None:
        repository.create(public=wishes.public)
        check_visibility(repository, wishes)  # Somebody else may have just made it.
        _check_exposure(repository, everything, data, wishes)
    if wishes.public and not repository.is_public:  # Before the data, which would count as private storage.
        repository.make_public()
    names = {parcel.name for parcel in waiting}
    for batch in _batches([parcel for parcel in data if parcel.name in names]):
        repository.commit(batch, (), f"Add {counted(len(batch), 'data file')}")
    *earlier, last = list(_batches([parcel for parcel in descriptions if parcel.name in names][::-1]))[::-1] or [[]]
    for batch in earlier:
        repository.commit(batch, (), "Add records")
    if last or obsolete:
        repository.commit(last, obsolete, f"Publish version {version}")
    if lacking := repository.lacks(everything):
        raise SimgenError(f"{repository.repo}: did not take {lacking[0]}; does its .gitignore name that?")
    repository.tag(tag := wishes.tag or repository.free_tag(f"v{version}"))
    return tag


def _check_exposure(
    repository: Repository, everything: Sequence[Parcel], data: Sequence[Parcel], wishes: Wishes
) -> None:
    """Opening a private repository shows its history too, so it may have held no other data than these."""
    if repository.is_public or not wishes.public:
        return
    names, by_name = {parcel.name for parcel in everything}, {parcel.name: parcel for parcel in data}
    for tag, files in repository.versions():
        for name, file in files.items():
            is_other = not by_name[name].is_stored_as(file) if name in by_name else name not in names
            if is_other and not is_generated(name) and name not in _GIT_FILES:
                raise InputError(
                    f"{repository.repo} is private and holds {'another version of ' * (name in names)}{name}"
                    f"{f' at its tag {tag}' if tag else ''}, which --public would show too; choose another --repo, "
                    "or make it public on the Hub yourself"
                )


def _obsolete(
    repository: Repository, everything: Sequence[Parcel], waiting: Sequence[Parcel], wishes: Wishes
) -> list[str]:
    """The files to remove. Without ``replace``, only unchanged files of an earlier card may go or be overwritten."""
    listed = our_checksums(repository.read(CHECKSUMS)) if CHECKSUMS in repository.files else {}
    ours = {parcel.name: parcel for parcel in everything}
    obsolete = [
        name for name in repository.files if name not in ours and (name in listed or _DATA_NAME.fullmatch(name))
    ]
    for name in () if wishes.replace else (*obsolete, *(p.name for p in waiting if p.name in repository.files)):
        if not _is_dispensable(repository, name, listed, ours.get(name)):
            raise InputError(
                f"{repository.repo} holds {'another version of ' * (name in ours)}{name}, which this upload would "
                f"{'overwrite' if name in ours else 'remove'}; choose another --repo, or add --replace (its history "
                "and tags keep the old files)"
            )
    return obsolete


def _is_dispensable(repository: Repository, name: str, listed: dict[str, str], successor: Parcel | None) -> bool:
    if name == CHECKSUMS:
        return bool(listed)
    if name == _BENCHMARK and listed and successor:  # Its list of scenes may grow, but not its variants change.
        with suppress(ValueError, KeyError, TypeError):
            return load_json(repository.read(name))["recipe"] == load_json(successor.read())["recipe"]
    if not is_generated(name):
        return False
    content = repository.read(name)
    is_blank_card = name == CARD and bool(_ONLY_FRONT_MATTER.fullmatch(content))
    return is_blank_card or hashlib.sha256(content).hexdigest() == listed.get(name)


def _check_limits(parcels: Sequence[Parcel]) -> None:
    ((folder, entries),) = Counter(parcel.name.rpartition("/")[0] for parcel in parcels).most_common(1)
    if entries > _MOST_ENTRIES_A_FOLDER:
        raise InputError(f"{folder} has {entries:,} files, and the Hub takes {_MOST_ENTRIES_A_FOLDER:,} in a folder")
    if large := [parcel.name for parcel in parcels if parcel.size_bytes > _LARGEST_FILE_BYTES]:
        raise InputError(f"{large[0]} is over {size_text(_LARGEST_FILE_BYTES)}, the most that the Hub takes")


def _batches(parcels: Sequence[Parcel]) -> Iterator[list[Parcel]]:
    batch: list[Parcel] = []
    size_bytes = 0
    for parcel in parcels:
        if len(batch) == _FILES_A_COMMIT or size_bytes >= _BYTES_A_COMMIT:
            yield batch
            batch, size_bytes = [], 0
        batch.append(parcel)
        size_bytes += parcel.size_bytes
    if batch:
        yield batch


def _amount(parcels: Sequence[Parcel]) -> str:
    return f"{size_text(sum(parcel.size_bytes for parcel in parcels))} in {counted(len(parcels), 'file')}"
