"""A trained model in use: its file, smoothing, the stream, the export and calibration."""
