"""The model written out plainly from its definition. It shares no code with lotfit."""

import numpy as np

NUMBERS = range(1, 101)

# The paper's Figure 1, from a separate implementation: posterior mean and sd, by target, yes and no.
TOY = {
    (15, 3, 3): (0.396, 0.183),
    (15, 1, 9): (0.683, 0.159),
    (15, 9, 1): (0.128, 0.087),
    (64, 3, 3): (0.455, 0.205),
    (64, 1, 9): (0.167, 0.117),
    (64, 9, 1): (0.689, 0.164),
}


def is_prime(n):
    return n > 1 and all(n % divisor for divisor in range(2, n))


MATH = {
    **{f"powers_of_{n}": {n**k for k in range(1, 8) if n**k <= 100} for n in range(2, 11)},
    **{f"multiples_of_{n}": set(range(n, 101, n)) for n in range(3, 13)},
    **{f"ends_with_{n}": {x for x in NUMBERS if str(x).endswith(str(n))} for n in range(10)},
    **{f"contains_{n}": {x for x in NUMBERS if str(n) in str(x)} for n in range(10)},
    "primes": set(filter(is_prime, NUMBERS)),
    "even": set(range(2, 101, 2)),
    "odd": set(range(1, 101, 2)),
    "squares": {n * n for n in range(1, 11)},
    "cubes": {1, 8, 27, 64},
}
INTERVALS = [set(range(m, n + 1)) for m in NUMBERS for n in range(m, 101)]
MEMBERS = np.array([[x in concept for x in NUMBERS] for concept in [*MATH.values(), *INTERVALS]])


def independent_prior(math, rules=None):
    """The prior over the rows of MEMBERS. Without `rules`, that of the mixture grammar."""
    shares = [1 / len(MATH) if rules is None else rules[name] for name in MATH]
    return np.array([math * share for share in shares] + [(1 - math) / len(INTERVALS)] * len(INTERVALS))


def likelihood(members, examples, alpha):
    each = [
        alpha * members[:, d - 1] / members.sum(axis=1) + (1 - alpha) / members.shape[1] for d in examples
    ]
    return np.prod(each, axis=0)


def generalisation(members, prior, examples, alpha=0.9):
    joint = prior * likelihood(members, examples, alpha)
    return joint @ members / joint.sum()


def p_yes(members, prior, example_sets, alpha=0.9, lapse=0.1, guess=0.5):
    q = np.array([generalisation(members, prior, examples, alpha) for examples in example_sets])
    return (1 - lapse) * q + lapse * guess


def log_probability(p, yes, total):
    return (yes * np.log(p) + (total - yes) * np.log(1 - p)).sum()


def mixture_quadrature(example_sets, yes, total, points=2000):
    """Return the grid of θ of `math`, and its posterior there."""
    grid = (np.arange(points) + 0.5) / points
    likelihoods = np.array([likelihood(MEMBERS, examples, 0.9) for examples in example_sets])
    math, interval = (likelihoods * independent_prior(share) for share in (1, 0))
    parts = [(joint @ MEMBERS, joint.sum(axis=1, keepdims=True)) for joint in (math, interval)]
    log_density = np.log(grid * (1 - grid))
    for at, theta in enumerate(grid):
        inside, everything = (theta * a + (1 - theta) * b for a, b in zip(*parts, strict=True))
        log_density[at] += log_probability(0.9 * inside / everything + 0.05, yes, total)
    density = np.exp(log_density - log_density.max())
    return grid, density / density.sum()


def moments(grid, posterior):
    mean = posterior @ grid
    return mean, np.sqrt(posterior @ (grid - mean) ** 2)


_ARITHMETIC = {
    "times": lambda a, b: a * b,
    "plus": lambda a, b: a + b,
    "power": lambda a, b: a**b,
    "ends_with": lambda a, b: a if a % 10 == b else None,
    "contains_digit": lambda a, b: a if b < 10 and str(b) in str(a) else None,
}


def _apply(operation, *functions):
    def function(x):
        arguments = [each(x) for each in functions]
        value = None if None in arguments else operation(*arguments)
        return None if value is None or value > 100 else value

    return function


def compositional_value(names):
    """Evaluate an iterator of the compositional grammar's rule names, in prefix order."""
    name = next(names)
    if name in ("math", "interval", "constant"):
        return compositional_value(names)
    if name in ("union", "intersection", "difference"):
        return getattr(compositional_value(names), name)(compositional_value(names))
    if name in ("map_interval", "map_domain"):
        function = compositional_value(names)
        source = compositional_value(names) if name == "map_interval" else NUMBERS
        return {function(x) for x in source} & set(NUMBERS)
    if name == "range":
        return set(range(compositional_value(names), compositional_value(names) + 1))
    if name in _ARITHMETIC:
        return _apply(_ARITHMETIC[name], compositional_value(names), compositional_value(names))
    if name == "prime":
        return _apply(lambda a: a if is_prime(a) else None, compositional_value(names))
    if name == "x":
        return lambda x: x
    kind, number = name.split("_")
    return int(number) if kind == "bound" else lambda _: int(number)
