-- Users call a request a job, so the table of the work behind requests is renamed to computation.

DO $$
DECLARE
    old record;
BEGIN
    FOR old IN
        SELECT attrelid::regclass AS relation FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid
        WHERE relnamespace = 'lotfit_private'::regnamespace AND relkind IN ('r', 'v') AND attname = 'job_id'
    LOOP
        EXECUTE format('ALTER TABLE %s RENAME COLUMN job_id TO computation_id', old.relation);
    END LOOP;
    FOR old IN
        SELECT conrelid::regclass AS relation, conname AS name FROM pg_constraint
        WHERE connamespace = 'lotfit_private'::regnamespace AND conname LIKE '%job%'
    LOOP
        EXECUTE format(
            'ALTER TABLE %s RENAME CONSTRAINT %I TO %I',
            old.relation, old.name, replace(old.name, 'job', 'computation'));
    END LOOP;
END $$;

ALTER TABLE job RENAME TO computation;
ALTER TABLE job_need RENAME TO computation_need;
ALTER SEQUENCE job_id_seq RENAME TO computation_id_seq;
ALTER INDEX job_unfinished RENAME TO computation_unfinished;
ALTER INDEX job_need_by_needed_id RENAME TO computation_need_by_needed_id;
ALTER INDEX request_by_job_id RENAME TO request_by_computation_id;

-- A new kind of request then needs no migration of its own.
ALTER TABLE request DROP CONSTRAINT request_kind;

-- Views follow a renamed table, but the bodies of functions do not. Only the names in these have changed.

DROP FUNCTION ensure_job;

-- Return the computation with this content, making it if it is new. The key is computed here, so that
-- nobody can file a computation under the key of another.
CREATE FUNCTION ensure_computation(
    computation_kind text, version integer, computation_spec jsonb, computation_cost double precision,
    needs text[], OUT computation_id integer, OUT computation_key text
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
BEGIN
    IF NOT needs <@ ARRAY(SELECT key FROM computation WHERE key = ANY (needs)) THEN
        RAISE 'Something that this request rests on has been deleted.';
    ELSIF NOT computation_cost BETWEEN 1e-9 AND 1e30 THEN
        -- Everybody's list of jobs divides by it.
        RAISE 'The cost of a computation must be a positive number.';
    END IF;
    computation_key := encode(
        sha256(convert_to(jsonb_build_array(computation_kind, version, computation_spec)::text, 'UTF8')), 'hex');
    INSERT INTO computation (key, kind, algorithm_version, spec, grammar_digest, data_digest, cost)
    VALUES (computation_key, computation_kind, version, computation_spec,
        computation_spec ->> 'grammar', computation_spec ->> 'data', computation_cost)
    ON CONFLICT (key) DO NOTHING RETURNING id INTO computation_id;
    IF computation_id IS NULL THEN
        SELECT id INTO computation_id FROM computation WHERE key = computation_key;
        RETURN;
    END IF;
    INSERT INTO computation_need
    SELECT ensure_computation.computation_id, need.needed_id
    FROM computation JOIN computation_need AS need ON need.computation_id = computation.id WHERE key = ANY (needs)
    UNION SELECT ensure_computation.computation_id, ensure_computation.computation_id;
    INSERT INTO task (computation_id, stage_number, position) VALUES (ensure_computation.computation_id, 0, 0);
END $$;

REVOKE ALL ON FUNCTION ensure_computation FROM PUBLIC;

CREATE OR REPLACE FUNCTION cancel_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request := own_request(request_id);
BEGIN
    IF NOT asked.cancelled AND (SELECT state FROM computation WHERE id = asked.computation_id) = 'done' THEN
        RAISE 'The % "%" has finished, so there is nothing to cancel.', asked.kind, asked.name;
    END IF;
    UPDATE request SET cancelled = true WHERE id = asked.id;
END $$;

CREATE OR REPLACE FUNCTION retry_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request := own_request(request_id);
    failed integer[] := ARRAY(
        SELECT id FROM computation JOIN computation_need ON needed_id = id
        WHERE computation_id = asked.computation_id AND state = 'failed');
BEGIN
    UPDATE request SET cancelled = false WHERE id = asked.id;
    UPDATE task SET attempts = 0, error = NULL WHERE computation_id = ANY (failed);
    UPDATE computation SET state = 'open', error = NULL WHERE id = ANY (failed) AND state = 'failed';
    NOTIFY lotfit_work;
END $$;

CREATE OR REPLACE FUNCTION delete_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request;
    dependants text;
    unwanted integer[];
BEGIN
    PERFORM pg_advisory_xact_lock(7301, 1);
    asked := own_request(request_id);
    SELECT string_agg(format('"%s"', name), ', ' ORDER BY id) INTO dependants FROM request
    WHERE parent_id = asked.id
       OR id IN (SELECT listed.request_id FROM compared_fit AS listed WHERE fit_id = asked.id);
    IF dependants IS NOT NULL THEN
        RAISE 'Cannot delete "%" while these depend on it: %. Delete them first.', asked.name, dependants;
    END IF;
    DELETE FROM request WHERE id = asked.id;
    unwanted := ARRAY(
        SELECT id FROM computation EXCEPT SELECT needed_id FROM computation_need JOIN request USING (computation_id));
    DELETE FROM computation_need WHERE computation_id = ANY (unwanted);
    DELETE FROM computation WHERE id = ANY (unwanted);
    DELETE FROM content WHERE NOT EXISTS (SELECT FROM computation WHERE grammar_digest = digest)
                          AND NOT EXISTS (SELECT FROM computation WHERE data_digest = digest);
END $$;

CREATE OR REPLACE FUNCTION public.best_hypotheses(fit text, examples integer[], top integer DEFAULT 10)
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
    SELECT finished.computation_id, space_id, spec, domain, searched INTO asked
    FROM finished_request AS finished JOIN space ON space.id = space_id
    WHERE name = best_hypotheses.fit AND kind = 'fit';
    IF NOT FOUND THEN
        RAISE 'There is no finished fit named "%".', best_hypotheses.fit;
    ELSIF cardinality(given) = 0 OR (1 <= ALL (given) AND asked.domain >= ALL (given)) IS NOT TRUE THEN
        RAISE 'Examples must be numbers from 1 to %.', asked.domain;
    ELSIF asked.searched AND NOT EXISTS (
        SELECT FROM prediction WHERE computation_id = asked.computation_id
        AND ARRAY(SELECT unnest(prediction.examples) ORDER BY 1) = ARRAY(SELECT unnest(given) ORDER BY 1)
    ) THEN
        RAISE 'No chain of this fit has searched for %. `lotfit predict --fit` gives them a search of their own.', given;
    END IF;
    alpha := coalesce(
        (SELECT map FROM estimate
         WHERE computation_id = asked.computation_id AND nonterminal IS NULL AND name = 'alpha'),
        nullif(asked.spec #>> '{noise,alpha}', 'fit')::double precision);
    log_probability := ARRAY(
        SELECT ln(coalesce(map, space_rule.initial)) FROM space_rule
        LEFT JOIN estimate ON computation_id = asked.computation_id
            AND estimate.nonterminal = space_rule.nonterminal AND name = rule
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
