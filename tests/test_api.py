import subprocess
import sys

import simgen


def test_every_public_name_exists():
    assert all(getattr(simgen, name) for name in simgen.__all__)
    assert not hasattr(simgen, "nothing")


def test_the_command_and_the_reader_load_only_what_they_need():
    script = """
import sys, simgen.cli
assert not {"numpy", "pydantic"} & sys.modules.keys()
simgen.open_dataset, simgen.load_scenario
assert not {"numba", "matplotlib", "cv2"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
