from hypothesis import given
from hypothesis import strategies as st

from simgen.dataset.format.layout import ShardLocation
from simgen.view.excerpt import choose_varied

PLACES = st.builds(ShardLocation, st.sampled_from(["train", "val", "test"]), st.sampled_from("abc"))


@given(st.lists(PLACES), st.integers(1, 6))
def test_the_chosen_clips_cover_as_many_maps_and_splits_as_there_is_room_for(places, count):
    chosen = choose_varied(range(len(places)), places.__getitem__, count)
    assert len(set(chosen)) == len(chosen) == min(count, len(places))
    assert len({places[clip] for clip in chosen}) == min(count, len(set(places)))
    assert len({places[clip].split for clip in chosen}) == min(count, len({place.split for place in places}))
