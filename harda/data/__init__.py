"""From files to windows: recordings, windowing, splits and the HDF5 store. Nothing here imports torch."""
