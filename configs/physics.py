"""Physical constants."""

LIGHT_M_S = 299_792_458.0
