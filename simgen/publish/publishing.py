"""``simgen publish``, from a folder to its card and on to the Hub."""

import os
import re
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tqdm import tqdm

from simgen.dataset import layout
from simgen.dataset.checksums import CHECKSUMS
from simgen.errors import InputError
from simgen.extras import require_extra
from simgen.lightfield import is_benchmark
from simgen.paths import expanded
from simgen.publish.about import ABOUT, read_about
from simgen.publish.card import describe
from simgen.publish.clips import clip_content
from simgen.publish.content import Choice, Content
from simgen.publish.folder import CARD, sha256_by_name, write_files
from simgen.publish.privacy import Screen
from simgen.publish.runs import RUN_FILE, run_content
from simgen.publish.scenes import benchmark_content
from simgen.publish.terms import check_statements, settle_terms
from simgen.runner.maps import listed


@dataclass(frozen=True)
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
    _refuse_unused("needs --repo", repo, public=public, tag=tag, replace=replace, dry_run=dry_run)
    _refuse_unused("does not apply to a training run", kind != "model", splits=splits, maps=maps)
    _refuse_unused("is for data sets of clips", kind == "clips", partial=partial_run, source=sources)
    if tag is not None and not re.fullmatch(r"\w+([.-]\w+)*", tag, re.ASCII):
        raise InputError(f"--tag {tag!r}: a tag is letters and digits, with single dots or dashes between them")
    about = read_about(root)
    screen = Screen(root, about, repo)
    screen.check_words(about)

    repository = None
    if repo is not None:
        require_extra("publish", "uploading")
        from simgen.publish.repository import Parcel, Repository
        from simgen.publish.upload import Wishes, check_visibility, upload

        repository = Repository(repo, "model" if kind == "model" else "dataset")
        check_visibility(repository, wishes := Wishes(public, replace, tag, dry_run))

    choice = Choice(
        listed(splits), listed(maps), partial_run, repository.checksums() if repository else {}, not replace
    )
    content = _content(kind, root, choice, [expanded(source) for source in sources])
    title = about.title or (repo.rpartition("/")[2] if repo else root.resolve().name)
    names = {"a file's name": [*content.data, *content.records], "the folder's name": "" if about.title else title}
    screen.check_data(content.stored_texts | names)
    terms = settle_terms(content.sources, about)
    checksums = write_files(root, describe(content, title, about, terms, repo), content.data | content.records)

    print(f"Wrote {root / CARD}, under the licence {terms.licence}. Your own words go into {root / ABOUT}.", flush=True)
    warnings = [] if repository else [f"before uploading: {obstacle}" for obstacle in terms.obstacles]
    for note in filter(None, (*content.notes, check_statements(about, terms.sources), *warnings)):
        print(f"note: {note}", file=sys.stderr)
    if not repository:
        return Published(root / CARD)
    if terms.obstacles:
        raise InputError(f"not uploaded, since {terms.obstacles[0]}")

    checksums |= sha256_by_name(content.rewritten)
    parcels = {
        name: Parcel(name, sha256, content.rewritten.get(name, root / name)) for name, sha256 in checksums.items()
    }
    data = [parcels.pop(name) for name in sorted(content.data)]
    descriptions = sorted(parcels.values(), key=lambda p: (p.name not in content.records, p.name in (CHECKSUMS, CARD)))
    if not (tag := upload(repository, data, descriptions, about.version, wishes, partial(print, flush=True))):
        return Published(root / CARD)
    print(f"Published {repository.address}@{tag}")
    return Published(root / CARD, f"{repository.address}@{tag}")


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
