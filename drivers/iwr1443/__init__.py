"""The IWR1443 radar, through its UART command line."""
