"""Everything that a run has made or learnt, kept so that a kill at any moment loses next to nothing."""
