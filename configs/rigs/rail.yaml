# An IWR1443BOOST and a DCA1000 on a GRBL rail. Copy this file and set the ports and the travel.
radar:
  model: iwr1443
  port: /dev/ttyACM0 # the XDS110 "Application/User UART"; on Windows, such as COM4
  card:
    address: 192.168.33.180
    host: 192.168.33.30

# Or the name of a TI profile, as in `chirp: profile.cfg`.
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
  frame_period_ms: 50

antennas:
  board: iwr1443boost
  reversed: false # true if RX1 to RX4 run against the rail's positive direction

mover:
  model: grbl
  port: /dev/ttyUSB0
  axis: x
  home: true
  start_mm: 10
  length_mm: 600
  speed_mm_s: 300
  passes: 1

calibration:
  range_bias_mm: 70 # typical of this board, whose own delay makes targets look too far

imaging:
  aperture_mm: 240
  max_range_m: 6
