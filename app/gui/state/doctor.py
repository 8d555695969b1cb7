"""`mmsar doctor` on the open rig, shown in the log and on the lamps."""

import json

from mmsar.app.capture.job import DeviceState
from mmsar.app.gui.state.messages import Messages
from mmsar.app.gui.state.runner import Outcome, Runner
from mmsar.app.gui.state.scanner import Scanner


def check_rig(scanner: Scanner, runner: Runner, messages: Messages) -> None:
    def checked(outcome: Outcome) -> None:
        try:
            rows = json.loads(outcome.output)
        except ValueError:  # it was stopped, or refused the rig
            rows = []
        devices: dict[str, DeviceState] = {}
        for row in rows:
            verdict = "ok" if row["ok"] else "FAILED"
            runner.said.emit(f"{verdict:7}{row['check']}: {row['finding']} {row['remedy'] or ''}\n")
            if row["device"] and devices.get(row["device"]) != "failed":
                devices[row["device"]] = "ok" if row["ok"] else "failed"
        scanner.set_devices(devices)
        if outcome.ok:
            messages.succeed(f"All {len(rows)} checks passed. The rig is ready to scan.")
        else:
            messages.fail(outcome.error)

    messages.clear()
    scanner.set_devices(dict.fromkeys(scanner.device_names, "connecting"))
    options = ["--json", f"--out={scanner.recordings.folder}"]
    runner.run("Checking the rig", ["doctor", *scanner.arguments, *options], checked, echo=False)
