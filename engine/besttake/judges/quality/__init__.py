"""Judges that predict how listeners would rate a take's sound."""
