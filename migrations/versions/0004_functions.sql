-- A function cannot gain an argument in place. The old one stays until its grants have been copied.
ALTER FUNCTION public.best_hypotheses RENAME TO former_best_hypotheses;

CREATE FUNCTION public.best_hypotheses(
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
    -- PostgreSQL raises an error where exp would underflow, so its arguments stop at -600.
    RETURN QUERY
    WITH counted AS MATERIALIZED (
        SELECT position, expression, extension, bit_count(extension)::integer AS size,
            (SELECT sum(log_probability[node + 1]) FROM unnest(tree) AS node) AS log_tree,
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

-- It reads private tables, so only those who could call the old one are given it.
REVOKE ALL ON FUNCTION public.best_hypotheses FROM PUBLIC;

DO $$
DECLARE
    held record;
BEGIN
    FOR held IN
        SELECT grantee, is_grantable FROM pg_proc, aclexplode(proacl)
        WHERE oid = 'public.former_best_hypotheses'::regproc AND grantee <> proowner
    LOOP
        EXECUTE format('GRANT EXECUTE ON FUNCTION public.best_hypotheses TO %s %s',
            CASE held.grantee WHEN 0 THEN 'PUBLIC' ELSE held.grantee::regrole::text END,
            CASE WHEN held.is_grantable THEN 'WITH GRANT OPTION' END);
    END LOOP;
END $$;

DROP FUNCTION public.former_best_hypotheses;
