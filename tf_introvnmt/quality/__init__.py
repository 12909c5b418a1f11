"""`quality`, the chance that a translation is sound: its features, calibration and uses."""
