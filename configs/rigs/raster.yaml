# An IWR1443BOOST and a DCA1000 on a two-axis GRBL gantry. Copy this file and set the ports, the
# area and the depth.
radar:
  model: iwr1443
  port: /dev/ttyACM0 # the XDS110 "Application/User UART"; on Windows, such as COM4
  card:
    address: 192.168.33.180
    host: 192.168.33.30

chirp:
  start_ghz: 77
  slope_mhz_us: 63.73
  idle_us: 7
  adc_start_us: 6
  ramp_end_us: 57
  samples: 256
  sample_rate_ksps: 5120
  low_power: true
  transmitters: [1, 3]
  loops: 1
  frame_period_ms: 10

antennas:
  board: iwr1443boost
  across: true # the array lies along the row axis, so one row takes eight lines at once

mover:
  model: grbl
  port: /dev/ttyUSB0
  axis: x
  home: true
  start_mm: 10
  length_mm: 130
  speed_mm_s: 95 # a frame every quarter wavelength
  row_axis: y
  row_start_mm: 10
  row_step_mm: 7.59 # the array's eight quarter wavelengths
  rows: 15
  serpentine: true # measure its row offset with `mmsar calibrate rows`

calibration:
  range_bias_mm: 70 # typical of this board, whose own delay makes targets look too far

imaging:
  depth_m: 0.22
