"""What the commands do. One that speaks gives `run.pipeline.speak` a source of lines, a policy and a sink."""
