"""Trains a cascade deformable part model by latent SVM (Orozco et al., 2015)."""
