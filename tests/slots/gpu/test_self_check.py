"""The self-check passes rounding and catches faults. The CPU's own code, spoilt in some way, stands in for the GPU."""

from contextlib import contextmanager
from dataclasses import dataclass, replace
from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("numba_cuda")

from simgen import load_scenario
from simgen.events import Events
from simgen.runner.plan.run_plan import plan_run
from simgen.slots.cpu import CpuPool
from simgen.slots.gpu import self_check
from simgen.streaming import loop, sensors
from tests.dataset.clips import part
from tests.runner.support.corner_world import KEYS, CornerWorld

SIZE = {"rig.width": 64, "rig.height": 48}


def same(value):
    return value


@dataclass
class SpoiltWorld(CornerWorld):
    drive: object = same
    step: object = same

    @contextmanager
    def open(self, map_info, clip, *, threads=1, device="cpu"):
        with super().open(map_info, clip) as drive:
            if device == "cpu":
                yield drive
                return
            self.drive(drive)
            yield SimpleNamespace(
                advance=lambda *given, **named: on_device(self.step(drive.advance(*given, **named))),
                still=lambda t_us: self.step(drive.still(t_us)),
            )


class DeviceFrames(np.ndarray):
    def copy_to_host(self):
        return np.array(self)


def on_device(step):
    arrays = {name: np.ascontiguousarray(getattr(step, name)).view(DeviceFrames) for name in ("luminance", "slope")}
    return replace(step, **arrays)


@pytest.fixture
def compare(monkeypatch, out):
    def compare(changes=None, *, events=same, **spoilers):
        def make_sensors(source, _, pinned):
            sound = sensors.make_sensors(replace(source, device="cpu"))
            spoilt = SimpleNamespace(
                step=lambda *given: events(sound.step(*given)), settle=sound.settle, finish=sound.finish
            )
            return sound if source.device == "cpu" else spoilt

        monkeypatch.setattr(loop, "make_sensors", make_sensors)
        scenario = load_scenario("lfe-syn", KEYS | SIZE | (changes or {}))
        (job,) = plan_run(scenario, CpuPool(SpoiltWorld(**spoilers)), out).jobs
        return self_check.compare_devices(replace(job, device="cuda"))

    return compare


def luminance(change):
    return {"step": lambda step: replace(step, luminance=change(step.luminance))}


def key_frame(change):
    return {"step": lambda step: replace(step, key_frame=step.key_frame and change(step.key_frame))}


def label(name, change):
    return key_frame(lambda frame: replace(frame, labels=frame.labels | {name: change(frame.labels[name])}))


def each_view(change):
    return {"events": lambda views: [change(events) for events in views]}


def delayed(events, by_us):
    """They stay within their step."""
    return replace(events, t=np.minimum(events.t + by_us, events.t.max(initial=0)))


def scene(change):
    def spoil(drive):
        drive.renderer.buffers = change(drive.renderer.buffers) or drive.renderer.buffers

    return {"drive": spoil}


def without_the_car(scene):
    scene.clusters["end"] = np.where(scene.clusters["body"] == 1, scene.clusters["first"], scene.clusters["end"])


def displaced(metres):
    def spoil(drive):
        drive.renderer._offsets_m = drive.renderer._offsets_m + np.array([metres, metres, 0])

    return {"drive": spoil}


@pytest.mark.parametrize(
    "changes",
    [{}, {"sensor.model": "v2e", "sensor.preset": "noisy"}, {"sampling.rate_hz": 300}, {"sensor.domain": "linear"}],
)
def test_rounding_passes_and_every_view_has_events_to_compare(compare, changes):
    """A tenth of a millimetre is more than float32 loses a kilometre from the origin."""

    def rounded(events):
        late = delayed(events, np.arange(len(events)) % 2)
        return part(late, np.arange(len(events)) % 1000 != 7)

    assert compare(changes, **displaced(1e-4), **each_view(rounded)) > 1000


FAULTS = {
    "a shift of one pixel": ("luminance", luminance(lambda frames: np.roll(frames, 1, -1))),
    "swapped views": ("luminance", luminance(lambda frames: frames[:, ::-1])),
    "a gain of 1%": ("luminance", luminance(lambda frames: frames * np.float32(1.01))),
    "a row of NaN": ("luminance", luminance(lambda frames: np.where(np.arange(48)[:, None] == 5, np.nan, frames))),
    "cameras 2 cm aside": ("luminance", displaced(0.02)),
    "missing faces": ("luminance", scene(without_the_car)),
    "missing shadows": ("luminance", scene(lambda scene: scene._replace(shadow_boxes=scene.shadow_boxes[:0]))),
    "flat slopes": ("slope", {"step": lambda step: replace(step, slope=step.slope * 0)}),
    "BGR": ("RGB", key_frame(lambda frame: replace(frame, rgb=frame.rgb[..., ::-1]))),
    "depth 1% long": ("depth", label("depth", lambda depth: depth * 1.01)),
    "a sky at no distance": ("depth", label("depth", lambda depth: np.nan_to_num(depth, posinf=0))),
    "flipped classes": ("semantic", label("semantic", lambda classes: classes[:, ::-1])),
    "reversed flow": ("flow", label("flow", np.negative)),
    "less motion": ("motion", {"step": lambda step: replace(step, motion_px=step.motion_px * 0.8)}),
    "wrong later steps": (
        "luminance",
        {"step": lambda step: replace(step, luminance=step.luminance + (step.t_us > 0))},
    ),
    "other times": ("its step is at", {"step": lambda step: replace(step, t_us=step.t_us + 1)}),
    "flipped polarity": ("polarity", each_view(lambda events: replace(events, p=1 - events.p))),
    "events in other views": ("polarity", {"events": lambda views: views[::-1]}),
    "transposed events": ("polarity", each_view(lambda events: replace(events, x=events.y, y=events.x))),
    "2% of events dropped": ("polarity", each_view(lambda events: part(events, np.arange(len(events)) % 50 > 0))),
    "doubled events": ("polarity", each_view(lambda events: Events.joined([events, events]))),
    "no events": ("has 0 events", each_view(lambda events: Events.empty())),
    "late events": ("other times", each_view(lambda events: delayed(events, 200))),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_caught_and_named(compare, fault):
    words, spoilers = FAULTS[fault]
    with pytest.raises(self_check.DisagreementError, match=f"disagrees with the CPU: at .* us, .*{words}"):
        compare(**spoilers)


def test_a_sensor_that_the_clips_own_steps_leave_silent_is_still_checked(compare):
    blunt = {"sensor.threshold_pos": 3, "sensor.threshold_neg": 3, "sampling.rate_hz": 2000}
    with pytest.raises(self_check.DisagreementError, match="polarity"):
        compare(blunt, **FAULTS["flipped polarity"][1])


def test_stills_are_compared_too(compare):
    assert compare({"events": False}) == 0
    with pytest.raises(self_check.DisagreementError, match="RGB"):
        compare({"events": False}, **scene(without_the_car))


@pytest.mark.parametrize("field", ["t_us", "luminance"])
def test_one_tie_in_the_choice_of_steps_or_tiles_is_no_fault(compare, field):
    errors = iter([0, 1])
    assert compare(step=lambda step: replace(step, **{field: getattr(step, field) + next(errors, 0)})) > 0
