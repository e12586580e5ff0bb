"""OPNet and the learned baselines of "Learning Object Permanence from Video"."""
