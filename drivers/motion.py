"""The trapezoid that a carriage follows from rest to rest."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class Trapezoid:
    """In any one unit of length, and seconds."""

    length: float
    speed: float
    acceleration: float

    @property
    def peak_speed(self) -> float:
        return min(self.speed, math.sqrt(self.length * self.acceleration))

    @property
    def ramp_s(self) -> float:
        return self.peak_speed / self.acceleration

    @property
    def duration_s(self) -> float:
        return self.length / self.peak_speed + self.ramp_s if self.length else 0.0

    def distance_at(self, time_s: ArrayLike) -> NDArray[np.float64]:
        time_s = np.clip(time_s, 0, self.duration_s)
        rising = np.minimum(time_s, self.ramp_s)
        falling = np.maximum(time_s - (self.duration_s - self.ramp_s), 0)
        ramps = self.acceleration * (rising**2 - falling**2) / 2
        return np.asarray(ramps + self.peak_speed * (time_s - rising))

    def speed_at(self, time_s: ArrayLike) -> NDArray[np.float64]:
        nearest_end_s = np.minimum(time_s, self.duration_s - np.asarray(time_s))
        return np.asarray(np.clip(self.acceleration * nearest_end_s, 0, self.peak_speed))

    def time_at(self, distance: ArrayLike) -> NDArray[np.float64]:
        distance = np.clip(distance, 0, self.length)
        ramp = self.peak_speed * self.ramp_s / 2
        rising_s = np.sqrt(2 * np.minimum(distance, ramp) / self.acceleration)
        left_s = np.sqrt(2 * np.minimum(self.length - distance, ramp) / self.acceleration)
        cruise_s = (np.clip(distance, ramp, self.length - ramp) - ramp) / self.peak_speed
        return np.asarray(rising_s + cruise_s + self.ramp_s - left_s)
