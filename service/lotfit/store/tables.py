"""The private tables. Users see views of them.

A *request* is what somebody asked for by name, and what users know as a job. A *computation* is the work
behind it, shared by all requests with the same content. It runs in stages, each of one or more *tasks*.

A column `examples` holds a negative example n as -n, after the positive ones. The views show the two apart.
For objects it holds one number, that of a scene.
"""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    CheckConstraint,
    Column,
    DateTime,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Identity,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
    text,
)
from sqlalchemy.dialects.postgresql import ARRAY, BIT, JSONB

SCHEMA = "lotfit_private"

metadata = MetaData(schema=SCHEMA, naming_convention={"ix": "%(table_name)s_by_%(column_0_name)s"})
Moment = DateTime(timezone=True)


def _needed(kind: Any, *names: str, default: str | None = None) -> list[Column]:
    return [Column(name, kind, nullable=False, server_default=default and text(default)) for name in names]


def _optional(kind: Any, *names: str) -> list[Column]:
    return [Column(name, kind) for name in names]


def _identity() -> Column:
    return Column("id", Integer, Identity(), primary_key=True)


def _part_of(parent: str, *keys: str) -> list[Column]:
    owner: Column = Column(f"{parent}_id", ForeignKey(f"{parent}.id", ondelete="CASCADE"), primary_key=True)
    return [owner, *(Column(key, Integer, primary_key=True) for key in keys)]


def _named() -> list[Column]:
    name = Column("name", Text, nullable=False, unique=True)
    return [
        name,
        *_needed(Text, "owner", default="session_user"),
        *_needed(Moment, "created_at", default="now()"),
    ]


def _check(name: str, condition: str) -> CheckConstraint:
    return CheckConstraint(condition, name=name)


dataset = Table(
    "dataset",
    metadata,
    _identity(),
    *_named(),
    *_needed(Text, "digest"),
    *_needed(Integer, "domain", "participants"),
    *_needed(BigInteger, "responses"),
    *_needed(JSONB, "attributes", "provenance"),
    # Only a dataset of objects has these. Its domain is then the most objects that a scene may have.
    *_optional(JSONB, "features"),
    _check("dataset_not_empty", "responses > 0 AND domain >= 2"),
)

example_set = Table(
    "example_set", metadata, *_part_of("dataset", "position"), *_needed(ARRAY(Integer), "examples")
)

# The objects of a dataset. `scene` and `target` say which cell each is, and `place` is the user's position.
shown_object = Table(
    "shown_object",
    metadata,
    *_part_of("dataset", "scene", "target"),
    *_needed(Text, "sequence"),
    *_needed(Integer, "trial", "place", "kind"),
    *_optional(Boolean, "label"),
    *_needed(JSONB, "features"),
)
participant = Table(
    "participant",
    metadata,
    *_part_of("dataset", "position"),
    *_needed(Text, "name"),
    *_needed(Integer, "responses"),
    *_optional(Double, "typicality"),
    *_needed(JSONB, "attributes"),
)

# This table has no foreign keys, which are checked row by row and would triple the time of an import. A
# trigger checks each load as a whole instead.
response = Table(
    "response",
    metadata,
    *_needed(Integer, "dataset_id", "position", "example_set", "target", "total"),
    *_optional(Integer, "yes", "participant"),
    *_optional(BigInteger, "trial"),
    *_optional(Double, "rt_ms", "rating"),
    *_optional(JSONB, "attributes"),
    _check(
        "response_counts", "yes BETWEEN 0 AND total AND total >= 1 AND (participant IS NULL OR total = 1)"
    ),
    _check("response_yes_or_rating", "(yes IS NULL) <> (rating IS NULL)"),
    # Ratings are rescaled to 0..1, but simulated ones may lie outside.
    _check("response_rating", "rating IS NULL OR total = 1 AND abs(rating) < 'Infinity'"),
    Index("response_by_dataset", "dataset_id"),
)

