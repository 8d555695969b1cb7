"""Failures that lie with one device."""

from mmsar.configs.errors import MmsarError


class DeviceError(MmsarError):
    device: str


class RadarError(DeviceError):
    device = "radar"


class CardError(DeviceError):
    device = "card"


class RailError(DeviceError):
    device = "rail"


class TrackerError(DeviceError):
    device = "tracker"
