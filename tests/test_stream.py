"""Whatever the network does to the card's packets, no byte may land in the wrong place."""

import random
import sys
import time
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmsar.drivers.dca1000.frames import FrameCutter
from mmsar.drivers.dca1000.protocol import data_packet
from mmsar.drivers.dca1000.receiver import Receiver
from mmsar.drivers.dca1000.sockets import bind_udp
from mmsar.drivers.dca1000.stream import Stream

SIZE = 1456


def packets_of(data, first=0):
    places = range(0, len(data), SIZE)
    return [
        data_packet(first + at // SIZE + 1, first * SIZE + at, data[at : at + SIZE])
        for at in places
    ]


def receive(datagrams, frame_bytes, join=False):
    """A number among the datagrams is a pause of so many seconds."""
    frames, time_s = [], 0.0
    stream = Stream(FrameCutter(frame_bytes, frames.append), join)
    for datagram in datagrams:
        if isinstance(datagram, bytes):
            stream.feed(datagram, time_s := time_s + 1e-4)
        else:
            stream.idle(time_s := time_s + datagram)
    stream.close(time_s)
    return frames


def joined(frames):
    return b"".join(frame.data for frame in frames)


@given(
    seed=st.integers(0, 2**32),
    frame_bytes=st.sampled_from([1024, 4096, 8192, 65536]),
    loss=st.sampled_from([0, 0.02, 0.3]),
    shuffle=st.sampled_from([0, 3, 40]),
)
def test_every_byte_is_in_place_or_counted(seed, frame_bytes, loss, shuffle):
    rng = random.Random(seed)
    data = rng.randbytes(2**19)
    packets, expected, sent = packets_of(data), bytearray(data), []
    lost = [n for n in range(len(packets) - 1) if rng.random() < loss]
    for n, packet in enumerate(packets):
        if n in lost:
            expected[n * SIZE : (n + 1) * SIZE] = bytes(SIZE)
            continue
        sent += [(n + rng.uniform(0, shuffle), packet) for _ in range(rng.choice([1] * 9 + [2]))]
        if rng.random() < 0.05:
            junk = [rng.randbytes(rng.randrange(1600)), bytes(1466), packet[:10], packet[:111]]
            sent.append((n, rng.choice(junk)))
    frames = receive([packet for _, packet in sorted(sent)], frame_bytes)
    assert joined(frames) == expected
    assert sum(frame.lost_bytes for frame in frames) == len(lost) * SIZE
    for frame in frames:
        assert all(not any(frame.data[at : at + length]) for at, length in frame.gaps)


DATA = random.Random(1).randbytes(8 * 8192)
OTHER = random.Random(2).randbytes(8 * 8192)


def test_a_lost_first_packet_is_a_gap():
    frames = receive(packets_of(DATA)[1:], 8192)
    assert joined(frames) == bytes(SIZE) + DATA[SIZE:]
    assert frames[0].gaps == [(0, SIZE)]


def test_the_late_tail_completes_its_frame_and_the_stream_may_go_on():
    first = packets_of(DATA)
    later = [
        data_packet(len(first) + 1 + at // SIZE, len(DATA) + at, OTHER[at : at + SIZE])
        for at in range(0, len(OTHER), SIZE)
    ]
    frames = receive([*first[:-1], 2.0, first[-1], 0.3, *later], 8192)
    assert joined(frames) == DATA + OTHER
    assert frames[7].run != frames[8].run


@pytest.mark.parametrize("pause_s", [0.0, 3.0])
@pytest.mark.parametrize("lost", [0, 1, 5])
@pytest.mark.parametrize("tail", [True, False])
def test_restarted_counters_start_a_new_frame(pause_s, lost, tail):
    first = packets_of(DATA) if tail else packets_of(DATA)[:-1]
    frames = receive([*first, pause_s, *packets_of(OTHER)[lost:]], 8192)
    assert joined(frames[:7]) == DATA[: 7 * 8192]
    assert joined(frames[8:]) == bytes(lost * SIZE) + OTHER[lost * SIZE :]
    assert [frame.number for frame in frames] == [*range(8)] * 2
    assert frames[7].lost_bytes == (0 if tail else len(DATA) % SIZE)


@pytest.mark.parametrize(("data", "pause_s"), [(DATA, 3.0), (DATA * 8, 0.0)], ids=["pause", "long"])
def test_a_restart_with_the_same_bytes_is_still_a_restart(data, pause_s):
    assert joined(receive([*packets_of(data), pause_s, *packets_of(data)], 8192)) == data * 2


def test_stale_copies_of_the_first_packets_are_no_restart():
    packets = packets_of(DATA * 16)
    assert joined(receive([*packets[:500], *packets[:5], *packets[500:]], 8192)) == DATA * 16


@pytest.mark.parametrize("ahead", [500, 2**20, 2**31])
def test_one_stray_packet_far_ahead_moves_nothing(ahead):
    packets, stray = packets_of(DATA), packets_of(bytes(SIZE), first=ahead)
    assert joined(receive([*packets[:9], *stray, 1.0, *packets[9:]], 8192)) == DATA


def test_a_packet_cut_short_loses_only_its_end():
    packets = packets_of(DATA)
    frames = receive([*packets[:3], packets[3][:110], *packets[4:]], 8192)
    assert joined(frames) == DATA[: 3 * SIZE + 100] + bytes(SIZE - 100) + DATA[4 * SIZE :]
    assert joined(receive([*packets[:3], packets[3][:110], *packets[3:]], 8192)) == DATA


def test_a_long_outage_keeps_later_frames_in_step():
    data = random.Random(3).randbytes(2**23)
    packets = packets_of(data)
    frames = receive([*packets[:10], *packets[3000:]], 8192)
    assert joined(frames)[3000 * SIZE :] == data[3000 * SIZE :]
    assert sum(frame.lost_bytes for frame in frames) == 2990 * SIZE


def test_joining_past_four_gigabytes_starts_at_the_current_frame():
    first = 2**32 // SIZE + 7
    frames = receive(packets_of(DATA, first), 8192, join=True)
    lead = first * SIZE % 8192
    assert frames[0].number == first * SIZE // 8192
    assert joined(frames)[: lead + len(DATA)] == bytes(lead) + DATA


@pytest.mark.parametrize("platform", sorted({sys.platform, "win32"}))
@pytest.mark.parametrize("seed", range(3))
def test_a_backlog_in_the_socket_is_placed_like_single_packets(monkeypatch, platform, seed):
    """Linux takes whole runs of packets at once; one flaw in a run must not slip through."""
    rng, frames = random.Random(seed), []
    data = rng.randbytes(2048 * SIZE)
    packets = packets_of(data)
    with bind_udp("127.0.0.1", 0) as udp, bind_udp("127.0.0.1", 0) as card:
        stream = Stream(FrameCutter(128 * SIZE, frames.append))
        stream.cutter.limit = 16
        receiver = Receiver(udp, stream, "127.0.0.1")
        monkeypatch.setattr(
            "mmsar.drivers.dca1000.receiver.sys", SimpleNamespace(platform=platform)
        )
        receiver.start()
        for first in range(0, len(packets), 32):
            burst, n = packets[first : first + 32], rng.randrange(30)
            match rng.randrange(8):
                case 0:
                    burst[n], burst[n + 1] = burst[n + 1], burst[n]
                case 1:
                    burst.append(burst[n])
                case 2:  # too long, then sound
                    burst[n:] = [burst[n][:10] + bytes(1500), *burst[n:]]
            for packet in burst:
                card.sendto(packet, udp.getsockname())
            while stream.counts.packets < first + 32 and receiver.is_alive():
                time.sleep(0.0002)
        receiver.join()
    assert joined(frames) == data
    assert (stream.counts.packets, receiver.error) == (len(packets), None)
