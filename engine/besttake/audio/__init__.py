"""Mono audio: decoding, encoding, levels, editing, spectra and pitch."""
