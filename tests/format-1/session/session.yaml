format: 1
created: '2027-01-02T09:12:32+00:00'
source: emulated
rig:
  radar:
    model: iwr1443
    port: socket://127.0.0.1:45987
    card: {address: 127.0.0.1, host: 127.0.0.1, command_port: 51186, data_port: 51803,
      reply_port: 43039}
  chirp:
    start_ghz: 77.0
    slope_mhz_us: 63.73
    idle_us: 7.0
    adc_start_us: 6.0
    ramp_end_us: 40.0
    samples: 64
    sample_rate_ksps: 2000
    frame_period_ms: 50.0
    transmitters: [1, 3]
    receivers: [1, 2, 3, 4]
    loops: 1
    rx_gain_db: 30
    tx_start_us: 1.0
    tx_backoff_code: 0
    tx_phase_code: 0
    high_pass_codes: [0, 0]
    low_power: false
    sampling: complex
    adc_bits: 16
    q_first: false
    paired: false
    lanes: 4
    hardware_trigger: false
  antennas: {board: iwr1443boost, across: false, reversed: false}
  mover: {model: grbl, port: 'socket://127.0.0.1:43521', axis: x, home: true, start_mm: 10.0,
    length_mm: 200.0, speed_mm_s: 200.0, passes: 1, mode: sweep, settle_ms: 100.0}
  calibration:
    range_bias_mm: 74.01
    channel_gain_db: [-1.81, -3.34, -3.37, 1.38, 1.93, 0.25, 0.95, -0.26]
    channel_phase_deg: [-0.0, -35.5, 22.7, -18.3, 31.5, -71.6, 81.1, -20.0]
    channel_delay_mm: [0.77, -4.04, 1.82, -6.32, 4.04, -0.77, 5.09, -3.05]
    reference_ghz: 78.38611197471619
    channels: [t1r1, t1r2, t1r3, t1r4, t3r1, t3r2, t3r3, t3r4]
    bad_channels: []
    background: background.npz
    row_offset_mm: 0.0
  imaging: {find_depth: false, aperture_mm: 240.0}
frame_bytes: 2048
