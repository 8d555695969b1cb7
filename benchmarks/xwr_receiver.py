"""The peer of benchmarks/capture.py: xwr takes frames from loopback and appends them to a file.

Arguments: the file, and a frame's size in bytes. It needs xwr, and not mmsar.
"""

import os
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from xwr.capture import DCA1000EVM

BUFFER_BYTES, SO_RCVBUFFORCE = 2**27, 33  # as mmsar asks for


def sync(file):
    """As mmsar's writer does, so that both pay the same for the disk."""
    with suppress(ValueError):  # it is closed
        while True:
            time.sleep(2)
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, max(1, file.tell() - 2**27), os.POSIX_FADV_DONTNEED)


card = DCA1000EVM("127.0.0.1", "127.0.0.1", data_port=0, config_port=0, socket_buffer=BUFFER_BYTES)
with suppress(PermissionError):
    card.data_socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, BUFFER_BYTES)
print("listening on {}:{}".format(*card.data_socket.getsockname()), flush=True)
whole = 0
with Path(sys.argv[1]).open("wb", buffering=0) as file, ThreadPoolExecutor(1) as writer:
    threading.Thread(target=sync, args=(file,), daemon=True).start()
    for frame in card.stream([int(sys.argv[2]) // 2]):
        writer.submit(file.write, frame.data)  # on a thread of its own, as mmsar writes
        whole += frame.complete
print(whole)
