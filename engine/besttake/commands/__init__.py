"""Each speaking command: a source of lines, a policy and a sink, given to `run.pipeline.speak`."""
