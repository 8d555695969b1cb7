# 1 MiB frames at 58,790 packets a second, about the most that a DCA1000 sends.
chirp:
  start_ghz: 77
  slope_mhz_us: 100
  idle_us: 7
  adc_start_us: 6
  ramp_end_us: 27
  samples: 256
  sample_rate_ksps: 12500
  loops: 128
  frame_period_ms: 12.25
mover:
  length_mm: 600
  speed_mm_s: 300
imaging:
  max_range_m: 6
