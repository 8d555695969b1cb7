"""`mmsar export`"""

import argparse

from mmsar.app.commands.shared import with_bar
from mmsar.app.files import drafted
from mmsar.app.session.reader import Session
from mmsar.configs.errors import MmsarError

_CHUNK_BYTES = 2**24


def run(options: argparse.Namespace) -> None:
    session, out = Session(options.session, options.calibration), options.out
    kind = out.suffix.lower()
    if kind not in (".bin", ".npz"):
        raise MmsarError(
            f"Cannot export to {out.name}. End it with .bin (raw words) or .npz (a scan file)."
        )
    if out.exists():
        raise MmsarError(f"{out} already exists, and is never overwritten. Choose a new name.")
    if kind == ".bin" and options.scan_pass:
        raise MmsarError("A .bin holds the whole recording. Leave out --pass, or export to .npz.")
    with drafted(out) as draft, draft.open("wb") as file:
        if kind == ".npz":
            from mmsar.app.session.scans import Scans  # SciPy would slow the plain copy's start

            Scans(session).whole(options.scan_pass, with_bar).save(file)
        else:
            chunk = max(1, _CHUNK_BYTES // session.rig.chirp.frame_bytes)
            for first in with_bar(range(0, session.frames, chunk), "chunk"):
                file.write(session.raw(first, chunk))
    print(out)
