ALTER TABLE dataset ADD COLUMN features jsonb;

CREATE TABLE shown_object (
    dataset_id integer REFERENCES dataset (id) ON DELETE CASCADE,
    scene integer,
    target integer,
    sequence text NOT NULL,
    trial integer NOT NULL,
    place integer NOT NULL,
    kind integer NOT NULL,
    label boolean,
    features jsonb NOT NULL,
    PRIMARY KEY (dataset_id, scene, target)
);

CREATE TRIGGER guard AFTER INSERT ON shown_object REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_parent('dataset');

CREATE TABLE space_thing (
    space_id integer REFERENCES space (id) ON DELETE CASCADE,
    position integer,
    features jsonb NOT NULL,
    others jsonb,
    PRIMARY KEY (space_id, position)
);

CREATE TABLE leading_hypothesis (
    computation_id integer REFERENCES computation (id) ON DELETE CASCADE,
    scene integer,
    rank integer,
    hypothesis integer NOT NULL,
    posterior double precision NOT NULL,
    PRIMARY KEY (computation_id, scene, rank)
);

-- A hypothesis about objects may be true of none. The stored rows passed a stricter check.
ALTER TABLE hypothesis DROP CONSTRAINT hypothesis_extension,
    ADD CONSTRAINT hypothesis_extension CHECK (length(extension) = domain);

CREATE OR REPLACE VIEW dataset_detail AS SELECT * FROM dataset;
CREATE VIEW shown_object_detail AS SELECT * FROM shown_object;

CREATE OR REPLACE VIEW finished_request AS
SELECT request.id, request.name, request.kind, request.computation_id, computation.space_id, computation.spec,
    computation.notes, request.dataset_id
FROM request JOIN computation ON computation.id = request.computation_id
WHERE computation.state = 'done' AND NOT request.cancelled;

CREATE OR REPLACE VIEW public.datasets AS
SELECT name AS dataset, participants, responses,
    CASE WHEN features IS NULL THEN (SELECT count(*)::integer FROM example_set WHERE dataset_id = id) END AS example_sets,
    CASE WHEN features IS NULL THEN domain END AS domain, owner, created_at, provenance,
    (SELECT nullif(count(DISTINCT sequence), 0)::integer FROM shown_object WHERE dataset_id = id) AS sequences, features
FROM dataset;

-- The views of examples and targets hold only numbers.
CREATE OR REPLACE VIEW public.trials AS
SELECT dataset.name AS dataset, coalesce(participant.name, '') AS participant, trial,
    coalesce(examples, '{}') AS examples, target, yes = 1 AS response, rt_ms,
    coalesce(participant.attributes, '{}') || coalesce(response.attributes, '{}') AS attributes,
    rating, coalesce(negatives, '{}') AS negatives
FROM dataset
JOIN response ON response.dataset_id = dataset.id
LEFT JOIN participant ON participant.dataset_id = response.dataset_id AND participant.position = response.participant
LEFT JOIN shown_set ON shown_set.dataset_id = response.dataset_id AND shown_set.position = response.example_set
WHERE response.participant IS NOT NULL AND dataset.features IS NULL;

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
) AS cell
WHERE dataset.features IS NULL;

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
    FROM prediction WHERE computation_id = fit.computation_id
        AND NOT EXISTS (SELECT FROM leading_hypothesis WHERE computation_id = fit.computation_id) OFFSET 0
) AS prediction
CROSS JOIN LATERAL ROWS FROM (
    generate_series(1, cardinality(total)), unnest(yes), unnest(total),
    unnest(p_initial), unnest(p_map), unnest(p_mean), unnest(p_q05), unnest(p_q95)
) AS cell (target, yes, total, p_initial, p_map, p_mean, p_q05, p_q95)
WHERE cell.total > 0;

CREATE OR REPLACE VIEW public.participant_hypotheses AS
SELECT name AS fit, participant,
    CASE WHEN sequence IS NULL THEN positives_of(examples) END AS examples,
    CASE WHEN sequence IS NULL THEN negatives_of(examples) END AS negatives,
    hypothesis, expression, extension, bit_count(extension)::integer AS size, probability, position, sequence, trial
