"""Speaker models and recognisers. What one says about a take is a verdict."""
