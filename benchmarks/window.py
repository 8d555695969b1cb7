"""How quick the window is: python benchmarks/window.py [SESSION]

Each figure comes from a process of its own. Without a display, set QT_QPA_PLATFORM=offscreen.
With a session, only the time to open and show that one is measured. `--views` times range-Doppler
and the 3-D views, and `--strokes` the handheld demo. `--against PYTHONPATH` times the start and
packet to pixel beside other code.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

TICK_MS = 2


def first_window_s():
    """From starting the process to the start page's first paint."""
    return _probe("start")["seconds"]


def open_session_s(session, cold=False):
    """Until its image is painted: from the start page or, if cold, from starting the process."""
    return _probe("cold" if cold else "open", session)["seconds"]


def command_s(words):
    """An `mmsar` command, as an open window runs it."""
    return _probe("command", *words)["seconds"]


def demo(rig="rail", seconds=20):
    """Start a demo, watch, stop, scrub, change method, replay and open dialogs.

    Gives each live image's time from packet to pixel, and the longest stall in each stage.
    """
    return _probe("demo", rig, seconds)


def still_session(folder, frames=240):
    """128 loops of 12 x 256 at 30 frames a second, as `mmsar import` stores them."""
    from mmsar.configs.rig import SHIPPED

    frame = np.random.default_rng(0).integers(-200, 200, 128 * 12 * 256 * 2, "<i2").tobytes()
    with (raw := folder.with_suffix(".bin")).open("wb") as file:
        file.writelines([frame] * frames)
    changes = ("loops=128", "transmitters=1,2,3", "frame_period_ms=33.333")
    words = ["import", raw, "--profile", SHIPPED / "rail.yaml", "--step-mm=0", "--trust-profile"]
    words += [*(f"--set={change}" for change in changes), "--out", folder]
    subprocess.run([sys.executable, "-m", "mmsar.app", *words], check=True, capture_output=True)
    return folder


def volume_file(path):
    """256 x 256 x 64 voxels of speckle."""
    image = np.random.default_rng(0).rayleigh(size=(256, 256, 64)).astype(np.float32)
    x_m = np.arange(256) * 1e-3
    np.savez(path, image=image, x_m=x_m, y_m=x_m, z_m=0.2 + np.arange(64) * 4e-3, method="rma")
    return path


