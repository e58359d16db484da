"""Trains the cascade of regression trees that fits 68 points."""
