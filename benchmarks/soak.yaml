# Five frames a second, on a rail that goes to and fro.
chirp:
  start_ghz: 77
  slope_mhz_us: 63.73
  idle_us: 7
  adc_start_us: 6
  ramp_end_us: 57
  samples: 256
  sample_rate_ksps: 5120
  loops: 2
  frame_period_ms: 200
mover:
  length_mm: 600
  speed_mm_s: 75
imaging:
  max_range_m: 6
