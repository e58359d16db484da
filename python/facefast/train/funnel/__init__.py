"""Trains the default pipeline: a proposer, and then each net on what reaches it."""