FROM finished_request AS fit CROSS JOIN LATERAL (
    SELECT held.*, expression, extension
    FROM held_hypothesis AS held, LATERAL (
        SELECT expression, extension FROM hypothesis
        WHERE space_id = (SELECT space_id FROM computation WHERE id = fit.computation_id)
          AND position = held.hypothesis OFFSET 0
    ) AS found
    WHERE computation_id = fit.computation_id OFFSET 0
) AS own
LEFT JOIN shown_object AS shown ON (shown.dataset_id, shown.scene, shown.target) = (fit.dataset_id, examples[1], 1);

-- The others are in the order that space_objects has, so that the two can be joined.
CREATE VIEW public.objects AS
SELECT dataset.name AS dataset, sequence, trial, position, cell.features, others, label, yes, total, mean_rating
FROM dataset CROSS JOIN LATERAL (
    SELECT shown.*, place AS position, yes, coalesce(total, 0) AS total, mean_rating,
        (
            SELECT coalesce(jsonb_agg(other.features ORDER BY other.kind DESC), '[]') FROM shown_object AS other
            WHERE (other.dataset_id, other.scene) = (shown.dataset_id, shown.scene) AND other.target <> shown.target
        ) AS others
    FROM shown_object AS shown LEFT JOIN (
        SELECT examples[1] AS scene, target, sum(yes) AS yes, sum(total) AS total, avg(rating) AS mean_rating
        FROM response JOIN example_set AS stimulus ON (stimulus.dataset_id, stimulus.position) = (dataset.id, example_set)
        WHERE response.dataset_id = dataset.id GROUP BY 1, 2
    ) AS counted USING (scene, target)
    WHERE shown.dataset_id = dataset.id OFFSET 0
) AS cell
WHERE dataset.features IS NOT NULL;

CREATE VIEW public.object_trials AS
SELECT dataset.name AS dataset, coalesce(participant.name, '') AS participant, shown.sequence, shown.trial,
    place AS position, shown.features, label, yes = 1 AS response, rating, rt_ms,
    coalesce(participant.attributes, '{}') || coalesce(response.attributes, '{}') AS attributes
FROM dataset
JOIN response ON response.dataset_id = dataset.id
LEFT JOIN participant ON participant.dataset_id = response.dataset_id AND participant.position = response.participant
LEFT JOIN example_set AS stimulus ON stimulus.dataset_id = response.dataset_id AND stimulus.position = response.example_set
LEFT JOIN shown_object AS shown
    ON (shown.dataset_id, shown.scene, shown.target) = (response.dataset_id, examples[1], response.target)
WHERE response.participant IS NOT NULL AND dataset.features IS NOT NULL;

CREATE VIEW public.object_predictions AS
SELECT name AS fit, sequence, trial, place AS position, features, label,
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
JOIN shown_object AS shown ON (shown.dataset_id, shown.scene) = (fit.dataset_id, examples[1])
WHERE total[target] > 0;

CREATE VIEW public.space_objects AS SELECT space_id AS space, position + 1 AS bit, features, others FROM space_thing;

CREATE VIEW public.trial_hypotheses AS
SELECT name AS fit, sequence, trial, rank, hypothesis, expression, posterior
FROM finished_request AS fit
CROSS JOIN LATERAL (
    SELECT leader.*, expression
    FROM leading_hypothesis AS leader, LATERAL (
        SELECT expression FROM hypothesis
        WHERE space_id = (SELECT space_id FROM computation WHERE id = fit.computation_id)
          AND position = leader.hypothesis OFFSET 0
    ) AS found
    WHERE computation_id = fit.computation_id OFFSET 0
) AS leader
JOIN shown_object AS shown ON (shown.dataset_id, shown.scene, shown.target) = (fit.dataset_id, leader.scene, 1);

