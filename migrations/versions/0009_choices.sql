ALTER TABLE dataset ADD COLUMN universe text NOT NULL DEFAULT 'numbers', ADD COLUMN choices jsonb;
UPDATE dataset SET universe = 'objects' WHERE features IS NOT NULL;
ALTER TABLE dataset ALTER COLUMN universe DROP DEFAULT;
CREATE OR REPLACE VIEW dataset_detail AS SELECT * FROM dataset;

-- A choice and a label are positions among the dataset's choices, from 0. Without any, those are no and yes.
ALTER TABLE response ADD COLUMN choice integer, DROP CONSTRAINT response_yes_or_rating,
    ADD CONSTRAINT response_answer CHECK (num_nonnulls(yes, rating, choice) = 1 AND coalesce(choice, 0) >= 0);
CREATE OR REPLACE VIEW response_detail AS SELECT * FROM response;

DROP VIEW shown_object_detail;
ALTER TABLE shown_object RENAME TO shown_input;
ALTER TABLE shown_input RENAME COLUMN label TO is_yes;
ALTER TABLE shown_input ADD COLUMN label integer CHECK (label >= 0);
UPDATE shown_input SET label = is_yes::integer;

ALTER TABLE space_thing ADD COLUMN choice text;

CREATE OR REPLACE VIEW public.datasets AS
SELECT name AS dataset, participants, responses,
    CASE WHEN features IS NULL THEN (SELECT count(*)::integer FROM example_set WHERE dataset_id = id) END AS example_sets,
    CASE WHEN features IS NULL THEN domain END AS domain, owner, created_at, provenance,
    (SELECT nullif(count(DISTINCT sequence), 0)::integer FROM shown_input WHERE dataset_id = id) AS sequences, features,
    universe, coalesce(choices, '["no", "yes"]') AS choices
FROM dataset;

-- The outer joins, OFFSET 0 and generate_series steer the planner, as 0001_views.sql explains.
CREATE VIEW public.responses AS
SELECT dataset.name AS dataset, participant.name AS participant, shown.sequence,
    coalesce(shown.trial, response.trial) AS trial, place AS position,
    CASE WHEN dataset.features IS NULL THEN to_jsonb(response.target) ELSE shown.features END AS input,
    coalesce(choices, '["no", "yes"]') ->> label AS label, coalesce(choices, '["no", "yes"]') ->> answer.choice AS response, answer.count, rating, rt_ms,
    coalesce(participant.attributes, '{}') || coalesce(response.attributes, '{}') AS attributes,
    CASE WHEN dataset.features IS NULL THEN stimulus.examples END AS examples,
    CASE WHEN dataset.features IS NULL THEN stimulus.negatives END AS negatives
FROM dataset
JOIN response ON response.dataset_id = dataset.id
LEFT JOIN participant ON participant.dataset_id = response.dataset_id AND participant.position = response.participant
LEFT JOIN shown_set AS stimulus ON stimulus.dataset_id = response.dataset_id AND stimulus.position = response.example_set
LEFT JOIN shown_input AS shown
    ON (shown.dataset_id, shown.scene, shown.target) = (response.dataset_id, stimulus.examples[1], response.target)
CROSS JOIN LATERAL (
    VALUES (1, yes), (0, total - yes), (response.choice, CASE WHEN yes IS NULL THEN total END)
) AS answer (choice, count)
WHERE answer.count > 0;

-- A prediction has a column for each choice of each target, but of yes and no only for yes.
CREATE VIEW public.response_predictions AS
SELECT fit.name AS fit, shown.sequence, shown.trial, place AS position,
    CASE WHEN dataset.features IS NULL THEN to_jsonb(cell.target) ELSE shown.features END AS input,
    coalesce(choices, '["no", "yes"]') ->> label AS label, coalesce(choices, '["no", "yes"]') ->> answer.choice AS choice, answer.choice + 1 AS choice_number,
    answer.p_map AS probability, CASE WHEN NOT rated THEN answer.hits::bigint END AS count, cell.total::bigint,
    answer.p_initial, answer.p_mean, answer.p_q05, answer.p_q95,
    CASE WHEN rated THEN cell.hits / cell.total END AS mean_rating,
    CASE WHEN dataset.features IS NULL THEN positives_of(examples) END AS examples,
    CASE WHEN dataset.features IS NULL THEN negatives_of(examples) END AS negatives
