"""`mmsar replay`"""

import argparse
from pathlib import Path

from mmsar.app.commands.shared import follow, on_interrupt, with_bar
from mmsar.app.imagers import Imager, View
from mmsar.app.pipeline import Pipeline, Source
from mmsar.app.replay import Replay
from mmsar.app.results import save_arrays, save_result
from mmsar.app.session.reader import Session
from mmsar.configs.errors import MmsarError
from mmsar.configs.methods import Method
from mmsar.models.devices import device


def run(options: argparse.Namespace) -> None:
    if options.headless != bool(options.out) or (options.every and not options.headless):
        raise MmsarError("--headless and --out DIR go together, and --every needs both.")
    replay = Replay(options.session, options.speed)
    if not options.headless:
        from mmsar.app.gui.start import show  # headless replay must work without Qt

        show(lambda window: window.play(replay), method=options.method)
    elif options.every:
        method = replay.rig.method(options.method)
        imager, folder = Imager(Session(replay.folder), method), _Folder(options.out, method)
        for frame in with_bar(
            range((replay.frames - 1) % options.every, replay.frames, options.every)
        ):
            if view := imager.view(frame, last=frame == replay.frames - 1):
                folder.add(view)
        folder.finish()
    else:
        image_live(replay, options.method, options.out, replay.frames)


def image_live(source: Source, method: Method | None, out: Path, frames: int | None) -> None:
    """Run the pipeline without a window, and keep every image that it makes."""
    method = source.rig.method(method)
    folder = _Folder(out, method)
    pipeline = Pipeline(source, method, folder.add)

    def ended(timeout_s: float) -> bool:
        pipeline.join(timeout_s)
        return not pipeline.is_alive()

    with on_interrupt(source.stop):
        pipeline.start()
        follow(lambda: source.health, ended, frames)
    if pipeline.error:
        raise MmsarError(pipeline.error)
    if pipeline.notice:
        print(pipeline.notice)
    folder.finish()


class _Folder:
    def __init__(self, out: Path, method: Method) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out, self._method, self._count = out, method, 0
        self._last: View | None = None

    def add(self, view: View) -> None:
        save_arrays(view.result, self._out / f"frame_{view.frame:06}.npz")
        self._last = view
        self._count += 1

    def finish(self) -> None:
        """The last image also gets a picture."""
        if view := self._last:
            path = self._out / f"frame_{view.frame:06}.npz"
            save_result(view.result, path, f"frame {view.frame}, {self._method}")
        print(f"{self._out}: {self._count} images, {self._method} on {device(self._method)}")