CREATE OR REPLACE FUNCTION public.best_hypotheses(
    fit text, examples integer[], top integer DEFAULT 10, negatives integer[] DEFAULT '{}'
) RETURNS TABLE (
    hypothesis integer, expression text, extension bit varying, size integer,
    log_prior double precision, log_likelihood double precision, posterior double precision
) LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
#variable_conflict use_column
DECLARE
    asked record;
    given integer[] := best_hypotheses.examples;
    shown text := given::text || CASE WHEN cardinality(negatives) > 0 THEN ' with the negatives ' || negatives::text ELSE '' END;
    alpha double precision;
    size_exponent double precision;
    prior_exponent double precision;
    log_probability double precision[];
    summed_prior double precision[];
BEGIN
    SELECT finished.computation_id, space_id, spec, domain, searched INTO asked
    FROM finished_request AS finished JOIN space ON space.id = space_id
    WHERE name = best_hypotheses.fit AND kind = 'fit';
    IF NOT FOUND THEN
        RAISE 'There is no finished fit named "%".', best_hypotheses.fit;
    ELSIF EXISTS (SELECT FROM space_thing WHERE space_id = asked.space_id) THEN
        RAISE 'The fit "%" is of objects. See the view trial_hypotheses.', best_hypotheses.fit;
    ELSIF cardinality(given) = 0 OR (1 <= ALL (given) AND asked.domain >= ALL (given)) IS NOT TRUE THEN
        RAISE 'Examples must be numbers from 1 to %.', asked.domain;
    ELSIF (1 <= ALL (negatives) AND asked.domain >= ALL (negatives)) IS NOT TRUE THEN
        RAISE 'Negative examples must be numbers from 1 to %.', asked.domain;
    ELSIF asked.searched AND NOT EXISTS (
        SELECT FROM prediction WHERE computation_id = asked.computation_id
        AND ARRAY(SELECT unnest(prediction.examples) ORDER BY 1)
            = ARRAY(SELECT unnest(given) UNION ALL SELECT -unnest(negatives) ORDER BY 1)
    ) THEN
        RAISE 'No chain of this fit has searched for %. `lotfit predict --fit` gives them a search of their own.', shown;
    END IF;
    -- A setting is fitted, or else fixed by the spec. A spec may leave out an exponent of 1.
    SELECT max(value) FILTER (WHERE setting = 'alpha'),
        coalesce(max(value) FILTER (WHERE setting = 'size_exponent'), 1),
        coalesce(max(value) FILTER (WHERE setting = 'prior_exponent'), 1)
    INTO alpha, size_exponent, prior_exponent
    FROM (
        SELECT setting, coalesce(map, (asked.spec #>> ARRAY['noise', setting])::double precision) AS value
        FROM unnest(ARRAY['alpha', 'size_exponent', 'prior_exponent']) AS setting
        LEFT JOIN central_estimate ON computation_id = asked.computation_id AND nonterminal IS NULL AND name = setting
    ) AS settings;
    log_probability := ARRAY(
        SELECT ln(coalesce(map, space_rule.initial)) FROM space_rule
        LEFT JOIN central_estimate ON computation_id = asked.computation_id
            AND central_estimate.nonterminal = space_rule.nonterminal AND name = rule
        WHERE space_id = asked.space_id ORDER BY space_rule.position);
    SELECT log_priors INTO summed_prior FROM summed_prior_at_map WHERE computation_id = asked.computation_id;
    -- PostgreSQL raises an error where exp would underflow, so its arguments stop at -600.
    RETURN QUERY
    WITH counted AS MATERIALIZED (
        SELECT position, expression, extension, bit_count(extension)::integer AS size,
            coalesce(summed_prior[position + 1], (SELECT sum(log_probability[node + 1]) FROM unnest(tree) AS node))
                AS log_tree,
            (SELECT sum(get_bit(extension, number - 1)) FROM unnest(given) AS number) AS inside,
            CASE cardinality(negatives) WHEN 0 THEN 0 ELSE
                (SELECT sum(get_bit(extension, number - 1)) FROM unnest(negatives) AS number) END AS negatives_inside
        FROM hypothesis WHERE space_id = asked.space_id
    ), raised AS (
        -- An extension's summed prior is raised to the exponent, and its trees keep their shares of it.
        -- An exponent of 1 has a branch of its own, which spares it the sort.
        SELECT *, log_tree AS largest, log_tree AS log_prior FROM counted WHERE prior_exponent = 1
        UNION ALL
        SELECT *, log_tree + (prior_exponent - 1)
            * (largest + ln(sum(exp(greatest(log_tree - largest, -600))) OVER (PARTITION BY extension)))
        FROM (SELECT *, max(log_tree) OVER (PARTITION BY extension) AS largest FROM counted) AS grouped
        WHERE prior_exponent <> 1
    ), scored AS (
        SELECT position, expression, extension, size, log_prior,
            inside * ln(alpha / size ^ size_exponent + (1 - alpha) / asked.domain ^ size_exponent)
            + (cardinality(negatives) - negatives_inside) * ln(alpha + (1 - alpha) / 2)
            + CASE WHEN alpha < 1 THEN
                (cardinality(given) - inside) * ln((1 - alpha) / asked.domain ^ size_exponent)
                + negatives_inside * ln((1 - alpha) / 2) ELSE 0 END
            AS log_likelihood
        FROM raised WHERE alpha < 1 OR inside = cardinality(given) AND negatives_inside = 0
    ), weighed AS (
        SELECT *, CASE WHEN gap > -600 THEN exp(gap) ELSE 0 END AS weight
        FROM (SELECT *, log_prior + log_likelihood - max(log_prior + log_likelihood) OVER () AS gap FROM scored) AS ranked
    )
    SELECT position, expression, extension, size, log_prior, log_likelihood, weight / sum(weight) OVER ()
    FROM weighed ORDER BY log_prior + log_likelihood DESC, position LIMIT top;
    IF NOT FOUND AND top > 0 THEN
        RAISE 'No hypothesis contains all of %, which alpha 1 demands.',
            given::text || CASE WHEN cardinality(negatives) > 0 THEN ' and none of ' || negatives::text ELSE '' END;
    END IF;
END $$;

COMMENT ON VIEW public.objects IS 'The objects of each dataset of objects: one row for each cell, whether or not anyone judged it.';
COMMENT ON COLUMN public.objects.dataset IS 'Name of the dataset.';
COMMENT ON COLUMN public.objects.sequence IS 'Name of the sequence.';
COMMENT ON COLUMN public.objects.trial IS 'Number of the trial, as in the file.';
COMMENT ON COLUMN public.objects.position IS 'Position of the object in its scene.';
COMMENT ON COLUMN public.objects.features IS 'The value of each feature.';
COMMENT ON COLUMN public.objects.others IS 'The features of the other objects of the scene.';
COMMENT ON COLUMN public.objects.label IS 'Whether the object was said to belong. NULL if it had no label.';
COMMENT ON COLUMN public.objects.yes IS 'Number of yes responses. NULL for ratings.';
COMMENT ON COLUMN public.objects.total IS 'Number of responses.';
COMMENT ON COLUMN public.objects.mean_rating IS 'Mean rating, from 0 to 1. NULL unless the data are ratings.';
COMMENT ON VIEW public.object_trials IS 'Each response of a known participant to an object, before any exclusion.';
COMMENT ON COLUMN public.object_trials.dataset IS 'Name of the dataset.';
COMMENT ON COLUMN public.object_trials.participant IS 'Id of the participant.';
COMMENT ON COLUMN public.object_trials.sequence IS 'Name of the sequence.';
COMMENT ON COLUMN public.object_trials.trial IS 'Number of the trial, as in the file.';
COMMENT ON COLUMN public.object_trials.position IS 'Position of the object in its scene.';
COMMENT ON COLUMN public.object_trials.features IS 'The value of each feature.';
COMMENT ON COLUMN public.object_trials.label IS 'Whether the object was said to belong. NULL if it had no label.';
COMMENT ON COLUMN public.object_trials.response IS 'True for yes. NULL for a rating.';
COMMENT ON COLUMN public.object_trials.rating IS 'The rating, from 0 to 1. NULL for yes or no.';
COMMENT ON COLUMN public.object_trials.rt_ms IS 'Response time in milliseconds.';
COMMENT ON COLUMN public.object_trials.attributes IS 'The other columns of the file.';
COMMENT ON VIEW public.object_predictions IS 'People''s counts and the model''s P(yes) for each object that a fit was fitted to.';
COMMENT ON COLUMN public.object_predictions.fit IS 'Name of the fit.';
COMMENT ON COLUMN public.object_predictions.sequence IS 'Name of the sequence.';
COMMENT ON COLUMN public.object_predictions.trial IS 'Number of the trial, as in the file.';
COMMENT ON COLUMN public.object_predictions.position IS 'Position of the object in its scene.';
COMMENT ON COLUMN public.object_predictions.features IS 'The value of each feature.';
COMMENT ON COLUMN public.object_predictions.label IS 'Whether the object was said to belong. NULL if it had no label.';
COMMENT ON COLUMN public.object_predictions.yes IS 'Number of yes responses. NULL for ratings.';
COMMENT ON COLUMN public.object_predictions.total IS 'Number of responses.';
COMMENT ON COLUMN public.object_predictions.p_initial IS 'P(yes) at the initial values.';
COMMENT ON COLUMN public.object_predictions.p_map IS 'P(yes) at the MAP.';
COMMENT ON COLUMN public.object_predictions.p_mean IS 'Posterior mean of P(yes).';
COMMENT ON COLUMN public.object_predictions.p_q05 IS '5th posterior percentile of P(yes).';
COMMENT ON COLUMN public.object_predictions.p_q95 IS '95th posterior percentile of P(yes).';
COMMENT ON COLUMN public.object_predictions.mean_rating IS 'Mean rating, from 0 to 1. NULL unless the data are ratings.';
COMMENT ON VIEW public.space_objects IS 'The object that each bit of an extension stands for, in a space of objects.';
COMMENT ON COLUMN public.space_objects.space IS 'Id of the space.';
COMMENT ON COLUMN public.space_objects.bit IS 'Place in an extension, from 1, as extension_contains counts it.';
COMMENT ON COLUMN public.space_objects.features IS 'The value of each feature.';
COMMENT ON COLUMN public.space_objects.others IS 'The features of the other objects of the scene. NULL if the grammar does not look at scenes.';
COMMENT ON VIEW public.trial_hypotheses IS 'The three most probable hypotheses at the MAP, when each trial is shown and before it is labelled.';
COMMENT ON COLUMN public.trial_hypotheses.fit IS 'Name of the fit.';
COMMENT ON COLUMN public.trial_hypotheses.sequence IS 'Name of the sequence.';
COMMENT ON COLUMN public.trial_hypotheses.trial IS 'Number of the trial, as in the file.';
COMMENT ON COLUMN public.trial_hypotheses.rank IS '1 for the most probable.';
COMMENT ON COLUMN public.trial_hypotheses.hypothesis IS 'Its number in the view hypotheses.';
COMMENT ON COLUMN public.trial_hypotheses.expression IS 'Its most probable tree under the initial weights.';
COMMENT ON COLUMN public.trial_hypotheses.posterior IS 'Its posterior probability, for the central learner.';
COMMENT ON COLUMN public.datasets.sequences IS 'Number of sequences. NULL unless the dataset is of objects, which has no example sets or domain.';
COMMENT ON COLUMN public.datasets.features IS 'Each feature''s name and values, and whether it is ordered. NULL unless the dataset is of objects.';
COMMENT ON COLUMN public.participant_hypotheses.sequence IS 'Name of the sequence. NULL for numbers, as examples is for objects.';
COMMENT ON COLUMN public.participant_hypotheses.trial IS 'Number of the trial. NULL for numbers.';