# The inputs of computations: grammar texts, and responses after exclusions.
content = Table(
    "content",
    metadata,
    Column("digest", Text, primary_key=True),
    *_needed(LargeBinary, "bytes"),
    _check("content_matches_digest", "digest = encode(sha256(bytes), 'hex')"),
)

computation = Table(
    "computation",
    metadata,
    _identity(),
    Column("key", Text, nullable=False, unique=True),
    *_needed(Text, "kind"),
    *_needed(Integer, "algorithm_version"),
    *_needed(JSONB, "spec"),
    Column("grammar_digest", ForeignKey("content.digest")),
    Column("data_digest", ForeignKey("content.digest")),
    *_needed(Double, "cost"),
    *_needed(Text, "state", default="'open'"),
    *_needed(Text, "stage", default="'start'"),
    *_needed(Integer, "stage_number", default="0"),
    *_needed(Double, "progress_from", "progress_to", "busy_seconds", default="0"),
    *_needed(JSONB, "notes", default="'{}'"),
    *_optional(Text, "next_stage", "error"),
    *_optional(Integer, "space_id"),
    *_optional(LargeBinary, "arrays"),
    *_optional(Moment, "started_at", "finished_at"),
    _check("computation_state", "state IN ('open', 'done', 'failed')"),
    _check("computation_error", "(state = 'failed') = (error IS NOT NULL)"),
    _check("computation_finished", "(state = 'done') = (finished_at IS NOT NULL)"),
    Index("computation_unfinished", "id", postgresql_where=text("state <> 'done'")),
)

# For each computation, a row for itself and for every computation that it depends on, directly or not.
computation_need = Table(
    "computation_need",
    metadata,
    *_part_of("computation"),
    Column("needed_id", ForeignKey("computation.id"), primary_key=True, index=True),
)

task = Table(
    "task",
    metadata,
    *_part_of("computation", "stage_number", "position"),
    *_needed(Text, "state", default="'queued'"),
    *_needed(Integer, "attempts", default="0"),
    *_needed(Double, "progress", default="0"),
    *_optional(BigInteger, "claim"),
    *_optional(Double, "lease_seconds"),
    *_optional(Moment, "heartbeat_at", "disk_full_at"),
    *_optional(Text, "worker", "error"),
    *_optional(LargeBinary, "checkpoint", "result"),
    _check("task_state", "state IN ('queued', 'running', 'done')"),
    _check("task_claim", "(state = 'running') = (claim IS NOT NULL AND lease_seconds IS NOT NULL)"),
)

worker = Table(
    "worker",
    metadata,
    Column("name", Text, primary_key=True),
    *_needed(Text, "host", "lotfit_version"),
    *_needed(Integer, "pid", "processes", "algorithm_version"),
    *_needed(Boolean, "reaches_broker"),
    *_needed(Moment, "heartbeat_at"),
)

# Each owner's recent use of the workers, as it stood at `counted_at`.
usage = Table(
    "usage",
    metadata,
    Column("owner", Text, primary_key=True),
    *_needed(Double, "seconds"),
    *_needed(Moment, "counted_at"),
)

request = Table(
    "request",
    metadata,
    _identity(),
    *_named(),
    *_needed(Text, "kind", "lotfit_version"),
    Column("computation_id", ForeignKey("computation.id"), nullable=False, index=True),
    Column("dataset_id", ForeignKey("dataset.id"), index=True),
    Column("parent_id", ForeignKey("request.id"), index=True),
    *_optional(Text, "grammar"),
    *_needed(JSONB, "settings"),
    *_needed(Boolean, "cancelled", default="false"),
)

exclusion = Table(
    "exclusion",
    metadata,
    *_part_of("request", "position"),
    *_needed(Text, "criterion"),
    *_optional(Text, "participant"),
    *_needed(BigInteger, "responses"),
    *_needed(Boolean, "whole"),
    *_optional(Double, "value"),
)

