"""Render the files that describe a publication: its card, licence, pictures, index and Croissant record."""

from typing import Any

import yaml

from simgen.dataset.format.layout import FORMAT_VERSION
from simgen.publish.about import About
from simgen.publish.cards.croissant import croissant_json
from simgen.publish.cards.index import Index
from simgen.publish.cards.output import CARD, CROISSANT, LICENCE, PICTURE_FOLDER, sha256_by_name
from simgen.publish.kinds.content import Content
from simgen.publish.licences import Terms
from simgen.publish.templates import Markdown, render

_HUB_URL = "https://huggingface.co"
"""Links go here and never to the endpoint in use, which may be a private mirror."""


def card_files(content: Content, title: str, about: About, terms: Terms, repo: str | None) -> dict[str, bytes]:
    """Return each file's content by its name in the folder."""
    index = Index(content.rows) if content.rows else None
    values: dict[str, Any] = content.facts | {
        "title": " ".join(title.split()),
        "about": about,
        "terms": terms,
        "repo": repo,
        "index": index,
        "figures": content.figures,
        "format_version": FORMAT_VERSION,
    }
    values["gist"] = " ".join(render(f"{content.kind}-gist.txt", **values).split())
    values["example"] = render(f"{content.kind}-example.py", **values)
    metadata = yaml.safe_dump(_metadata(content, values["title"], about, terms, index), sort_keys=False, width=10_000)
    files = {f"{PICTURE_FOLDER}/{figure.file_name}": figure.data for figure in content.figures}
    if index:
        files |= index.files()
        url, listed = repo and f"{_HUB_URL}/datasets/{repo}", content.data | sha256_by_name(files)
        description = about.summary or values["gist"]
        files[CROISSANT] = croissant_json(values["title"], description, url, about, terms, index, listed)
    files[LICENCE] = render("licence.md", **values).encode()
    files[CARD] = render(f"{content.kind}.md", front_matter=Markdown(metadata.strip()), **values).encode()
    return files


def _metadata(content: Content, title: str, about: About, terms: Terms, index: Index | None) -> dict[str, Any]:
    """Return the card's YAML front matter, by which the Hub files and shows a repository."""
    licence = {"license": terms.hub_name}
    if terms.hub_name == "other":
        licence |= {"license_name": terms.slug, "license_link": terms.url or LICENCE}
    tags = ["simgen", "light-field", *content.tags, *["carla"] * terms.uses_carla, *about.tags]
    shared = licence | {"tags": list(dict.fromkeys(" ".join(tag.split()) for tag in tags))}
    if not index:
        return shared | {"pipeline_tag": "image-to-image", "library_name": "simgen"}
    tasks = ["image-to-image", *["depth-estimation"] * any("depth" in row.get("labels", "") for row in index.rows)]
    kind = {"task_categories": tasks, "annotations_creators": ["machine-generated"]}
    return {"pretty_name": title} | shared | kind | index.metadata()