FROM finished_request AS fit
JOIN dataset ON dataset.id = fit.dataset_id
CROSS JOIN LATERAL (
    SELECT *, (SELECT coalesce(jsonb_array_length(choices), 1) FROM dataset WHERE id = fit.dataset_id) AS bits,
        EXISTS (
            SELECT FROM computation WHERE id = fit.computation_id AND spec #>> '{parts,responding}' = 'ratings'
        ) AS rated
    FROM prediction WHERE computation_id = fit.computation_id OFFSET 0
) AS prediction
CROSS JOIN LATERAL (
    SELECT *, bit / bits + 1 AS target FROM ROWS FROM (
        generate_series(0, cardinality(prediction.total) - 1), unnest(yes), unnest(prediction.total),
        unnest(prediction.p_initial), unnest(prediction.p_map), unnest(prediction.p_mean),
        unnest(prediction.p_q05), unnest(prediction.p_q95)
    ) AS grid (bit, hits, total, p_initial, p_map, p_mean, p_q05, p_q95) WHERE grid.total > 0
) AS cell
LEFT JOIN shown_input AS shown ON (shown.dataset_id, shown.scene, shown.target) = (dataset.id, examples[1], cell.target)
CROSS JOIN LATERAL (
    SELECT CASE bits WHEN 1 THEN 1 ELSE bit % bits END,
        hits, cell.p_initial, cell.p_map, cell.p_mean, cell.p_q05, cell.p_q95
    UNION ALL
    SELECT 0, cell.total - hits, 1 - cell.p_initial, 1 - cell.p_map, 1 - cell.p_mean, 1 - cell.p_q95, 1 - cell.p_q05
    WHERE bits = 1 AND NOT rated
) AS answer (choice, hits, p_initial, p_map, p_mean, p_q05, p_q95);

CREATE OR REPLACE VIEW public.objects AS
SELECT dataset.name AS dataset, sequence, trial, position, cell.features, others, label = 1 AS label, yes, total, mean_rating
FROM dataset CROSS JOIN LATERAL (
    SELECT sequence, trial, shown.features, label, place AS position, yes, coalesce(total, 0) AS total, mean_rating,
        (
            SELECT coalesce(jsonb_agg(other.features ORDER BY other.kind DESC), '[]') FROM shown_input AS other
            WHERE (other.dataset_id, other.scene) = (shown.dataset_id, shown.scene) AND other.target <> shown.target
        ) AS others
    FROM shown_input AS shown LEFT JOIN (
        SELECT examples[1] AS scene, target, sum(yes) AS yes, sum(total) AS total, avg(rating) AS mean_rating
        FROM response JOIN example_set AS stimulus ON (stimulus.dataset_id, stimulus.position) = (dataset.id, example_set)
        WHERE response.dataset_id = dataset.id GROUP BY 1, 2
    ) AS counted USING (scene, target)
    WHERE shown.dataset_id = dataset.id OFFSET 0
) AS cell
WHERE universe = 'objects';

CREATE OR REPLACE VIEW public.object_trials AS
SELECT dataset.name AS dataset, coalesce(participant.name, '') AS participant, shown.sequence, shown.trial,
    place AS position, shown.features, label = 1 AS label, yes = 1 AS response, rating, rt_ms,
    coalesce(participant.attributes, '{}') || coalesce(response.attributes, '{}') AS attributes
FROM dataset
JOIN response ON response.dataset_id = dataset.id
LEFT JOIN participant ON participant.dataset_id = response.dataset_id AND participant.position = response.participant
LEFT JOIN example_set AS stimulus ON stimulus.dataset_id = response.dataset_id AND stimulus.position = response.example_set
LEFT JOIN shown_input AS shown
    ON (shown.dataset_id, shown.scene, shown.target) = (response.dataset_id, examples[1], response.target)
WHERE response.participant IS NOT NULL AND universe = 'objects';

CREATE OR REPLACE VIEW public.object_predictions AS
SELECT name AS fit, sequence, trial, place AS position, features, label = 1 AS label,
    CASE WHEN NOT rated THEN yes[target]::bigint END AS yes, total[target]::bigint AS total,
    p_initial[target] AS p_initial, p_map[target] AS p_map, p_mean[target] AS p_mean, p_q05[target] AS p_q05,
    p_q95[target] AS p_q95, CASE WHEN rated THEN yes[target] / nullif(total[target], 0) END AS mean_rating
FROM finished_request AS fit
CROSS JOIN LATERAL (
    SELECT *, EXISTS (
        SELECT FROM computation WHERE id = fit.computation_id AND spec #>> '{parts,responding}' = 'ratings'
    ) AS rated
    FROM prediction WHERE computation_id = fit.computation_id OFFSET 0
) AS prediction
JOIN shown_input AS shown ON (shown.dataset_id, shown.scene) = (fit.dataset_id, examples[1])
WHERE total[target] > 0 AND EXISTS (SELECT FROM dataset WHERE id = fit.dataset_id AND universe = 'objects');

ALTER TABLE shown_input DROP COLUMN is_yes;
CREATE VIEW shown_input_detail AS SELECT * FROM shown_input;

CREATE OR REPLACE VIEW public.space_objects AS
SELECT space_id AS space, position + 1 AS bit, features, others, choice FROM space_thing;

CREATE OR REPLACE VIEW public.class_estimates AS
SELECT fit.name AS fit, class, concat_ws('.', nonterminal, estimate.name) AS parameter, initial, map, mean, sd,
    q05, q95, r_hat, ess_bulk, ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position, term
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE computation_id = fit.computation_id AND class IS NOT NULL OFFSET 0) AS estimate;

-- A stored grammar ends with the calls of its primitives, if it has any.
CREATE OR REPLACE VIEW public.spaces AS
SELECT space.id AS space, searched, hypotheses, extensions, domain, parts[1] AS grammar_text, summed,
    parts[2]::jsonb ->> 'text' AS primitives_text, parts[2]::jsonb ->> 'sha256' AS primitives_sha256