def large_session(folder, size_bytes=5 * 10**9):
    """An emulated pass, repeated. The index and the rail's log are whole; most frames are holes."""
    from mmsar.app.session import format as layout
    from mmsar.app.session.reader import Session

    capture = ["capture", "rail", "--emulate", "--out", folder]
    subprocess.run([sys.executable, "-m", "mmsar.app", *capture], check=True, capture_output=True)
    one = Session(folder)
    chirp, samples = one.rig.chirp, one.raw(0, one.frames)
    copies = np.arange(-(-size_bytes // len(samples)))[:, None]
    numbers = copies * (one.frames + 20)
    index, rail = (np.tile(records, (len(copies), 1)) for records in (one.index, one.rail))
    for records, name, shift in (
        (index, "number", numbers),
        (index, "time_s", numbers * chirp.frame_period_s),
        (index, "mover_records", copies * len(one.rail)),
        (rail, "scan_pass", copies),
        (rail, "sent_s", numbers * chirp.frame_period_s),
        (rail, "received_s", numbers * chirp.frame_period_s),
    ):
        records[name] = records[name] + shift
    index.tofile(folder / layout.INDEX)
    rail.tofile(folder / layout.RAIL)
    with (folder / layout.FRAMES).open("r+b") as frames:
        frames.seek((len(copies) - 1) * len(samples))
        frames.write(samples)
    return folder


def _probe(*arguments, **environment):
    command = [sys.executable, __file__, "--probe", time.perf_counter(), *arguments]
    done = subprocess.run(
        list(map(str, command)),
        check=True,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )
    return json.loads(done.stdout.splitlines()[-1])


class _Probe:
    """Runs one script in the window. A script yields what it waits for."""

    def __init__(self, window, started_s, script, arguments):
        from PySide6.QtCore import Qt, QTimer

        self.window, self.started_s = window, started_s
        self.app = getattr(window, "app", None) or window.bench  # its name in release 0.1
        self.found, self.stage = {"stalls_s": {}, "cpu_stalls_s": {}, "latencies_s": []}, None
        self.painted_s = self._ticked = None
        window.workspace.image.painted.connect(self._painted)
        self._steps = getattr(self, script)(*arguments)
        self._condition = next(self._steps)
        timer = QTimer(window, interval=TICK_MS, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(self._tick)
        timer.start()

    def start(self):
        from PySide6.QtCore import QObject

        class Watcher(QObject):
            painted = False

            def eventFilter(self, _, event):
                self.painted |= event.type() == event.Type.Paint
                return False

        self.app.warm_up()
        self.window.start_page.installEventFilter(watcher := Watcher())
        yield lambda: watcher.painted
        self.found["seconds"] = time.perf_counter() - self.started_s

    def open(self, session):
        yield from self.start()
        yield lambda: self.app.settled
        self.started_s = time.perf_counter()
        yield from self.cold(session)

    def cold(self, session):
        self.app.open(Path(session))
        yield lambda: self.painted_s
        self.found["seconds"] = self.painted_s - self.started_s

    def command(self, *words):
        yield from self.start()
        yield lambda: self.app.settled
        started_s = time.perf_counter()
        self.app.runner.run("Running", words, lambda done: self.app.messages.fail(done.error))
        yield lambda: not self.app.busy
        self.found["seconds"] = time.perf_counter() - started_s

    def demo(self, rig, seconds):
        window, app = self.window, self.app
        yield from self.start()
        self.stage = "start"
        next(demo for demo in window.orders.demos if rig in demo.text().lower()).trigger()
        yield lambda: self.painted_s
        self.stage = "scan"
        yield self._after(float(seconds))
        self.stage = "stop"
        window.orders.stop.trigger()
        yield lambda: app.settled
        self.stage = "scrub"
        scrubber = window.timeline.scrubber
        for step in range(50):
            scrubber.setValue(scrubber.maximum() * step // 50)
            yield self._after(0.02)
        self.stage = "method"
        window.workspace.imaging.method.textActivated.emit("bp" if rig == "rail" else "rma")
        yield lambda: app.settled
        self.stage = "replay"
        app.player.seek(0)
        window.orders.play.trigger()
        yield self._after(2)
        window.orders.stop.trigger()
        for name, order in {
            "rig form": window.orders.edit_rig,
            "import form": window.orders.import_files,
            "file dialog": window.orders.open_session,
        }.items():
            self.stage = name
            order.trigger()
            yield self._after(0.5)

    def watch(self, seconds):
        """The rail demo from a new process. It uses only what release 0.1 has too."""
        next(demo for demo in self.window.orders.demos if "rail" in demo.text().lower()).trigger()
        profile = self.window.workspace.profile.curve
        yield lambda: profile.yData is not None and len(profile.yData)
        self.found["raw_s"] = time.perf_counter() - self.started_s
        if float(seconds):
            yield lambda: self.painted_s
            yield self._after(2)
            self.stage = "scan"
            yield self._after(float(seconds))

    def strokes(self):
        """How long after the emulated hand ends each stroke its focused image is painted."""
        from mmsar.drivers.emulated_rig import PAINTED_M
        from mmsar.drivers.t265.emulator import REST_S, Strokes

        def note(picture):
            if self.window.status.last_latency_s is None:  # the scan has been stopped
                return
            now_s, period_s = time.perf_counter(), self.app.scanner.rig.chirp.frame_period_s
            first_s = now_s - self.window.status.last_latency_s - picture.view.frame * period_s
            shown.append((now_s, first_s, picture.view.preview))

        sweep_s, shown = Strokes(PAINTED_M).sweep_s, []
        self.window.workspace.image.painted.connect(note)
        next(demo for demo in self.window.orders.demos if "hand" in demo.text().lower()).trigger()
        yield lambda: shown
        yield lambda: time.perf_counter() > shown[0][1] + 4 * (sweep_s + REST_S) + 0.3
        times_s, firsts_s, previews = np.array(shown).T
        ends_s = np.median(firsts_s) + REST_S / 2 + sweep_s + np.arange(4) * (sweep_s + REST_S)
        focused_s = times_s[previews == 0]
        self.found["late_s"] = list(focused_s[np.searchsorted(focused_s, ends_s - 0.2)] - ends_s)

    def doppler(self, session):
        import psutil

        def cpu_s():
            family = [own := psutil.Process(), *own.children()]
            return sum(sum(process.cpu_times()[:2]) for process in family)

        app = self.app
        app.open(Path(session))
        yield lambda: app.scope.motion and app.settled
        app.player.seek(0)
        yield lambda: app.settled
        frames, started_s, used_s = set(), time.perf_counter(), cpu_s()
        app.scope.moved.connect(lambda: frames.add(app.scope.motion.frame))
        self.stage = "range-Doppler"
        app.player.play()
        yield lambda: not app.player.playing
        self.found["maps_a_second"] = len(frames) / (time.perf_counter() - started_s)
        self.found["cpu_s_a_map"] = (cpu_s() - used_s) / len(frames)

    def volume(self, path):
        app, space = self.app, self.window.workspace
        app.open(Path(path))
        yield lambda: app.volumes.volume and app.settled
        yield self._after(0.5)
        self.stage = "turn"
        for step in range(90):
            space.turning.canvas.angles = step * 4, step - 45
            space.turning.canvas.update()
            yield self._after(0.03)
        self.stage = "slice"
        for step in range(60):
            space.slices.plots[step % 2].clicked.emit((step * 4e-3, 0.2 + step * 4e-3))
            yield self._after(0.04)

    def _after(self, seconds):
        due_s = time.perf_counter() + seconds
        return lambda: time.perf_counter() > due_s

    def _painted(self):
        self.painted_s = self.painted_s or time.perf_counter()
        if self.stage == "scan" and self.window.status.last_latency_s:
            self.found["latencies_s"].append(self.window.status.last_latency_s)

    def _tick(self):
        now = {"stalls_s": time.perf_counter(), "cpu_stalls_s": time.process_time()}
        for clock in now if self.stage else ():
            stalls_s = self.found[clock]
            stalls_s[self.stage] = max(
                stalls_s.get(self.stage, 0), now[clock] - self._ticked[clock]
            )
        self._ticked = now
        if self._condition and self._condition():
            self._condition = next(self._steps, None)
        self.found["problem"] = self.app.messages.error or self.app.viewer.problem
        if not self._condition or self.found["problem"]:
            self.window.leave()


def _run_probe(started_s, script, *arguments):
    import mmsar.app.cli
    import mmsar.app.commands.gui  # noqa: F401 - all that `mmsar gui` imports
    from mmsar.app.gui.start import show

    def begin(window):
        window.unattended = False  # the script says when to close
        probes.append(_Probe(window, float(started_s), script, arguments))

    probes = []
    with TemporaryDirectory() as folder:
        show(begin, recordings=Path(folder), unattended=True)
    if problem := probes[0].found["problem"]:
        raise SystemExit(problem)
    print(json.dumps(probes[0].found))


def _report_opening(name, session):
    warm_s, cold_s = open_session_s(session), open_session_s(session, cold=True)
    print(f"{name}: shown {warm_s:.2f} s after opening, {cold_s:.2f} s from a new process")


def _report_views():
    with TemporaryDirectory() as folder:
        found = _probe("doppler", still_session(Path(folder) / "still"))
        print(
            f"range-Doppler of 128 x 12 x 256, replayed at 30 frames a second: "
            f"{found['maps_a_second']:.1f} maps a second, "
            f"{found['cpu_s_a_map'] * 1e3:.0f} ms of CPU each"
        )
        found = _probe("volume", volume_file(Path(folder) / "volume.npz"))
    for stage, stall_s in found["stalls_s"].items():
        print(
            f"256 x 256 x 64, {stage}: longest stall {stall_s * 1e3:.0f} ms, "
            f"{found['cpu_stalls_s'][stage] * 1e3:.0f} ms of CPU"
        )


def _report_against(other):
    for name, environment in (("other", {"PYTHONPATH": other}), ("this", {})):
        with TemporaryDirectory() as empty:
            raw_s = _probe("watch", 0, NUMBA_CACHE_DIR=empty, **environment)["raw_s"]
        latencies_s = _probe("watch", 10, **environment)["latencies_s"]
        middle, high = np.percentile(latencies_s, [50, 95]) * 1e3
        print(
            f"{name}: with no kernel compiled, raw views after {raw_s:.1f} s; packet to pixel, "
            f"{len(latencies_s)} images: median {middle:.0f} ms, 95th percentile {high:.0f} ms"
        )


def main():
    print(f"first window: {np.median([first_window_s() for _ in range(3)]):.2f} s")
    found = demo()
    middle, high, worst = np.percentile(found["latencies_s"], [50, 95, 100]) * 1e3
    print(
        f"packet to pixel, {len(found['latencies_s'])} images: median {middle:.0f} ms, "
        f"95th percentile {high:.0f} ms, worst {worst:.0f} ms"
    )
    stalls = (f"{stage} {stall_s * 1e3:.0f}" for stage, stall_s in found["stalls_s"].items())
    print(f"longest stall in ms: {', '.join(stalls)}")
    with TemporaryDirectory() as folder:
        _report_opening("5 GB session", large_session(Path(folder) / "large"))


if __name__ == "__main__":
    if sys.argv[1:2] == ["--probe"]:
        _run_probe(*sys.argv[2:])
    elif sys.argv[1:] == ["--views"]:
        _report_views()
    elif sys.argv[1:] == ["--strokes"]:
        print("each stroke in focus after", np.round(_probe("strokes")["late_s"], 2), "s")
    elif sys.argv[1:2] == ["--against"]:
        _report_against(sys.argv[2])
    elif sys.argv[1:]:
        _report_opening(sys.argv[1], sys.argv[1])
    else:
        main()
