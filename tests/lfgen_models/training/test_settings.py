import pytest

from lfgen_models import epit, s2d_lfe
from lfgen_models.training.settings import apply_changes
from tests.scenario.test_keys import undescribed_keys


@pytest.mark.parametrize("package", [epit, s2d_lfe])
def test_every_key_has_a_description(package):
    assert undescribed_keys(type(package.PRESETS["tiny"])) == []


def test_the_last_of_two_changes_counts_and_the_preset_keeps_the_rest():
    tiny = epit.PRESETS["tiny"]
    result = apply_changes(tiny, ["schedule.steps=5", "schedule={steps: 7}"])
    assert result == tiny.model_copy(update={"schedule": tiny.schedule.model_copy(update={"steps": 7})})
