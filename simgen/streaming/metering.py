"""Choose each key frame's exposure time and ISO, as a camera's automatic exposure does."""

import math

import numpy as np
import scipy  # It loads `optimize` at first use, which most clips are spared.

from simgen.dataset.format.exposure import Exposure
from simgen.luminance import LINEAR_WEIGHTS
from simgen.scenario.clip import Shutter
from simgen.scenario.frames import MIN_EXPOSURE_S

F_NUMBER = 2.0
BASE_ISO, MAX_AUTO_ISO = 100.0, 12_800.0
MAX_AUTO_EXPOSURE_S = 0.02
ADAPTATION_S = 0.3
"""The time constant with which the meter follows the light. Its lag is what makes a tunnel's exit blinding."""
_WHITE_CD_M2_S = 120 * F_NUMBER**2
"""White's luminance times the exposure time times the ISO. This is the speed that is defined by saturation."""
_LOG10_WHITES_CD_M2, _MEAN_LEVELS = (1, 3), (0.05, 0.2)
"""The mean of the clipped linear picture that the meter aims for. It falls in dim light, so that nights stay dark."""
_LOG10_LIMITS = -4, 9
_METERED_PIXELS = 20_000


class Meter:
    """The exposures of one clip's key frames, which must come in order. All views share each."""

    def __init__(self, shutter: Shutter, frame_rate_hz: float) -> None:
        self._shutter, self._longest_us = shutter, int(1e6 / frame_rate_hz)
        self._last: tuple[int, float] | None = None
        """The last key frame's time, and the log10 of the white that the meter asked for."""

    def exposure(self, t_us: int, light_cd_m2: np.ndarray) -> Exposure:
        """Expose the key frame at ``t_us``, whose sharp picture is linear RGB (..., 3)."""
        time_s, iso = self._shutter.exposure_s, self._shutter.iso
        iso_s = _WHITE_CD_M2_S / self._metered_white_cd_m2(t_us, light_cd_m2) if "auto" in (time_s, iso) else math.nan
        if time_s == "auto":  # A longer time comes before a higher ISO, since it brings more light.
            time_s = min(max(iso_s / (BASE_ISO if iso == "auto" else iso), MIN_EXPOSURE_S), MAX_AUTO_EXPOSURE_S)
        # Both ends are whole microseconds, and no two exposures overlap.
        half_us = min(int(time_s * 1e6 / 2 + 1e-6), self._longest_us // 2)
        time_s = 2 * half_us / 1e6
        if iso == "auto":
            iso = min(iso_s / time_s, MAX_AUTO_ISO)
        return Exposure(t_us - half_us, t_us + half_us, iso, _WHITE_CD_M2_S / (iso * time_s))

    def _metered_white_cd_m2(self, t_us: int, light_cd_m2: np.ndarray) -> float:
        pixels = light_cd_m2.reshape(-1, 3)
        chosen = np.linspace(0, len(pixels) - 1, min(len(pixels), _METERED_PIXELS)).astype(int)
        luminance = pixels[chosen] @ np.array(LINEAR_WEIGHTS)

        def excess(log_white: float) -> float:
            mean = np.minimum(luminance / 10**log_white, 1).mean()
            return float(mean - np.interp(log_white, _LOG10_WHITES_CD_M2, _MEAN_LEVELS))

        low, high = _LOG10_LIMITS
        log_white = low if excess(low) <= 0 else high if excess(high) >= 0 else scipy.optimize.brentq(excess, low, high)
        if self._last:
            last_us, last_log_white = self._last
            log_white += (last_log_white - log_white) * math.exp((last_us - t_us) / 1e6 / ADAPTATION_S)
        self._last = t_us, log_white
        return 10**log_white
