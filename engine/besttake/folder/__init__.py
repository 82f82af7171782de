"""What an output folder holds already, and what a job may do to it."""
