"""The MMWCAS cascade: four AWR2243 chips behind a TDA2 capture board."""
