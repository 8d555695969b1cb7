import pytest
from fuzz import TARGETS

from mmsar.configs.errors import MmsarError, describe

TINY_RAMP = TARGETS["rig.yaml"][1][0].replace(b"ramp_end_us:", b"ramp_end_us: 1e-320 #")
FOUND = [
    ("rig.yaml", TINY_RAMP, "ramp_end_us"),
    ("rig.yaml", b"calibration: ~nobody-of-this-name", "No such file"),
    ("calibration.yaml", b'background: "\\0"', "no file name"),
]


@pytest.mark.parametrize(("name", "data", "words"), FOUND)
def test_what_fuzzing_found_gets_a_message(tmp_path, name, data, words):
    (tmp_path / name).write_bytes(data)
    with pytest.raises((MmsarError, OSError)) as refusal:
        TARGETS[name][0](tmp_path / name)
    assert words in describe(refusal.value)


@pytest.mark.parametrize("name", sorted(set(TARGETS) - {"wires"}))
def test_fuzzing_starts_from_valid_input(tmp_path, name):
    read, seeds = TARGETS[name]
    for seed in seeds:
        (tmp_path / name).write_bytes(seed)
        read(tmp_path / name)
