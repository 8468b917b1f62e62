"""Render ``croissant.json``, in Croissant 1.0. It describes the index, since Croissant cannot look into HDF5."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from simgen.dataset.read.hub import INDEX_FOLDER
from simgen.publish.about import About
from simgen.publish.cards.index import Index
from simgen.publish.licences import Terms

_TERMS = (
    "citeAs column equivalentProperty extract field fileObject fileProperty fileSet format includes isLiveDataset "
    "jsonPath key md5 parentField path recordSet references regex repeated replace samplingRate separator source "
    "subField transform"
)
_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in _TERMS.split()},
}
_DATA_TYPES = {"string": "sc:Text", "int64": "sc:Integer", "float64": "sc:Float"}
_FORMATS = {"h5": "application/x-hdf5", "jsonl": "application/jsonlines", "json": "application/json"}


def croissant_json(
    title: str, description: str, url: str | None, about: About, terms: Terms, index: Index, files: Mapping[str, str]
) -> bytes:
    """Render the record. ``files`` has each file's SHA-256 by its relative name, which is valid in any copy."""
    tables = [name for name in files if name.startswith(f"{INDEX_FOLDER}/")]
    document = {
        "@context": _CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": title,
        "description": description,
        "url": url,
        "creator": [{"@type": "sc:Person", "name": author} for author in about.authors],
        "license": terms.url or terms.licence,
        "version": about.version,
        "datePublished": about.date.isoformat(),
        "citeAs": about.citation or f"{title}, version {about.version}, {about.date.year}",
        "distribution": [_file(name, files[name]) for name in (*tables, *(row["file"] for row in index.rows))],
        "recordSet": [_records(split, table, index) for split, table in zip(index.splits, tables, strict=True)],
    }
    return (json.dumps({key: value for key, value in document.items() if value}, indent=1) + "\n").encode()


def _file(name: str, sha256: str) -> dict[str, Any]:
    kind = _FORMATS[name.rpartition(".")[2]]
    return {"@type": "cr:FileObject", "@id": quote(name), "contentUrl": name, "encodingFormat": kind, "sha256": sha256}


def _records(split: str, table: str, index: Index) -> dict[str, Any]:
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{split}/{column}",
            "dataType": _DATA_TYPES[dtype],
            "source": {"fileObject": {"@id": quote(table)}, "extract": {"column": column}},
        }
        for column, dtype in index.dtypes.items()
    ]
    return {"@type": "cr:RecordSet", "@id": split, "description": f"The index of the split {split}.", "field": fields}
