"""Training of aggregate channel feature detectors (Yang et al., sections 3.4 and 4)."""
