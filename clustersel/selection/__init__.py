"""The test for positive selection on binding sites of Liu and Robinson-Rechavi (2020)."""
