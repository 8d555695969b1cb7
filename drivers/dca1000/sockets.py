"""The host's two UDP sockets."""

import socket
import sys

from mmsar.drivers.errors import CardError

_WANTED_BUFFER = 2**27
_SO_RCVBUFFORCE = 33  # Linux; passes net.core.rmem_max, for those who may


def bind_udp(host: str, port: int) -> socket.socket:
    """Bound to this address alone, and not connected: the card sends from another port."""
    udp = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    try:
        udp.bind((host, port))
    except (OSError, OverflowError) as error:
        udp.close()
        raise CardError(
            f"Cannot listen on {host}:{port} ({error}). Give that address to the network port "
            "that the card is on, and close mmWave Studio or any other recorder."
        ) from error
    return udp


def enlarge_buffer(udp: socket.socket) -> int:
    """Ask for a large receive buffer, and return the bytes granted."""
    options = [_SO_RCVBUFFORCE] if sys.platform == "linux" else []
    for option in (*options, socket.SO_RCVBUF):
        try:
            udp.setsockopt(socket.SOL_SOCKET, option, _WANTED_BUFFER)
            break
        except OSError:
            continue
    return udp.getsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF)
