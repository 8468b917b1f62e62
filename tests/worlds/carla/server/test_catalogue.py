from simgen.worlds.carla.server import catalogue

BASE = [f"/Game/Carla/Maps/Town{n}{opt}" for n in ("01", "02", "03", "04", "05", "10HD") for opt in ("", "_Opt")]


def test_a_base_install_has_every_split_and_no_town_in_two():
    others = ["AnnotationColorLandscape", "/Game/Carla/Maps/Town12/Town12_Tile_1_2", "/Game/Carla/Maps/OpenDriveMap"]
    others += ["Town15_Buildings", "Town15_RepSplinesCaps", "DigitalTwinMap", "LargeMap"]
    maps = catalogue.drivable_maps([*others, *BASE])
    splits = {info.name: info.split for info in maps}
    assert len(maps) == 12
    assert (splits["Town01"], splits["Town02"], splits["Town05"]) == ("train", "val", "test")
    assert all(split == splits[name.removesuffix("_Opt")] for name, split in splits.items())
    assert all(word in catalogue.maps_note(maps) for word in ("12", "18", "AdditionalMaps", "Town06"))
