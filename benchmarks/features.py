"""One cell of run.py's table: python benchmarks/features.py WAY FEATURE SIZE FOLDER

cli       the whole process, from its start
gui       in an open window: until the image is painted, or the command that it starts has ended
python    one call, after a first on the small input
baseline  a plain NumPy script in the same way, unless the feature says otherwise

mmsar is imported only where it is timed, because a child's peak memory starts at its parent's.
"""

import json
import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path

MMSAR = [sys.executable, "-m", "mmsar.app"]
INPUTS = {
    "rail": {"small": [10], "usual": [20], "large": [200]},
    "gantry": {"small": [30, 130], "usual": [100, 400], "large": [316, 1265]},
    "room": {"small": [10], "usual": [20], "large": [100]},
    "reflector": {"small": [20], "usual": [100], "large": [10_000]},
    "strokes": {"small": [350], "usual": [1450]},
    "sweep": {"small": [40], "usual": [200], "large": [2000]},
}


def timed(work, *arguments, **options):
    started_s = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started_s


def run(command):
    return timed(subprocess.run, list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


class Feature:
    """Each way gives seconds."""

    kind, sizes = "rail", ("small", "usual", "large")

    def __init__(self, name, size, folder):
        self.name, self.size, self.folder = name, size, folder
        self.source = folder / f"{self.kind}-{size}"
        self.session, self.out = self.source / "session", folder / "out" / size

    @property
    def options(self):
        stored = json.loads((self.source / "options.json").read_text())
        return stored | {"files": [*map(Path, stored["files"])], "profile": Path(stored["profile"])}

    def prepare(self):
        """Makes the input and its session, once. Gives the size in words."""
        import inputs

        from mmsar.app.importing.importer import import_recording
        from mmsar.app.importing.request import ImportOptions

        numbers = INPUTS[self.kind][self.size]
        if not self.source.exists():
            options = getattr(inputs, self.kind)(self.source, *numbers)
            (self.source / "options.json").write_text(json.dumps(options, default=str))
            depth_m = inputs.DEPTH_M if self.kind in ("gantry", "sweep") else None
            import_recording(ImportOptions(out=self.session, depth_m=depth_m, **options))
            os.sync()
        return f"{self.kind} {' x '.join(map(str, numbers))}"

    def cli(self):
        return run([*MMSAR, *self.words()])

    def gui(self):
        import window

        return window.command_s(self.words())


class StartUp(Feature):
    """--help, the first window, and importing the API. The baseline imports NumPy alone."""

    sizes = ("usual",)

    def prepare(self):
        return "-"

    def words(self):
        return ["--help"]

    def gui(self):
        import window

        return window.first_window_s()

    def python(self):
        return run([sys.executable, "-c", "import mmsar.app.api"])

    def baseline(self):
        return run([sys.executable, "-c", "import numpy"])


class Capturing(Feature):
    """The emulated rail, with its start-up. The baseline is the radar's own time."""

    @property
    def frames(self):
        return INPUTS["rail"][self.size][0]

    def prepare(self):
        return f"{self.frames} frames"

    def words(self):
        return ["capture", "rail", "--emulate", "--frames", self.frames, "--out", self.out]

    def gui(self):
        return run([*MMSAR, "demo", "--frames", self.frames, "--recordings", self.out])

    def python(self):
        from mmsar.app.capture.job import Job
        from mmsar.app.capture.process import CaptureProcess, Emulation
        from mmsar.configs.rig import load_rig

        capture = CaptureProcess(Job(load_rig("rail"), self.out, self.frames), Emulation())
        return timed(lambda: (capture.start(), capture.wait()))

    def baseline(self):
        return self.frames * 0.05


class Import(Feature):
    """With its checks, the depth and the row offset. The baseline only decodes and saves."""

    kind = "gantry"

    def words(self):
        options = self.options
        steps = ["--step-mm", options["step_mm"], "--row-step-mm", options["row_step_mm"]]
        rest = ["--profile", options["profile"], "--serpentine", "--out", self.out]
        return ["import", *options["files"], *steps, *rest]

    def python(self):
        from mmsar.app.importing.importer import import_recording
        from mmsar.app.importing.request import ImportOptions

        return timed(import_recording, ImportOptions(out=self.out, **self.options))

    def baseline(self):
        import baselines

        return timed(baselines.decode, self.options, self.out)


class Line(Feature):
    """From the session. The baseline back-projects two positions, and is scaled to all."""

    def prepare(self):
        import yaml

        label, path = super().prepare(), self.session / "session.yaml"
        header = yaml.safe_load(path.read_text())
        header["rig"]["imaging"]["method"] = self.name  # for the window
        path.write_text(yaml.safe_dump(header, sort_keys=False))
        return label

    def words(self):
        return ["image", self.session, "--out", self.out]

    def gui(self):
        import window

        return window.open_session_s(self.session)

    def python(self):
        from mmsar.app.api import image

        return timed(image, self.session, self.name)

    def baseline(self):
        import baselines

        return timed(baselines.backproject, self.options, 2) * INPUTS["rail"][self.size][0] / 2


class Rma(Line):
    """Four receivers and the whole band. The baseline takes one receiver and one range bin."""

    kind = "gantry"

    def baseline(self):
        import baselines

        return timed(baselines.matched_filter, self.options, 0.3)


class Autofocus(Line):
    """The baseline is rma, which leaves the shake in."""

    kind = "sweep"

    def baseline(self):
        from mmsar.app.api import image

        return timed(image, self.session, "rma")


class PlanarBp(Autofocus):
    sizes = ("small", "usual")  # its work grows with the square of the scan

    def __init__(self, _name, *rest):
        super().__init__("bp", *rest)


class Room(Feature):
    """The default method among walls and clutter. The baseline is the session's `bp`."""

    kind, flags, keywords, plain = "room", (), (), "bp"

    def words(self):
        return ["image", self.session, *self.flags, "--out", self.out]

    def python(self):
        from mmsar.app.api import image

        return timed(image, self.session, **dict(self.keywords))

    def baseline(self):
        from mmsar.app.api import image

        return timed(image, self.session, self.plain)


class Plane(Room):
    """A Cartesian plane of 801 x 801 pixels."""

    flags = "--plane=y=0", "--region=-2:2,1:5", "--pixel-mm=5"
    keywords = ("plane", "y=0"), ("region_m", ((-2, 2), (1, 5))), ("pixel_m", 5e-3)


class Volume(Room):
    """33 planes. The baseline is one."""

    kind, plain, sizes, flags = "gantry", "rma", ("small", "usual"), ("--volume", 0.2, 0.4, 33)
    keywords = (("volume_m", tuple(0.2 + n / 160 for n in range(33))),)


class Painting(Room):
    """One and four strokes of the handheld demo, joined. The baseline leaves the shake in."""

    kind, plain, sizes = "strokes", "rma", ("small", "usual")

    def prepare(self):
        (frames,) = INPUTS[self.kind][self.size]
        if not self.session.exists():
            self.source.mkdir()
            run(
                [
                    *MMSAR,
                    "capture",
                    "handheld",
                    "--emulate",
                    f"--frames={frames}",
                    "--out",
                    self.session,
                ]
            )
        return f"{frames} frames"


class Calibrating(Room):
    """The baseline images the same session."""

    def __init__(self, name, *rest):
        self.what = name.removeprefix("calibrate-")
        if self.what == "reflector":
            self.kind, self.distance_m = "reflector", 1.0
        else:
            self.kind, self.distance_m, self.plain = "gantry", 0.3, "rma"
            self.sizes = ("small", "usual")
        super().__init__(name, *rest)
        self.out = self.out.with_suffix(".yaml")

    def words(self):
        distance = f"--distance={self.distance_m}"
        return ["calibrate", self.what, self.session, distance, "--out", self.out]

    def python(self):
        from mmsar.app.api import calibrate

        return timed(calibrate, self.what, self.session, self.out, self.distance_m)


class Replaying(Feature):
    """Ten images from all over the recording, without its pace. The baseline is `bp` for each."""

    @property
    def every(self):
        return INPUTS["rail"][self.size][0] // 10

    def words(self):
        rest = ["--every", self.every, "--method", "sstu-refined", "--out", self.out]
        return ["replay", self.session, "--headless", *rest]

    def python(self, method="sstu-refined"):
        from mmsar.app.live.imager import LiveImager
        from mmsar.configs.plan import Choice

        imager, frames = LiveImager(self.session, Choice(method)), range(1, 11)
        return timed(lambda: [imager.view(n * self.every - 1) for n in frames])

    def baseline(self):
        return self.python("bp")


class Export(Feature):
    """The baseline copies the files for .bin, and else decodes them and saves a .npy."""

    kind = "gantry"

    def __init__(self, name, *rest):
        super().__init__(name, *rest)
        self.out = self.out.with_suffix(name.removeprefix("export"))
        if name == "export.mat":
            self.sizes = ("small", "usual")  # the format's limit is 2 GiB

    def words(self):
        return ["export", self.session, "--out", self.out]

    def python(self):
        from mmsar.app.output.exporting import export

        return timed(export, self.session, self.out)

    def baseline(self):
        import baselines

        work = baselines.copy if self.out.suffix == ".bin" else baselines.decode
        return timed(work, self.options, self.out)


FEATURES = {
    "start-up": StartUp,
    "capture": Capturing,
    "import": Import,
    **dict.fromkeys(("sstu-refined", "sstu", "bp", "fft", "cfar", "clean", "omp", "l1"), Line),
    "rma": Rma,
    "ifnet": Autofocus,
    "planar-bp": PlanarBp,
    "room": Room,
    "plane": Plane,
    "volume": Volume,
    "painting": Painting,
    **{f"calibrate-{what}": Calibrating for what in ("reflector", "rows", "focus")},
    "replay": Replaying,
    **{f"export{suffix}": Export for suffix in (".bin", ".npz", ".mat", ".h5")},
}


def main(way, name, size, folder):
    feature, small = (FEATURES[name](name, s, Path(folder).resolve()) for s in (size, "small"))
    if way == "prepare":
        if size in feature.sizes:
            small.prepare()
            print(feature.prepare())
        return
    out = feature.out.parent
    for job in (small, feature) if way in ("python", "baseline") else (feature,):
        out.mkdir()
        seconds = getattr(job, way)()
        shutil.rmtree(out)
    who = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    peak_mb = max(resource.getrusage(each).ru_maxrss for each in who) / 1024  # the largest process
    print(f"{seconds:.{2 if seconds < 1 else 3}g} s, {peak_mb:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1] == "list":
        print(*FEATURES)
    else:
        main(*sys.argv[1:])
