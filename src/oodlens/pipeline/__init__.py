"""One short function per verb, and the run folder."""
