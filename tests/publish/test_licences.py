import pytest

from simgen.publish.about import About
from simgen.publish.kinds.training_run import sources_of_run
from simgen.publish.licences import Source, resolve_terms


def terms(licences, **words):
    return resolve_terms([Source(f"set{n}", licence) for n, licence in enumerate(licences)], About(**words))


@pytest.mark.parametrize(
    ("licences", "expected"),
    [
        ([], "cc-by-4.0"),
        (["CC-BY", "MIT", "own"], "cc-by-4.0"),
        (["CC BY-NC 3.0"], "cc-by-nc-4.0"),
        (["CC-BY-NC-SA-4.0", "CC-BY"], "cc-by-nc-sa-4.0"),
        (["CC-BY-SA-4.0, CC-BY-NC-4.0"], "mixed"),
    ],
)
def test_the_default_licence_keeps_the_sources_conditions(licences, expected):
    found = terms(licences)
    assert (found.licence, found.obstacles) == (expected, [])


@pytest.mark.parametrize(
    ("licence", "chosen", "is_allowed"),
    [
        ("unknown", "", False),
        ("CC-BY-ND-4.0", "", False),
        ("research only", "mit", False),
        ("CC-BY-NC-4.0", "cc-by-4.0", False),
        ("CC-BY-SA-4.0", "cc-by-nc-sa-4.0", False),
        ("CC-BY-NC-4.0", "cc-by-nc-sa-4.0", True),
        ("CC-BY-NC-4.0", "cc-by-nc-nd-4.0", True),
        ("CC-BY-NC-SA-4.0", "cc-by-nc-nd-4.0", False),
        ("MIT", "our own terms", True),
    ],
)
def test_only_a_statement_lifts_an_obstacle(licence, chosen, is_allowed):
    assert (not terms([licence], licence=chosen).obstacles) == is_allowed
    assert not terms([licence], licence=chosen, sources={"set0": {"permission": "By letter"}}).obstacles


def test_a_permission_does_not_put_other_peoples_work_under_the_default_licence():
    assert terms(["research only"], sources={"set0": {"permission": "By letter"}}).licence == "mixed"


def test_a_run_has_the_terms_of_its_data_and_starting_weights():
    def card(credits, parent=None, **settings):
        return {"data": {"credits": credits}, "settings": settings, "parent": parent}

    first = card(["builtin", "licence: own", "carla"], {"card": None}, vae={"base": "sdxl"})
    found = sources_of_run(card(["recorded", "A. Name; licence: CC-BY-NC-4.0"], {"card": first}))
    assert [(source.name, source.licence) for source in found] == [
        ("training data", "unknown"),
        ("training data", "CC-BY-NC-4.0"),
        ("CARLA", "CC-BY"),
        ("stabilityai/sdxl-vae", "MIT"),
        ("starting weights", "unknown"),
    ]


def test_a_statement_cannot_relabel_a_known_licence():
    assert terms(["CC-BY-ND-4.0"], sources={"set0": {"licence": "own"}}).obstacles
    assert terms(["unknown"], sources={"set0": {"licence": "CC-BY-NC-4.0"}}).url.endswith("/licenses/by-nc/4.0/")
