"""Signal processing: spectra, filter banks, resampling and loudness."""
