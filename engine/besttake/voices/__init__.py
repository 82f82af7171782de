"""Reference recordings, the slices that prompt an engine, and the crops that takes are compared with."""
