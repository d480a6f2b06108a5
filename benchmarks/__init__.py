"""Timings of the product on real CLIs and a simulated model. Run `scripts/bench`."""
