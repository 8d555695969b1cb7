"""What is going on, in a few words."""

from mmsar.app.gui.state.bench import Bench


def activity(bench: Bench) -> str:
    scanner, folder = bench.scanner, bench.viewer.folder
    if command := bench.runner.activity or bench.jogger.activity:
        return command
    if scanner.running:
        return scanner.health.activity + (", recording" if scanner.keeping else "")
    if bench.player.playing:
        return "Replaying"
    if not folder:
        return "Ready: Connect checks the devices, and Scan begins" if scanner.ready else ""
    if bench.imaging.busy:
        return "Imaging…"
    if bench.viewer.problem:
        return "No image"
    if scanner.is_scratch(folder):
        return "Not kept: press Record to keep this scan"
    return f"Saved in {folder}"
