"""Which takes to make, and which to keep. Nothing here touches a disk, a clock or a model."""
