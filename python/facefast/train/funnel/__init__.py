"""Trains the default pipeline: a proposer, and then each net on its guesses."""
