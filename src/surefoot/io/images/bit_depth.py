"""From 16-bit and floating-point samples to 8 bits, when the file does not say what is white.

Each image is scaled by itself, so its answer depends on no other. Yet a brighter frame of a
series must come out brighter, which rules out both stretching and picking the nearest usual depth.
"""

import numpy as np

FULL_RANGE = 65535
# An image's brightest value is shown at (value / range) ** EXPONENT: 71% of white at 12 bits.
EXPONENT = 1 / 8
SENSOR_CEILINGS = (1023, 4095, 16383)  # data that stop exactly here have shown their depth
NO_DATA = (-9999, -32767, -32768, -99999)
HUGE = 1e30  # the limits of float32 mark missing data too
STRAY_SHARE, MIN_STRAYS = 1e-4, 4  # so many pixels at each end may be hot or dead
FAR_OUT = 1.0  # from mid-grey, where white is 0.5 away
MAX_ODD_SHARE = 0.02
NEIGHBOURS = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1) if down or right]


def to_8_bits(samples: np.ndarray) -> np.ndarray:
    """(H, W, C) grey or colour samples as uint8. Missing areas are black."""
    if samples.dtype == np.uint8:
        return samples
    with np.errstate(over="ignore"):
        values = samples.astype(np.float32)
    known = (np.abs(values) < HUGE) & ~np.isin(values, NO_DATA)
    if not known.any():
        return np.zeros(samples.shape, np.uint8)
    black, white = _levels(values[known], samples.shape[2], samples.dtype)
    shares = (np.where(known, values, black) - black) / (white - black)
    _mend_lone_pixels(shares, (~known | (np.abs(shares - 0.5) > FAR_OUT)).max(axis=2))
    return np.rint(255 * shares.clip(0, 1)).astype(np.uint8)


def _mend_lone_pixels(shares: np.ndarray, odd: np.ndarray) -> None:
    """Give a hot or missing pixel its neighbours' median. Several together are left."""
    if not 0 < odd.mean() < MAX_ODD_SHARE or min(odd.shape) < 2:
        return
    places = np.argwhere(odd)
    last = np.array(odd.shape) - 1
    rows, columns = (last - np.abs(last - np.abs(places[:, None] + NEIGHBOURS))).T  # mirrored
    lone = ~odd[rows, columns].any(axis=0)
    shares[tuple(places[lone].T)] = np.median(shares[rows, columns], axis=0)[lone]


def _levels(values: np.ndarray, channels: int, dtype: np.dtype) -> tuple[float, float]:
    """The values to show as black and as white."""
    strays = min(max(int(STRAY_SHARE * len(values)), MIN_STRAYS * channels), len(values) // 16)
    values.partition([strays, -1 - strays])
    low, high = float(values[strays]), float(values[-1 - strays])
    if low < -high / 8:  # signed data have no natural black; a slight undershoot is noise
        return low, high if high > low else low + 1
    if high <= 0 or dtype.kind == "b":
        return 0, 1
    if dtype.kind == "f" and high <= 2:
        # Shares of white, of which very dark ones are lifted; or else units of their own.
        return 0, high if high < 1 / 255 else min(1, 4 * high / (4 * high) ** EXPONENT)
    converted = dtype.itemsize > 2 or dtype.kind == "f"  # as by astype(float), from 8 bits
    if converted and (high == 255 or (high < 255 and not (values[strays : -1 - strays] % 1).any())):
        return 0, 255
    if high in SENSOR_CEILINGS or high > FULL_RANGE:
        return 0, high
    return 0, high / (high / FULL_RANGE) ** EXPONENT
