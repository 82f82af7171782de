"""Find out, before a night is spent on it, whether a job will run on this machine."""
