-- The tables hold a negative example n as -n. A view calls functions with its reader's rights, so these two
-- stay open to all. They are not STRICT, so that under an outer join they run for each set and not each trial.

CREATE FUNCTION positives_of(stimulus integer[]) RETURNS integer[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT entry FROM unnest(stimulus) WITH ORDINALITY AS shown (entry, place) WHERE entry > 0 ORDER BY place);

CREATE FUNCTION negatives_of(stimulus integer[]) RETURNS integer[] LANGUAGE sql IMMUTABLE PARALLEL SAFE
RETURN ARRAY(SELECT -entry FROM unnest(stimulus) WITH ORDINALITY AS shown (entry, place) WHERE entry < 0 ORDER BY place);

-- Until a new dataset has statistics, this is read once for each trial, so a set without negatives skips the calls.
CREATE VIEW shown_set AS
SELECT dataset_id, position,
    CASE WHEN 0 < ALL (examples) THEN examples ELSE positives_of(examples) END AS examples,
    CASE WHEN 0 < ALL (examples) THEN '{}' ELSE negatives_of(examples) END AS negatives
FROM example_set;

CREATE VIEW estimate_detail AS SELECT * FROM estimate;
CREATE OR REPLACE VIEW response_detail AS SELECT * FROM response;

-- The outer joins, OFFSET 0 and generate_series steer the planner, as 0001_views.sql explains.

CREATE OR REPLACE VIEW public.trials AS
SELECT dataset.name AS dataset, coalesce(participant.name, '') AS participant, trial,
    coalesce(examples, '{}') AS examples, target, yes = 1 AS response, rt_ms,
    coalesce(participant.attributes, '{}') || coalesce(response.attributes, '{}') AS attributes,
    rating, coalesce(negatives, '{}') AS negatives
FROM dataset
JOIN response ON response.dataset_id = dataset.id
LEFT JOIN participant ON participant.dataset_id = response.dataset_id AND participant.position = response.participant
LEFT JOIN shown_set ON shown_set.dataset_id = response.dataset_id AND shown_set.position = response.example_set
WHERE response.participant IS NOT NULL;

CREATE OR REPLACE VIEW public.cells AS
SELECT dataset.name AS dataset, examples, target, yes, total, mean_rating, negatives
FROM dataset
CROSS JOIN LATERAL (
    SELECT coalesce(examples, '{}') AS examples, target, yes, total, mean_rating, coalesce(negatives, '{}') AS negatives
    FROM (
        SELECT example_set, target, sum(yes) AS yes, sum(total) AS total, avg(rating) AS mean_rating
        FROM response WHERE dataset_id = dataset.id GROUP BY example_set, target
    ) AS counted
    LEFT JOIN shown_set ON shown_set.dataset_id = dataset.id AND shown_set.position = counted.example_set
) AS cell;

CREATE OR REPLACE VIEW public.search_chains AS
SELECT space.id AS space, positives_of(examples) AS examples, (spec ->> 'steps')::bigint AS steps, coverage,
    negatives_of(examples) AS negatives
FROM space
JOIN computation ON computation.id = space.computation_id
JOIN coverage ON coverage.computation_id = computation.id
WHERE computation.kind = 'space';

CREATE OR REPLACE VIEW public.fit_coverage AS
SELECT name AS fit, positives_of(at_map.examples) AS examples, at_start.coverage AS coverage_initial,
    at_map.coverage AS coverage_map, negatives_of(at_map.examples) AS negatives
FROM finished_request AS fit
JOIN coverage AS at_map USING (computation_id)
JOIN computation AS search ON search.key = fit.spec ->> 'space'
JOIN coverage AS at_start ON at_start.computation_id = search.id AND at_start.position = at_map.position
WHERE fit.kind = 'fit';

-- A subquery with OFFSET 0 may use only the fit's computation_id. Given its spec or space too, which come from
-- another table, the planner may run it once for every computation.
CREATE OR REPLACE VIEW public.predictions AS
SELECT name AS fit, positives AS examples, cell.target, CASE WHEN NOT rated THEN cell.yes::bigint END AS yes,
    cell.total::bigint, cell.p_initial, cell.p_map, cell.p_mean, cell.p_q05, cell.p_q95,
    CASE WHEN rated THEN cell.yes / nullif(cell.total, 0) END AS mean_rating, negatives
