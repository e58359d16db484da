"""The papers' experiments: each a TOML file beside this module. Needs the `train` extra."""

from facefast.experiments.run import as_markdown, run_experiment

__all__ = ["as_markdown", "run_experiment"]
