"""The DCA1000 capture card: control and samples over UDP."""
