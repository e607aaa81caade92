"""Code that Numba compiles, and the arrays that it works on.

In these modules, a *slope* is a partial derivative, usually of the log likelihood. To *pull back* slopes is
to apply the chain rule from a kernel's outputs to its inputs, as in reverse-mode differentiation.
"""
