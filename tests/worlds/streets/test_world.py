import pytest

from simgen.errors import InputError
from simgen.worlds.streets.world import StreetWorld


def test_the_eighteen_maps_are_split_14_2_2():
    splits = [info.split for info in StreetWorld().maps()]
    assert [splits.count(split) for split in ("train", "val", "test")] == [14, 2, 2]
    assert len({info.name for info in StreetWorld().maps()}) == 18


@pytest.mark.parametrize(
    ("typed", "meant"), [("old_town", "'old-town'"), ("Harbor", "'harbour'"), ("Town03", "the file 'Town03.xodr'")]
)
def test_a_wrong_map_name_gets_the_nearest_choice(typed, meant):
    with pytest.raises(InputError, match=f"unknown map '{typed}'; did you mean {meant}"):
        StreetWorld().find_map(typed)
