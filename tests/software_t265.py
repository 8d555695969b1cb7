"""Runs mmsar's T265 reader on the real library's software device: software_t265.py CHILD.py"""

import runpy
import sys
import threading
import time

import pyrealsense2 as rs

child = runpy.run_path(sys.argv[1])
device = rs.software_device()
device.register_info(rs.camera_info.serial_number, "1")
sensor = device.add_sensor("Tracking Module")
stream = rs.pose_stream()
stream.type, stream.fmt, stream.fps, stream.index, stream.uid = (
    rs.stream.pose,
    rs.format.six_dof,
    200,
    0,
    1,
)
profile = sensor.add_pose_stream(stream, True).as_pose_stream_profile()
OPTIONS = [rs.option.enable_pose_jumping, rs.option.enable_relocalization, rs.option.enable_mapping]
for option in OPTIONS:
    limits = rs.option_range()
    limits.min, limits.max, limits.step, limits.default = 0, 1, 1, 1
    sensor.add_option(option, limits, True)
context = rs.context()
device.add_to(context)


def move():
    """x counts the poses, and y holds the options as they now stand."""
    while not sensor.get_active_streams():
        time.sleep(0.01)
    for number in range(10**6):
        time.sleep(0.005)
        pose, place, turn = rs.pose(), rs.vector(), rs.quaternion()
        place.x, place.y, place.z = (
            number,
            sum(sensor.get_option(o) * 2**n for n, o in enumerate(OPTIONS)),
            -1,
        )
        turn.x, turn.y, turn.z, turn.w = 0, 0.6, 0, 0.8
        pose.translation, pose.rotation, pose.tracker_confidence = place, turn, 3
        frame = rs.software_pose_frame()
        frame.data, frame.profile, frame.frame_number = pose, profile, number
        frame.timestamp, frame.domain = time.time() * 1e3, rs.timestamp_domain.global_time
        sensor.on_pose_frame(frame)


threading.Thread(target=move, daemon=True).start()
child["run"](rs, context, mapping=True)