FROM space
JOIN computation ON computation.id = space.computation_id
JOIN content ON content.digest = computation.grammar_digest
CROSS JOIN LATERAL string_to_array(convert_from(bytes, 'UTF8'), E'\n--- primitives ---\n') AS parts;

COMMENT ON VIEW public.responses IS 'The responses of every experiment, before any exclusion. Counts have a row for each answer.';
COMMENT ON COLUMN public.responses.dataset IS 'Name of the dataset.';
COMMENT ON COLUMN public.responses.participant IS 'Id of the participant. NULL if the data have none.';
COMMENT ON COLUMN public.responses.sequence IS 'Name of the sequence. NULL for numbers.';
COMMENT ON COLUMN public.responses.trial IS 'Number of the trial, as in the file.';
COMMENT ON COLUMN public.responses.position IS 'Position of the input in its trial. NULL for numbers.';
COMMENT ON COLUMN public.responses.input IS 'What was asked about: a number, or the value of each of its columns.';
COMMENT ON COLUMN public.responses.label IS 'The label that was shown for it afterwards, if any.';
COMMENT ON COLUMN public.responses.examples IS 'For numbers, the examples that were shown.';
COMMENT ON COLUMN public.responses.negatives IS 'For numbers, the negative examples that were shown.';
COMMENT ON COLUMN public.responses.response IS 'The choice that was given, as text. NULL for a rating.';
COMMENT ON COLUMN public.responses.count IS 'How many responses the row stands for: 1 unless the data are counts.';
COMMENT ON COLUMN public.responses.rating IS 'The rating, from 0 to 1. NULL unless the data are ratings.';
COMMENT ON COLUMN public.responses.rt_ms IS 'Response time in milliseconds.';
COMMENT ON COLUMN public.responses.attributes IS 'The other columns of the file.';
COMMENT ON VIEW public.response_predictions IS 'People''s counts and the model''s probability of each choice, for each input that a fit was fitted to.';
COMMENT ON COLUMN public.response_predictions.fit IS 'Name of the fit.';
COMMENT ON COLUMN public.response_predictions.sequence IS 'Name of the sequence. NULL for numbers.';
COMMENT ON COLUMN public.response_predictions.trial IS 'Number of the trial, as in the file.';
COMMENT ON COLUMN public.response_predictions.position IS 'Position of the input in its trial. NULL for numbers.';
COMMENT ON COLUMN public.response_predictions.input IS 'What was asked about: a number, or the value of each of its columns.';
COMMENT ON COLUMN public.response_predictions.label IS 'The label that was shown for it afterwards, if any.';
COMMENT ON COLUMN public.response_predictions.examples IS 'For numbers, the examples that were shown.';
COMMENT ON COLUMN public.response_predictions.negatives IS 'For numbers, the negative examples that were shown.';
COMMENT ON COLUMN public.response_predictions.choice IS 'The choice, as text. Ratings have only yes.';
COMMENT ON COLUMN public.response_predictions.choice_number IS 'Its place among the dataset''s choices, from 1.';
COMMENT ON COLUMN public.response_predictions.probability IS 'Its probability at the MAP.';
COMMENT ON COLUMN public.response_predictions.count IS 'Number of responses that gave it. NULL for ratings.';
COMMENT ON COLUMN public.response_predictions.total IS 'Number of responses to the input.';
COMMENT ON COLUMN public.response_predictions.p_initial IS 'Its probability at the initial values.';
COMMENT ON COLUMN public.response_predictions.p_mean IS 'Posterior mean of its probability.';
COMMENT ON COLUMN public.response_predictions.p_q05 IS '5th posterior percentile of its probability.';
COMMENT ON COLUMN public.response_predictions.p_q95 IS '95th posterior percentile of its probability.';
COMMENT ON COLUMN public.response_predictions.mean_rating IS 'Mean rating, from 0 to 1. NULL unless the data are ratings.';
COMMENT ON COLUMN public.datasets.universe IS 'The kind of experiment: numbers, objects or functions.';
COMMENT ON COLUMN public.datasets.choices IS 'What people could answer.';
COMMENT ON COLUMN public.datasets.sequences IS 'Number of sequences. NULL for numbers, which have example sets and a domain.';
COMMENT ON COLUMN public.datasets.features IS 'The name and values of each feature or input, and whether they are numbers. NULL for numbers.';
COMMENT ON VIEW public.space_objects IS 'The input that each bit of an extension stands for, in a space of objects or functions.';
COMMENT ON COLUMN public.space_objects.choice IS 'For functions, the output that the bit stands for.';
COMMENT ON COLUMN public.class_estimates.term IS 'NULL for the class''s own estimate. If people also vary within it, sd or a covariate.';
COMMENT ON COLUMN public.spaces.primitives_text IS 'The text of the researcher''s primitives, if any. It is never run.';
COMMENT ON COLUMN public.spaces.primitives_sha256 IS 'The SHA-256 of that text.';
