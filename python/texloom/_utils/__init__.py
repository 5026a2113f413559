"""Array types, limits, progress and the safe writing of outputs."""
