"""Configure, start and stop an IWR1443."""

import time

from mmsar.configs.chirp import Chirp
from mmsar.drivers.errors import RadarError
from mmsar.drivers.iwr1443 import protocol
from mmsar.drivers.serial_link import SerialLink

_FLASH = (
    "Flash xwr14xx_lvds_stream.bin (mmWave SDK 2.1, packages/ti/drivers/test/lvds_stream) with "
    "UniFlash and jumpers SOP0 and SOP2, then run with SOP0 alone."
)


class Iwr1443:
    def __init__(self, link: SerialLink, timeout_s: float = 3.0) -> None:
        self._link, self._timeout_s = link, timeout_s

    def greet(self) -> None:
        """Wait for the prompt, through power-up noise, and check which firmware gives it."""
        deadline_s, reply = time.perf_counter() + self._timeout_s, None
        while reply is None and time.perf_counter() < deadline_s:
            self._link.write(b"\n")
            reply = self._read_prompt(time.perf_counter() + 0.25)
        if reply is None:
            raise RadarError(
                f"The {self._link.name} gives no prompt. Choose the XDS110 Application/User UART, "
                "fit only jumper SOP0, and press NRST."
            )
        if reply.endswith(protocol.DEMO_PROMPT):
            raise RadarError(
                f"The {self._link.name} runs TI's stock demo, which cannot stream samples. {_FLASH}"
            )
        if not reply.endswith(protocol.STREAM_PROMPT):
            raise RadarError(
                f"The {self._link.name} runs unknown firmware ({reply[-30:]!r}). {_FLASH}"
            )

    def configure(self, chirp: Chirp) -> None:
        self.stop()
        for line in protocol.configuration(chirp):
            if problem := self._command(line):
                raise RadarError(
                    f"The radar refused `{line}` ({problem}). Check the chirp, then press NRST."
                )

    def start(self) -> None:
        if problem := self._command("sensorStart"):
            raise RadarError(
                f"The radar would not start ({problem}). It takes new transmitters or ADC settings "
                "only after a reset, so press NRST; if that fails, choose a gentler chirp."
            )

    def stop(self) -> None:
        self._command("sensorStop")  # an idle sensor answers with a harmless error

    def watch(self) -> None:
        """Raise if its port has vanished. Call this often while recording."""
        self._link.discard()

    def _command(self, line: str) -> str | None:
        self._link.write(f"{line}\n".encode())
        deadline_s = time.perf_counter() + self._timeout_s
        while (reply := self._read_prompt(deadline_s)) is not None:
            if line in reply:  # other prompts are left over from greeting
                return protocol.failure(reply.partition(line)[2])
        raise RadarError(
            f"The {self._link.name} did not answer `{line}`. Check its cable, and press NRST."
        )

    def _read_prompt(self, deadline_s: float) -> str | None:
        return self._link.read_until(protocol.PROMPT_END.encode(), deadline_s)
