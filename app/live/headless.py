"""The live pipeline's images as files."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from mmsar.app.commands.shared import follow, on_interrupt, with_bar
from mmsar.app.live.imagers import Imager, where
from mmsar.app.live.pipeline import Pipeline, Source
from mmsar.app.live.replay import Replay
from mmsar.app.live.view import Choice, View
from mmsar.app.output.results import save_arrays, save_result
from mmsar.app.output.video import USUAL_PICTURES, Video
from mmsar.configs.errors import MmsarError
from mmsar.configs.rig import Rig


def image_live(source: Source, choice: Choice, out: Path, frames: int | None) -> None:
    """Run the pipeline without a window, and keep every image that it makes."""
    folder = _Folder(out, choice.applied(source.rig))
    pipeline = Pipeline(source, choice, folder.add)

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


def image_replay(replay: Replay, choice: Choice, options: argparse.Namespace) -> None:
    """Only a plain --out keeps the recording's pace."""
    if not (options.every or options.video or options.at is not None):
        image_live(replay, choice, options.out, replay.frames)
        return
    imager, last = Imager(replay.folder, choice), replay.frames - 1
    views: Iterable[View | None]
    if options.at is None:
        every = options.every or -(-replay.frames // USUAL_PICTURES)
        frames = range(last % every, replay.frames, every)
        image = imager.view if options.out else imager.news  # a video holds still on a ramp
        views = (image(frame, frame == last) for frame in with_bar(frames))
    elif 0 <= options.at <= last:
        frames = range(1)
        views = map(imager.still, [options.at])
    else:
        raise MmsarError(f"{replay.folder} has no frame {options.at}. Choose 0 to {last}.")
    times_s = replay.times_s / (options.speed or 1)
    video = Video(options.video, len(frames), times_s) if options.video else None
    folder, count = _Folder(options.out, imager.rig) if options.out else None, 0
    for view in filter(None, views):
        count += 1
        if folder:
            folder.add(view)
        if video:
            video.add(view, _title(view, imager.rig))
    if not count:
        raise MmsarError(f"These frames of {replay.folder} all lost samples. Choose others.")
    if folder:
        folder.finish()
    if video:
        video.finish()
        print(f"{options.video}: {count} pictures, {where(imager.rig)}")


def _title(view: View, rig: Rig) -> str:
    return f"frame {view.frame}, {'rma' if view.preview else rig.method()}"


class _Folder:
    def __init__(self, out: Path, rig: Rig) -> None:
        out.mkdir(parents=True, exist_ok=True)
        self._out, self._rig, self._count = out, rig, 0
        self._last: View | None = None

    def add(self, view: View) -> None:
        save_arrays(view.result, self._path(view))
        self._last = view
        self._count += 1

    def finish(self) -> None:
        """The last image also gets a picture."""
        if view := self._last:
            save_result(view.result, self._path(view), _title(view, self._rig))
        print(f"{self._out}: {self._count} images, {where(self._rig)}")

    def _path(self, view: View) -> Path:
        return self._out / f"frame_{view.frame:06}.npz"
