"""Find hypotheses by Metropolis-Hastings over the trees of a grammar."""
