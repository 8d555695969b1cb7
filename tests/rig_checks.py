"""What the tests of emulated rigs ask of a recording."""

import os

import numpy as np
import pytest
import yaml
from scipy import ndimage, signal

from mmsar.app.session.reader import Session
from mmsar.app.session.scans import Scans
from mmsar.configs.rig import SHIPPED
from mmsar.drivers.emulated_room import REFLECTORS
from mmsar.drivers.emulated_scene import LETTER, facing_m
from mmsar.models.imaging import image_scan

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals")
AMC4030 = {"model": "amc4030", "acceleration_mm_s2": 2000, "travel_mm": 1000, "row_travel_mm": 500}


def shipped_with(name, path, **sections):
    """Write a shipped rig with some keys changed."""
    values = yaml.safe_load((SHIPPED / f"{name}.yaml").read_text())
    path.write_text(
        yaml.safe_dump(values | {k: values.get(k, {}) | v for k, v in sections.items()})
    )
    return path


def pointed_at(emulators, path):
    """Write a rig file whose ports and addresses are the emulators'."""
    path.write_text(emulators.rig.model_dump_json(exclude_none=True))
    return path


def assert_sees_the_room(session, middle_m, tolerance_m=0.02):
    scan = Scans(Session(session)).whole()
    table = image_scan(scan, max_range_m=6).table()
    strong = table["amplitude"] > 60
    x_m = table["x_m"][strong] - middle_m
    apart_m = np.hypot(
        x_m[:, None] - REFLECTORS[:, 0], table["z_m"][strong, None] - REFLECTORS[:, 1]
    )
    assert strong.sum() == len(REFLECTORS)
    assert apart_m.min(axis=0).max() < tolerance_m
    assert table["amplitude"][strong][apart_m.argmin(axis=0)] == pytest.approx(
        REFLECTORS[:, 2], rel=0.15
    )


def frames_in(session):
    return Session(session).frames if (session / "session.yaml").exists() else 0


def likeness(result):
    """The best correlation of an image with the emulated letter, wherever it lies."""
    pixel_m = result["x_m"][1] - result["x_m"][0]
    shape = np.zeros((round(0.12 / pixel_m) + 1,) * 2)
    shape[tuple(np.rint((facing_m(LETTER, 4e-4) + 0.06) / pixel_m).astype(int).T)] = 1
    shape, image = ndimage.gaussian_filter(shape, 1.5), result["image"]
    return signal.correlate(image, shape).max() / np.linalg.norm(image) / np.linalg.norm(shape)


def imaged(mmsar, session, out, *options):
    said = mmsar("image", session, "--out", out, *options)
    return dict(np.load(out / f"{session.name}.npz")), said
