"""Image sets, one file per source. Nothing here imports torch, so bad input is reported early."""
