"""``simgen publish``, from a folder to its card and on to the Hub."""

import dataclasses
import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tqdm import tqdm

from simgen.dataset.format import layout
from simgen.errors import InputError
from simgen.extras import require_extra
from simgen.files.checksums import CHECKSUMS
from simgen.files.locks import claim_folder
from simgen.files.paths import as_utf8, expanded, work_folder
from simgen.lightfield import is_benchmark
from simgen.publish.about import ABOUT, read_about
from simgen.publish.cards.card import describe
from simgen.publish.cards.output import CARD, is_generated, listed_files, sha256_by_name, write_files
from simgen.publish.contents.benchmark import benchmark_content
from simgen.publish.contents.clips import clip_content
from simgen.publish.contents.content import Choice, Content, Wishes
from simgen.publish.contents.training_run import RUN_FILE, run_content
from simgen.publish.licences import check_statements, settle_terms
from simgen.publish.privacy import Screen
from simgen.worlds.maps import listed

_PART_CARD = "card-of-part"
"""In the work folder: the card of an upload that covers less than the folder's own card."""
_WRITTEN = ("*", "card/*", "index/*", "source/*", f".work/{_PART_CARD}/**/*")


@dataclasses.dataclass(frozen=True)
class Published:
    card: Path
    address: str | None = None
    """``hf://...@TAG``, after an upload."""


def publish(
    folder: str | os.PathLike[str],
    repo: str | None = None,
    *,
    public: bool = False,
    splits: str | Sequence[str] = (),
    maps: str | Sequence[str] = (),
    partial_run: bool = False,
    sources: Sequence[str | os.PathLike[str]] = (),
    tag: str | None = None,
    replace: bool = False,
    dry_run: bool = False,
) -> Published:
    """Verify a data set, benchmark or training run and write its card. With a ``repo``, upload it too."""
    root = expanded(folder).absolute()
    kind = _kind(root)
    _refuse_unused("needs --repo", repo, public=public, tag=tag, dry_run=dry_run)
    _refuse_unused("does not apply to a training run", kind != "model", splits=splits, maps=maps)
    _refuse_unused("is for data sets of clips", kind == "clips", partial=partial_run, source=sources)
    if tag is not None and not re.fullmatch(r"\w+([.-]\w+)*", tag, re.ASCII):
        raise InputError(f"--tag {tag!r}: a tag is letters and digits, with single dots or dashes between them")
    if not os.access(root, os.W_OK):
        raise InputError(f"{root}: cannot be written to, and its card goes there")
    with claim_folder(root, name="publish", files=_WRITTEN):
        choice = Choice(listed(splits), listed(maps), partial_run)
        inputs = [expanded(source) for source in sources]
        return _publish(root, kind, choice, inputs, repo, Wishes(public, replace, tag, dry_run))


def _publish(
    root: Path, kind: str, choice: Choice, inputs: Sequence[Path], repo: str | None, wishes: Wishes
) -> Published:
    about, on_card = read_about(root), listed_files(root)
    screen = Screen(root, about, repo)
    screen.check_words(about)

    repository = None
    if repo is not None:
        require_extra("publish", "uploading")
        from simgen.publish.hub.repository import Parcel, Repository
        from simgen.publish.hub.upload import check_visibility, upload

        repository = Repository(repo, "model" if kind == "model" else "dataset")
        check_visibility(repository, wishes)
        uploaded = repository.checksums()
        # What is private so far becomes public only if it is asked for by name.
        adds = not wishes.replace and repository.is_public == wishes.public
        choice = dataclasses.replace(choice, uploaded=uploaded, kept=uploaded if adds else ())
    elif not wishes.replace:
        choice = dataclasses.replace(choice, kept=on_card)

    content = _content(kind, root, choice, inputs)
    title = about.title or (repo.rpartition("/")[2] if repo else as_utf8(root.resolve().name))
    names = {"a file's name": [*content.data, *content.records], "the folder's name": "" if about.title else title}
    screen.check_data(content.stored_texts | names)
    terms = settle_terms(content.sources, about)
    published = content.data | content.records
    left_out = [name for name in on_card if not is_generated(name) and name not in published and (root / name).exists()]
    card_root = work_folder(root) / _PART_CARD if repository and left_out else root
    checksums = write_files(card_root, describe(content, title, about, terms, repo), published)
    card = card_root / CARD

    print(f"Wrote {card}, under the licence {terms.licence}. Your own words go into {root / ABOUT}.", flush=True)
    warnings = [] if repository else [f"before uploading: {obstacle}" for obstacle in terms.obstacles]
    if choice.kept is on_card and on_card and (choice.splits or choice.maps):
        warnings.append("the card still covers the parts that it had; add --replace for this part alone")
    for note in filter(None, (*content.notes, check_statements(about, terms.sources), *warnings)):
        print(f"note: {note}", file=sys.stderr)
    if not repository:
        return Published(card)
    if terms.obstacles:
        raise InputError(f"not uploaded, since {terms.obstacles[0]}")

    checksums |= sha256_by_name(content.rewritten)
    places = {name: (card_root if is_generated(name) else root) / name for name in checksums} | content.rewritten
    parcels = {name: Parcel(name, sha256, places[name]) for name, sha256 in checksums.items()}
    data = [parcels.pop(name) for name in sorted(content.data)]
    descriptions = sorted(parcels.values(), key=lambda p: (p.name not in content.records, p.name in (CHECKSUMS, CARD)))
    if not (tag := upload(repository, data, descriptions, about.version, wishes, partial(print, flush=True))):
        return Published(card)
    print(f"Published {repository.address}@{tag}")
    return Published(card, f"{repository.address}@{tag}")


def _kind(root: Path) -> str:
    if layout.manifest_path(root).is_file():
        return "clips"
    if is_benchmark(root):
        return "benchmark"
    if (root / RUN_FILE).is_file():
        return "model"
    reason = "not the folder of a data set, a benchmark or a training run" if root.exists() else "no such folder"
    raise InputError(f"{root}: {reason}")


def _content(kind: str, root: Path, choice: Choice, sources: Sequence[Path]) -> Content:
    progress = partial(tqdm, desc="verifying", unit="file", leave=False, disable=None, file=sys.stderr)
    if kind == "clips":
        return clip_content(root, choice, sources, progress)
    return benchmark_content(root, choice, progress) if kind == "benchmark" else run_content(root)


def _refuse_unused(reason: str, applies: object, **options: object) -> None:
    if not applies and (given := [name for name, value in options.items() if value]):
        raise InputError(f"--{given[0].replace('_', '-')} {reason}")
