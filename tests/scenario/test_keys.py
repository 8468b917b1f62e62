"""The one parser of ``--set``."""

from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import Field

from simgen import InputError
from simgen.scenario.settings import Settings
from simgen.toolkit import Section, SettingsParser


class Head(Section):
    scale: Literal[2, 4] = 2
    """How much larger
    the result is."""


class Network(Section):
    head: Head = Head()
    gains: tuple[float, ...] = ()


class Example(Section):
    network: Network = Network()
    precision: Literal["no", "fp16"] | None = "fp16"
    shuffle: bool = True
    weights: dict[str, float] = Field(default={})


def changed(base, *changes):
    parser = SettingsParser(base)
    return parser.validate({entry.key: entry for text in changes for entry in parser.read_assignment(text)}, base)


def undescribed_keys(model):
    schema = model.model_json_schema()
    keys = [item for part in (schema, *schema["$defs"].values()) for item in part["properties"].items()]
    assert len(keys) > 20
    return [key for key, facts in keys if "$ref" not in facts and not facts.get("description")]


def test_changes_reach_any_depth_and_leave_the_rest_of_the_base():
    base = Example(network=Network(gains=(1,)), weights={"a": 1})
    expected = Example(network=Network(head=Head(scale=4), gains=(1,)), weights={"a": 1, "b.c": 0.001})
    assert changed(base, "network.head.scale=4", "weights.b.c=1e-3") == expected
    assert changed(base, "network={head: {scale: 4}}", " weights =\n  b.c: .001\n  a: 1\n") == expected


def test_a_word_means_what_its_key_takes():
    result = changed(Example(), "precision=no", "shuffle=\tno")
    assert (result.precision, result.shuffle) == ("no", False)
    assert changed(Example(), "precision=~").precision is None


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), max_size=4))
def test_numbers_read_back_exactly(gains):
    assert changed(Example(), f"network.gains={gains}").network.gains == tuple(gains)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("scale=4", r"unknown key scale; did you mean network.head.scale\?"),
        ("network.head.scale=3", "--set: network.head.scale cannot be 3: .* The choices are 2, 4"),
        ("network.gains=[1, x]", "network.gains cannot be x: must be a valid number$"),
        ("network.head=4", "network.head is a section and takes keys, such as network.head.scale"),
        ("shufle", "such as --set shuffle=VALUE"),
    ],
)
def test_mistakes_name_the_key(change, message):
    with pytest.raises(InputError, match=message):
        changed(Example(), change)


def test_the_schema_has_descriptions_and_limits_for_the_manual():
    assert Head.model_json_schema()["properties"]["scale"]["description"] == "How much larger the result is."
    assert undescribed_keys(Settings) == []
    sections = Settings.model_json_schema()["$defs"]
    number, pair, word = sections["WeatherSettings"]["properties"]["wetness"]["anyOf"]
    assert (number["minimum"], number["maximum"], pair["items"], word) == (0, 1, number, {"const": "mixed"})
    assert sections["ClipSensorSettings"]["properties"]["cutoff_hz"]["anyOf"][0]["maximum"] == 1e6
