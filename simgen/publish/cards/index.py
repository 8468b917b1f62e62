"""Render the index: a JSON Lines table for each split, which the ``datasets`` library loads and Croissant describes."""

import json
import re
from collections.abc import Mapping
from typing import Any

from simgen.dataset.read.hub import INDEX_FOLDER
from simgen.publish.kinds.content import Rows, split_order

_DTYPES = {str: "string", int: "int64", float: "float64"}
_SIZE_CATEGORIES = {10**3: "n<1K", 10**4: "1K<n<10K", 10**5: "10K<n<100K", 10**6: "100K<n<1M"}


class Index:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        kinds = {name: next((row[name] for row in rows if row[name] is not None), None) for name in rows[0]}
        self.dtypes = {name: _DTYPES[type(value)] for name, value in kinds.items() if value is not None}
        """The type of each column that has a value in any row. The others are left out."""
        self.splits: dict[str, list[Mapping[str, Any]]] = {}
        for row in sorted(rows, key=lambda row: split_order(row["split"])):
            self.splits.setdefault(_table_name(row["split"]), []).append(row)

    def files(self) -> dict[str, bytes]:
        return {
            _file_name(split): "".join(json.dumps({c: row[c] for c in self.dtypes}) + "\n" for row in rows).encode()
            for split, rows in self.splits.items()
        }

    def metadata(self) -> dict[str, Any]:
        """Return the index's part of the front matter. It states the types, since a split may have only nulls.

        Even so, ``datasets`` adds a time of day to the names in a split if all of them look like dates.
        """
        tables = [{"split": split, "path": _file_name(split)} for split in self.splits]
        return {
            "size_categories": [name for limit, name in _SIZE_CATEGORIES.items() if len(self.rows) < limit][:1],
            "configs": [{"config_name": "default", "default": True, "data_files": tables}],
            "dataset_info": {"features": [{"name": name, "dtype": dtype} for name, dtype in self.dtypes.items()]},
        }


def _table_name(split: str) -> str:
    """Adapt a split's name to ``datasets``, which takes only letters, digits and underscores, and reserves ``all``."""
    return "all_" if split == "all" else re.sub(r"\W", "_", split, flags=re.ASCII)


def _file_name(split: str) -> str:
    return f"{INDEX_FOLDER}/{split}.jsonl"
