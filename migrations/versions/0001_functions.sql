CREATE FUNCTION public.extension_contains(extension bit varying, number integer) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN CASE WHEN number BETWEEN 1 AND length(extension) THEN get_bit(extension, number - 1) = 1 ELSE false END;

CREATE FUNCTION public.extension_contains(extension bit varying, numbers integer[]) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN NOT EXISTS (SELECT FROM unnest(numbers) AS number WHERE public.extension_contains(extension, number) IS NOT TRUE);

CREATE FUNCTION public.extension_members(extension bit varying) RETURNS integer[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ARRAY(SELECT number FROM generate_series(1, length(extension)) AS number WHERE get_bit(extension, number - 1) = 1);

CREATE FUNCTION public.best_hypotheses(fit text, examples integer[], top integer DEFAULT 10)
RETURNS TABLE (
    hypothesis integer, expression text, extension bit varying, size integer,
    log_prior double precision, log_likelihood double precision, posterior double precision
) LANGUAGE plpgsql STABLE STRICT SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
#variable_conflict use_column
DECLARE
    asked record;
    given integer[] := best_hypotheses.examples;
    alpha double precision;
    log_probability double precision[];
BEGIN
    SELECT finished.job_id, space_id, spec, domain, searched INTO asked
    FROM finished_request AS finished JOIN space ON space.id = space_id
    WHERE name = best_hypotheses.fit AND kind = 'fit';
    IF NOT FOUND THEN
        RAISE 'There is no finished fit named "%".', best_hypotheses.fit;
    ELSIF cardinality(given) = 0 OR (1 <= ALL (given) AND asked.domain >= ALL (given)) IS NOT TRUE THEN
        RAISE 'Examples must be numbers from 1 to %.', asked.domain;
    ELSIF asked.searched AND NOT EXISTS (
        SELECT FROM prediction WHERE job_id = asked.job_id
        AND ARRAY(SELECT unnest(prediction.examples) ORDER BY 1) = ARRAY(SELECT unnest(given) ORDER BY 1)
    ) THEN
        RAISE 'No chain of this fit has searched for %. `lotfit predict --fit` gives them a search of their own.', given;
    END IF;
    alpha := coalesce(
        (SELECT map FROM estimate WHERE job_id = asked.job_id AND nonterminal IS NULL AND name = 'alpha'),
        nullif(asked.spec #>> '{noise,alpha}', 'fit')::double precision);
    log_probability := ARRAY(
        SELECT ln(coalesce(map, space_rule.initial)) FROM space_rule
        LEFT JOIN estimate ON job_id = asked.job_id AND estimate.nonterminal = space_rule.nonterminal AND name = rule
        WHERE space_id = asked.space_id ORDER BY space_rule.position);
    RETURN QUERY
    WITH counted AS MATERIALIZED (
        SELECT position, expression, extension, bit_count(extension)::integer AS size,
            (SELECT sum(log_probability[node + 1]) FROM unnest(tree) AS node) AS log_prior,
            (SELECT sum(get_bit(extension, number - 1)) FROM unnest(given) AS number) AS inside
        FROM hypothesis WHERE space_id = asked.space_id
    ), scored AS (
        SELECT *, inside * ln(alpha / size + (1 - alpha) / asked.domain)
            + CASE WHEN alpha < 1 THEN (cardinality(given) - inside) * ln((1 - alpha) / asked.domain) ELSE 0 END
            AS log_likelihood
        FROM counted WHERE alpha < 1 OR inside = cardinality(given)
    ), weighed AS (
        -- PostgreSQL raises an error where exp would underflow.
        SELECT *, CASE WHEN gap > -600 THEN exp(gap) ELSE 0 END AS weight
        FROM (SELECT *, log_prior + log_likelihood - max(log_prior + log_likelihood) OVER () AS gap FROM scored) AS ranked
    )
    SELECT position, expression, extension, size, log_prior, log_likelihood, weight / sum(weight) OVER ()
    FROM weighed ORDER BY log_prior + log_likelihood DESC, position LIMIT top;
    IF NOT FOUND AND top > 0 THEN
        RAISE 'No hypothesis contains all of %, which alpha 1 demands.', given;
    END IF;
END $$;

-- It reads private tables, so only the store's own roles are given it.
REVOKE ALL ON FUNCTION public.best_hypotheses FROM PUBLIC;
GRANT EXECUTE ON FUNCTION public.best_hypotheses TO pg_read_all_data;
