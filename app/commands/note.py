"""`mmsar note`"""

import argparse

from mmsar.app.session.notes import add_note, read_notes
from mmsar.app.session.reader import Session


def run(options: argparse.Namespace) -> None:
    folder = Session(options.session).folder
    if options.text is None:
        print(read_notes(folder), end="")
    else:
        add_note(folder, options.text)
