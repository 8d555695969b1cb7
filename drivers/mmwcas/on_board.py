"""Runs on the cascade's board, under its Python 2.7: python - JOB DIRECTORY [BYTES TOKEN]

free     print the free bytes
follow   print a TCP port, and send each new frame there to whoever gives the token
finish   print the index, and give back the preallocated space that no frame uses
"""

import os
import select
import shutil
import socket
import struct
import sys
import time

CHIPS = ("master", "slave1", "slave2", "slave3")
BLANK = b"\0" * 4096  # unwritten space reads as zeros, and live samples never do for so long


def say(data):
    while data:
        data = data[os.write(1, data) :]


def path(directory, chip, number, kind):
    return os.path.join(directory, "%s_%04d_%s.bin" % (chip, number, kind))


def read(name, offset, size):
    if not os.path.exists(name):
        return b""
    with open(name, "rb", 0) as file:
        file.seek(offset)
        return file.read(size)


def written(name, slot, size):
    tail = min(size, len(BLANK))
    return bool(read(name, (slot + 1) * size - tail, tail).strip(b"\0"))


def frame_of(name, slot, size):
    """Its end can reach the disk before its middle."""
    deadline = time.time() + 2
    while True:
        data = read(name, slot * size, size)
        whole = len(data) == size and BLANK[:size] not in data
        if whole or time.time() > deadline:
            return data.ljust(size, b"\0"), whole
        time.sleep(0.002)


def accept(token):
    server = socket.socket()
    server.bind((os.environ["SSH_CONNECTION"].split()[2], 0))
    server.listen(1)
    server.settimeout(10)
    say(("%d\n" % server.getsockname()[1]).encode())
    host = server.accept()[0]
    server.close()
    host.settimeout(10)
    if host.recv(len(token)) != token.encode():
        sys.exit("wrong token")
    host.settimeout(None)
    host.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return host


def follow(directory, size, token):
    """Ends once the host has closed its side and every frame is sent."""
    host, number, slot, ending = accept(token), 0, 0, False
    while True:
        names = [path(directory, chip, number, "data") for chip in CHIPS]
        moved_on = written(path(directory, CHIPS[0], number + 1, "data"), 0, size)
        if all(written(name, slot, size) for name in names):
            parts, whole = zip(*[frame_of(name, slot, size) for name in names])
            host.sendall(struct.pack("<I", all(whole)) + b"".join(parts))
            slot += 1
        elif moved_on:
            number, slot = number + 1, 0
        elif ending:
            return
        else:
            ending = bool(select.select([host], [], [], 0.002)[0])


def finish(directory, size):
    number = 0
    while os.path.exists(path(directory, CHIPS[0], number, "idx")):
        for chip in CHIPS:
            index = read(path(directory, chip, number, "idx"), 0, 2**26)
            if chip == CHIPS[0]:
                say(struct.pack("<I", len(index)) + index)
            name = path(directory, chip, number, "data")
            valid = struct.unpack("<Q", index[16:24])[0] if len(index) >= 24 else 0
            if valid and os.path.getsize(name) > valid and not read(name, valid, size).strip(b"\0"):
                with open(name, "r+b") as file:
                    file.truncate(valid)
        number += 1


def free_bytes(directory):
    if sys.version_info[0] > 2:  # the emulator, which may be on Windows
        return shutil.disk_usage(directory).free
    disk = os.statvfs(directory)
    return disk.f_bavail * disk.f_frsize


def main(job, directory, size="0", token=""):
    if job == "free":
        say(("%d\n" % free_bytes(directory)).encode())
    elif job == "follow":
        follow(directory, int(size), token)
    else:
        finish(directory, int(size))


if __name__ == "__main__":
    main(*sys.argv[1:])
