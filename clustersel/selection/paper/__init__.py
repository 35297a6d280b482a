"""The test of Liu and Robinson-Rechavi (2020), as `--method paper` runs it."""
