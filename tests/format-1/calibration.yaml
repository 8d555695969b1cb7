measurements:
- kind: background
  source: empty
  date: 2027-01-02T09:12:26+00:00
  frames: 16
  strongest_at_m: 0.075
  suppression_db: 36.1
- kind: reflector
  source: reflector
  date: 2027-01-02T09:12:28+00:00
  range_bias_mm: 74.01
  snr_db: 40.8
  coherence_before: 0.7163
  coherence_after: 0.9998
  channels_with_a_stronger_peak_elsewhere: none
  bad_channels: none
range_bias_mm: 74.01
channel_gain_db: [-1.81, -3.34, -3.37, 1.38, 1.93, 0.25, 0.95, -0.26]
channel_phase_deg: [-0.0, -35.5, 22.7, -18.3, 31.5, -71.6, 81.1, -20.0]
channel_delay_mm: [0.77, -4.04, 1.82, -6.32, 4.04, -0.77, 5.09, -3.05]
reference_ghz: 78.38611197471619
channels: ["t1r1", "t1r2", "t1r3", "t1r4", "t3r1", "t3r2", "t3r3", "t3r4"]
background: "calibration.background.npz"
format: 1
