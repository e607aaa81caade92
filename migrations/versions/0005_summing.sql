ALTER TABLE space ADD COLUMN summed boolean NOT NULL DEFAULT false;

ALTER TABLE coverage
    ADD COLUMN q_difference double precision,
    ADD COLUMN q_noise double precision,
    ADD CONSTRAINT coverage_difference_and_noise CHECK ((q_difference IS NULL) = (q_noise IS NULL));

CREATE TABLE summed_prior_at_map (
    computation_id integer PRIMARY KEY REFERENCES computation (id) ON DELETE CASCADE,
    log_priors double precision[] NOT NULL
);

CREATE VIEW space_error AS
SELECT computation_id, sqrt(greatest(avg(q_difference ^ 2 - q_noise ^ 2), 0)) AS q_error,
    sqrt(avg(q_noise ^ 2)) AS q_noise
FROM coverage WHERE q_difference IS NOT NULL GROUP BY computation_id;

CREATE OR REPLACE VIEW public.spaces AS
SELECT space.id AS space, searched, hypotheses, extensions, domain, convert_from(bytes, 'UTF8') AS grammar_text,
    summed
FROM space
JOIN computation ON computation.id = space.computation_id
JOIN content ON content.digest = computation.grammar_digest;

CREATE VIEW public.space_errors AS
SELECT name AS fit, coalesce(q_error, 0) AS q_error, coalesce(q_noise, 0) AS q_noise
FROM finished_request AS fit
JOIN space ON space.id = fit.space_id
LEFT JOIN LATERAL (SELECT * FROM space_error WHERE computation_id = fit.computation_id) AS measured ON true
WHERE fit.kind = 'fit' AND summed;

CREATE OR REPLACE VIEW public.fit_coverage AS
SELECT name AS fit, positives_of(at_map.examples) AS examples, at_start.coverage AS coverage_initial,
    at_map.coverage AS coverage_map, negatives_of(at_map.examples) AS negatives, at_map.q_difference,
    at_map.q_noise
FROM finished_request AS fit
JOIN coverage AS at_map USING (computation_id)
JOIN computation AS search ON search.key = fit.spec ->> 'space'
JOIN coverage AS at_start ON at_start.computation_id = search.id AND at_start.position = at_map.position
WHERE fit.kind = 'fit';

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

COMMENT ON VIEW public.space_errors IS 'How far the q of a space that is summed by meaning lies from the whole grammar''s, at the MAP.';
COMMENT ON COLUMN public.space_errors.fit IS 'Name of the fit.';
COMMENT ON COLUMN public.space_errors.q_error IS 'Root mean square over cells of the difference from fresh chains, less their noise. 0 for an exact sum.';
COMMENT ON COLUMN public.space_errors.q_noise IS 'Root mean square standard error of the chains'' q. A smaller q_error cannot be measured well.';
COMMENT ON COLUMN public.fit_coverage.q_difference IS 'Root mean square over targets of the space''s q less that of fresh chains. NULL unless the space is summed.';
COMMENT ON COLUMN public.fit_coverage.q_noise IS 'Root mean square standard error of the chains'' q. NULL unless the space is summed.';
COMMENT ON COLUMN public.spaces.summed IS 'True if each hypothesis stands for all the trees with its extension.';
COMMENT ON COLUMN public.hypotheses.log_prior IS 'Log prior under the initial weights. In a summed space, that of all the trees that the hypothesis stands for.';