compared_fit = Table(
    "compared_fit",
    metadata,
    *_part_of("request", "position"),
    Column("fit_id", ForeignKey("request.id"), nullable=False, index=True),
)

space = Table(
    "space",
    metadata,
    _identity(),
    Column("computation_id", ForeignKey("computation.id", ondelete="CASCADE"), nullable=False, unique=True),
    *_needed(Integer, "domain", "hypotheses", "extensions"),
    *_needed(Boolean, "searched"),
    *_needed(LargeBinary, "arrays"),
    *_needed(Boolean, "summed", default="false"),
    UniqueConstraint("id", "domain"),
)

space_rule = Table(
    "space_rule",
    metadata,
    *_part_of("space", "position"),
    *_needed(Text, "nonterminal", "rule"),
    *_needed(Boolean, "fitted"),
    *_needed(Double, "initial"),
)

# The space's domain is repeated here so that a constraint can check the extension's length. A cast to bit(n)
# would silently pad or truncate it.
hypothesis = Table(
    "hypothesis",
    metadata,
    Column("space_id", Integer, primary_key=True),
    Column("position", Integer, primary_key=True),
    *_needed(Integer, "domain"),
    *_needed(Double, "log_prior"),
    *_needed(BIT(varying=True), "extension"),
    *_needed(ARRAY(Integer), "tree"),
    *_needed(Text, "expression"),
    ForeignKeyConstraint(["space_id", "domain"], ["space.id", "space.domain"], ondelete="CASCADE"),
    _check("hypothesis_extension", "length(extension) = domain"),
)
# What each bit of a space of objects stands for. It has `others` if the grammar looks at scenes.
space_thing = Table(
    "space_thing",
    metadata,
    *_part_of("space", "position"),
    *_needed(JSONB, "features"),
    *_optional(JSONB, "others"),
)

# Each example set's coverage: under the initial weights for a search, and under the MAP for a fit.
coverage = Table(
    "coverage",
    metadata,
    *_part_of("computation", "position"),
    *_needed(ARRAY(Integer), "examples"),
    *_needed(Double, "coverage"),
    *_optional(Double, "q_difference", "q_noise"),
    _check("coverage_difference_and_noise", "(q_difference IS NULL) = (q_noise IS NULL)"),
)

# For a fit in a summed space, each hypothesis's log prior, which SQL cannot work out from its tree.
summed_prior_at_map = Table(
    "summed_prior_at_map", metadata, *_part_of("computation"), *_needed(ARRAY(Double), "log_priors")
)

chain = Table(
    "chain",
    metadata,
    *_part_of("computation", "chain"),
    *_needed(Integer, "draws", "divergences"),
    *_needed(Double, "acceptance", "evaluations"),
    *_needed(LargeBinary, "state"),
)

# One row holds all of a chain's draws of one estimate. `weight` is NULL for a parameter such as alpha.
draw = Table(
    "draw",
    metadata,
    *_part_of("computation", "position", "chain"),
    *_needed(ARRAY(Double), "value"),
    *_optional(ARRAY(Double), "weight"),
)

# A row for each fitted rule or parameter. `nonterminal` is NULL for a parameter such as alpha. A row with a
# `class` is that class's own value, and one with a `term` says how people differ: `sd`, or a covariate.
estimate = Table(
    "estimate",
    metadata,
    *_part_of("computation", "position"),
    *_optional(Text, "nonterminal"),
    *_needed(Text, "name"),
    *_needed(Double, "initial", "map", "mean", "sd", "q05", "q95"),
    *_optional(Double, "r_hat", "ess_bulk", "ess_tail", "clustered_se", "clustered_q05", "clustered_q95"),
    *_optional(Double, "use", "use_q05", "use_q95"),
    *_optional(Text, "flag", "term"),
    *_optional(Integer, "class"),
    _check("estimate_class", "class >= 1"),
)

participant_estimate = Table(
    "participant_estimate",
    metadata,
    *_part_of("computation", "position"),
    *_needed(Text, "participant", "parameter"),
    *_needed(Double, "mean", "sd", "q05", "q95"),
)

