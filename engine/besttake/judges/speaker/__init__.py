"""Speaker judges: models that embed a clip, so that a cosine measures speaker similarity."""
