"""Tree-regeneration Metropolis-Hastings over the hypotheses of any grammar."""
