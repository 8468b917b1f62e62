import pytest

pytest.importorskip("torch")
pytest.importorskip("accelerate")


@pytest.fixture(scope="module", autouse=True)
def _no_flushing():
    """These tests save about a thousand checkpoints, and only a power cut could show that one was not flushed."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("os.fsync", lambda descriptor: None)
        yield
