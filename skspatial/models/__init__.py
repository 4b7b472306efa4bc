"""The two posteriors: Gaussian with the field integrated out, and latent-field."""