participant_class = Table(
    "participant_class",
    metadata,
    *_part_of("computation", "position"),
    *_needed(Text, "participant"),
    *_needed(Integer, "class"),
    *_needed(Double, "probability"),
    _check("participant_class_number", "class >= 1"),
)

# What a participant most probably held for an example set. `hypothesis` is a position in the fit's space.
held_hypothesis = Table(
    "held_hypothesis",
    metadata,
    *_part_of("computation", "position"),
    *_needed(Text, "participant"),
    *_needed(ARRAY(Integer), "examples"),
    *_needed(Integer, "hypothesis"),
    *_needed(Double, "probability"),
)

# The hypotheses that are most probable at the MAP, before each scene is labelled. The ranks count from 1.
leading_hypothesis = Table(
    "leading_hypothesis",
    metadata,
    *_part_of("computation", "scene", "rank"),
    *_needed(Integer, "hypothesis"),
    *_needed(Double, "posterior"),
)
# A row for each example set. Its counts and P(yes) cover every target, whether or not anyone was asked.
# For ratings, `yes` holds their sums.
prediction = Table(
    "prediction",
    metadata,
    *_part_of("computation", "position"),
    *_needed(ARRAY(Integer), "examples"),
    *_needed(ARRAY(Double), "yes", "total", "p_initial", "p_map", "p_mean", "p_q05", "p_q95"),
)

score = Table(
    "score",
    metadata,
    *_part_of("computation"),
    Column("stage", Text, primary_key=True),
    *_needed(BigInteger, "responses"),
    *_needed(Double, "log_likelihood", "log_score", "rmse"),
    *_optional(Double, "r2_cells", "r2_binned", "noise_ceiling", "baseline"),
)

warning = Table("warning", metadata, *_part_of("computation", "position"), *_needed(Text, "text"))

# Fold -1 pools all folds. `model` and `best_model` are positions among the compared fits.
held_out_score = Table(
    "held_out_score",
    metadata,
    *_part_of("computation", "fold", "model"),
    *_needed(Integer, "best_model"),
    *_needed(BigInteger, "responses"),
    *_needed(Double, "log_score", "baseline_log_score"),
    *_optional(Double, "log_score_difference", "log_score_difference_se", "noise_ceiling"),
    *_optional(Double, "r2_cells", "r2_cells_difference", "r2_cells_difference_se"),
)

recovered = Table(
    "recovered",
    metadata,
    *_part_of("computation", "replicate", "position"),
    *_optional(Text, "nonterminal"),
    *_needed(Text, "name"),
    *_needed(Double, "truth", "mean", "q05", "q95", "rank"),
    *_optional(Double, "r_hat"),
    *_needed(Integer, "divergences"),
)

# `asked` marks the sizes that the user named. The others fill out the curves.
planned_error = Table(
    "planned_error",
    metadata,
    *_part_of("computation", "participants", "position"),
    *_optional(Text, "nonterminal"),
    *_needed(Text, "name"),
    *_needed(Boolean, "asked", "rough"),
    *_needed(Double, "se", "se_low", "se_high"),
    *_optional(Double, "effect", "power", "power_low", "power_high"),
    *_optional(Integer, "needed", "needed_low", "needed_high"),
)

chosen_set = Table(
    "chosen_set",
    metadata,
    *_part_of("computation", "position"),
    *_needed(ARRAY(Integer), "examples", "targets"),
)

design_gain = Table(
    "design_gain",
    metadata,
    *_part_of("computation", "position"),
    *_needed(Text, "baseline"),
    *_needed(Integer, "responses"),
    *_needed(Double, "gain", "gain_low", "gain_high"),
)

# `model` is the position of the true fit among those that the design compares.
attribution = Table(
    "attribution",
    metadata,
    *_part_of("computation", "model", "responses"),
    Column("stimuli", Text, primary_key=True),
    *_needed(Double, "correct"),
)
