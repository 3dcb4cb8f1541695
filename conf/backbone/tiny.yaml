# A small CNN with random filters, for tests: it needs no download.
name: tiny
