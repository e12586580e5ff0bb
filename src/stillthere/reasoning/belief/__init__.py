"""The default reasoner: a probability over the explanations of where a target is."""
