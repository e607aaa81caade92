"""Every variant of the learner, of responding and of people, plainly. It shares no code with lotfit.

*People* are a dict from each rule's or parameter's name to an array, with an entry for each kind of learner
that a person might be. An *answer* is (stimulus, target, response). A negative example n is the entry -n.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space
from scipy.special import expit, logit, logsumexp, softmax
from scipy.stats import halfnorm, norm, qmc

NOISE = {"alpha": 0.9, "lapse": 0.1, "guess": 0.5}
POWERS = {"size_exponent": 1.0, "prior_exponent": 1.0, "slope": 1.0}


def likelihood(members, stimulus, alpha, s):
    total = 1.0
    sizes = members.sum(axis=1)
    domain = members.shape[1]
    for d in stimulus:
        if d > 0:
            total = total * (alpha * members[:, d - 1] / sizes**s + (1 - alpha) / domain**s)
        else:
            total = total * (alpha * ~members[:, -d - 1] + (1 - alpha) / 2)
    return total


class World:
    """A tree is the fitted rules that it uses, the product of its fixed rules, and its numbers."""

    def __init__(self, domain, nonterminals, trees):
        self.nonterminals = nonterminals
        self.trees = trees
        self.extensions = sorted({frozenset(numbers) for _, _, numbers in trees}, key=sorted)
        self.members = np.array([[x in each for x in range(1, domain + 1)] for each in self.extensions])

    def prior(self, people):
        mass = dict.fromkeys(self.extensions, 0.0)
        for rules, fixed, numbers in self.trees:
            mass[frozenset(numbers)] += fixed * np.prod([people[rule] for rule in rules], axis=0)
        return np.transpose(list(mass.values())) ** people["prior_exponent"][:, None]

    def posteriors(self, people, stimuli):
        """Return P(extension | stimulus) by stimulus, each with shape (kinds, extensions)."""
        alpha = people["alpha"][:, None]
        s = people["size_exponent"][:, None]
        prior = self.prior(people)
        joint = {stimulus: prior * likelihood(self.members, stimulus, alpha, s) for stimulus in stimuli}
        return {stimulus: each / each.sum(axis=1, keepdims=True) for stimulus, each in joint.items()}

    def q_and_p(self, people, stimuli):
        """Each has shape (stimuli, kinds, targets)."""
        posteriors = self.posteriors(people, stimuli)
        k = people["slope"][:, None]
        q, not_q = (
            np.array([posteriors[one] @ each for one in stimuli]) for each in (self.members, ~self.members)
        )
        return q, lapsed(people, q**k / (q**k + not_q**k))

    def held(self, people, answers):
        """Return P(extension, answers | stimulus) under `sample`, in the form of `posteriors`."""
        joint = self.posteriors(people, {stimulus for stimulus, _, _ in answers})
        for stimulus, target, yes in answers:
            p = lapsed(people, self.members[:, target - 1])
            joint[stimulus] = joint[stimulus] * (p if yes else 1 - p)
        return joint

    def log_likelihood(self, people, answers, decision):
        """Return the log probability that each kind of learner gives these answers."""
        if decision == "sample":
            return sum(np.log(each.sum(axis=1)) for each in self.held(people, answers).values())
        stimuli = list({stimulus for stimulus, _, _ in answers})
        total = 0.0
        grids = dict(zip(stimuli, self.q_and_p(people, stimuli)[1], strict=True))
        for stimulus, target, response in answers:
            p = grids[stimulus][:, target - 1]
            if decision == "ratings":
                total += -0.5 * (((response - p) / people["rating_sd"]) ** 2 + np.log(2 * np.pi))
                total -= np.log(people["rating_sd"])
            else:
                total += np.log(p if response else 1 - p)
        return total


def lapsed(people, q):
    lapse = people["lapse"][:, None]
    return (1 - lapse) * q + lapse * people["guess"][:, None]


def as_people(values, kinds):
    return {name: np.full(kinds, value, float) for name, value in (NOISE | POWERS | values).items()}


class Population(NamedTuple):
    """`estimates` are keyed by (name, class, term). A person's `covariates` are coded, by term."""

    world: World
    fixed: dict
    estimates: dict
    decision: str = "average"

    @property
    def varying(self):
        return [name for name, _, term in self.estimates if term == "sd"]

    def rules(self, name):
        return self.world.nonterminals.get(name, [name])

    def axes(self, name):
        """Return the directions in which z is free. A nonterminal's z is centred over its rules."""
        return (
            null_space(np.ones((1, len(self.rules(name))))).T
            if name in self.world.nonterminals
            else np.eye(1)
        )

    def link(self, name):
        return logit if name in NOISE and name not in self.world.nonterminals else np.log

    def linked_mean(self, name, covariates):
        link = self.link(name)
        return np.array(
            [
                link(self.estimates[each, None, None])
                + sum(value * self.estimates[each, None, term] for term, value in covariates.items())
                for each in self.rules(name)
            ]
        )

    def at(self, z, covariates):
        """Return the people with these z, of shape (kinds, dimensions)."""
        values = {name: value for (name, _, term), value in self.estimates.items() if term is None}
        for name in self.varying:
            own, z = np.hsplit(z, [len(self.axes(name))])
            linked = self.linked_mean(name, covariates) + self.estimates[name, None, "sd"] * own @ self.axes(
                name
            )
            if name in self.world.nonterminals:
                values |= zip(self.rules(name), softmax(linked, axis=1).T, strict=True)
            else:
                values[name] = (expit if name in NOISE else np.exp)(linked[:, 0])
        return as_people(self.fixed | values, len(z))

    def z_of(self, values, covariates):
        """Return the z of the person who has these values of what varies."""
        parts = []
        for name in self.varying:
            linked = self.link(name)([values[each] for each in self.rules(name)])
            gap = linked - self.linked_mean(name, covariates)
            parts.extend(self.axes(name) @ gap / self.estimates[name, None, "sd"])
        return np.array(parts)

    def of_class(self, number):
        own = {
            (name, None, term): value for (name, at, term), value in self.estimates.items() if at == number
        }
        return self._replace(estimates=own)

    def kinds(self, covariates):
        """Return everyone that a person might be, and the chance of each: a grid of z in each class."""
        if classes := sorted({number for _, number, _ in self.estimates if number}):
            people, chances = zip(
                *(self.of_class(number).kinds(covariates) for number in classes), strict=True
            )
            shares = [self.estimates["share", number, None] for number in classes]
            everyone = {name: np.concatenate([own[name] for own in people]) for name in people[0]}
            return everyone, np.outer(shares, chances[0]).ravel()
        dimensions = sum(len(self.axes(name)) for name in self.varying)
        if dimensions > 3:
            z = qmc.MultivariateNormalQMC(np.zeros(dimensions), seed=0).random(2**14)
            return self.at(z, covariates), np.full(len(z), 1 / len(z))
        z = np.array(list(product(np.arange(-6, 6.01, [1, 0.1, 0.3, 0.5][dimensions]), repeat=dimensions)))
        z = z[(z**2).sum(axis=1) < 36]
        return self.at(z, covariates), softmax(-0.5 * (z**2).sum(axis=1))

    def q_and_p(self, stimuli, covariates):
        people, chances = self.kinds(covariates)
        return [chances @ each for each in self.world.q_and_p(people, stimuli)]

    def log_probability(self, answers, covariates):
        """Return the log joint probability of one person's answers."""
        if not answers:
            return 0.0
        people, chances = self.kinds(covariates)
        return logsumexp(self.world.log_likelihood(people, answers, self.decision), b=chances)

    def log_prior(self, shape=2.0):
        """Return the log prior density of log ratios, log odds, logs and effects, up to a constant."""
        total = 0.0
        for (name, _, term), value in self.estimates.items():
            if term == "sd" or name == "rating_sd":
                total += halfnorm.logpdf(value, scale=2 if term else 0.5) + np.log(value)
            elif term or name in POWERS:
                total += norm.logpdf(value if term else np.log(value))
            elif name in NOISE:
                total += 2 * np.log(value * (1 - value))
            else:
                total += (2 if name == "share" else shape) * np.log(value)
        return total
