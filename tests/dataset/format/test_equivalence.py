from simgen.dataset.format.equivalence import differing_keys


def test_a_new_key_changes_a_stored_plan_only_once_it_is_set():
    stored = {"name": "a-00", "mount": {"height_m": 1.6}}
    assert differing_keys(stored, {"name": "a-00", "motion": None, "mount": {"height_m": 1.6, "roll_deg": None}}) == []
    used = {"name": "a-00", "motion": "handheld", "mount": {"height_m": 1.6, "roll_deg": 0}}
    assert differing_keys(stored, used) == ["motion", "mount.roll_deg"]
