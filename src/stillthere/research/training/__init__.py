"""Training OPNet and the learned baselines."""