FROM finished_request AS fit
CROSS JOIN LATERAL (
    SELECT *, positives_of(examples) AS positives, negatives_of(examples) AS negatives,
        EXISTS (
            SELECT FROM computation WHERE id = fit.computation_id AND spec #>> '{parts,responding}' = 'ratings'
        ) AS rated
    FROM prediction WHERE computation_id = fit.computation_id OFFSET 0
) AS prediction
CROSS JOIN LATERAL ROWS FROM (
    generate_series(1, cardinality(total)), unnest(yes), unnest(total),
    unnest(p_initial), unnest(p_map), unnest(p_mean), unnest(p_q05), unnest(p_q95)
) AS cell (target, yes, total, p_initial, p_map, p_mean, p_q05, p_q95)
WHERE cell.total > 0;

-- The estimates that stand for everyone: one for each fitted rule and parameter, whatever the model.
CREATE VIEW central_estimate AS SELECT * FROM estimate WHERE class IS NULL AND term IS NULL;

CREATE OR REPLACE VIEW public.lambda_samples AS
SELECT fit.name AS fit, chain, (sample.number - 1)::integer AS draw, nonterminal, estimate.name AS rule,
    sample.weight, sample.probability
FROM finished_request AS fit,
    LATERAL (
        SELECT * FROM central_estimate WHERE computation_id = fit.computation_id AND nonterminal IS NOT NULL OFFSET 0
    ) AS estimate,
    LATERAL (
        SELECT * FROM draw WHERE computation_id = estimate.computation_id AND position = estimate.position OFFSET 0
    ) AS draw,
    unnest(draw.weight, draw.value) WITH ORDINALITY AS sample (weight, probability, number);

CREATE OR REPLACE VIEW public.parameter_samples AS
SELECT fit.name AS fit, chain, (sample.number - 1)::integer AS draw, estimate.name AS parameter, sample.value
FROM finished_request AS fit,
    LATERAL (
        SELECT * FROM central_estimate WHERE computation_id = fit.computation_id AND nonterminal IS NULL OFFSET 0
    ) AS estimate,
    LATERAL (
        SELECT * FROM draw WHERE computation_id = estimate.computation_id AND position = estimate.position OFFSET 0
    ) AS draw,
    unnest(draw.value) WITH ORDINALITY AS sample (value, number);

CREATE OR REPLACE VIEW public.rule_estimates AS
SELECT fit.name AS fit, nonterminal, estimate.name AS rule, initial, map, mean, sd, q05, q95, r_hat, ess_bulk,
    ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position
FROM finished_request AS fit,
    LATERAL (
        SELECT * FROM central_estimate WHERE computation_id = fit.computation_id AND nonterminal IS NOT NULL OFFSET 0
    ) AS estimate;

CREATE OR REPLACE VIEW public.parameter_estimates AS
SELECT fit.name AS fit, estimate.name AS parameter, initial, map, mean, sd, q05, q95, r_hat, ess_bulk,
    ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position
FROM finished_request AS fit,
    LATERAL (
        SELECT * FROM central_estimate WHERE computation_id = fit.computation_id AND nonterminal IS NULL OFFSET 0
    ) AS estimate;

CREATE VIEW public.class_estimates AS
SELECT fit.name AS fit, class, concat_ws('.', nonterminal, estimate.name) AS parameter, initial, map, mean, sd,
    q05, q95, r_hat, ess_bulk, ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE computation_id = fit.computation_id AND class IS NOT NULL OFFSET 0) AS estimate;

CREATE VIEW public.population_estimates AS
SELECT fit.name AS fit, concat_ws('.', nonterminal, estimate.name) AS parameter, term, initial, map, mean, sd,
    q05, q95, r_hat, ess_bulk, ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE computation_id = fit.computation_id AND term IS NOT NULL OFFSET 0) AS estimate;

CREATE VIEW public.participant_estimates AS
SELECT name AS fit, participant, parameter, mean, sd, q05, q95, position
FROM finished_request AS fit,
    LATERAL (SELECT * FROM participant_estimate WHERE computation_id = fit.computation_id OFFSET 0) AS own;

CREATE VIEW public.participant_classes AS
SELECT name AS fit, participant, class, probability, position
FROM finished_request AS fit,
    LATERAL (SELECT * FROM participant_class WHERE computation_id = fit.computation_id OFFSET 0) AS own;

CREATE VIEW public.participant_hypotheses AS
SELECT name AS fit, participant, positives_of(examples) AS examples, negatives_of(examples) AS negatives,
    hypothesis, expression, extension, bit_count(extension)::integer AS size, probability, position
FROM finished_request AS fit, LATERAL (
    SELECT held.*, expression, extension
    FROM held_hypothesis AS held, LATERAL (
        SELECT expression, extension FROM hypothesis
        WHERE space_id = (SELECT space_id FROM computation WHERE id = fit.computation_id)
          AND position = held.hypothesis OFFSET 0
    ) AS found
    WHERE computation_id = fit.computation_id OFFSET 0
) AS own;
