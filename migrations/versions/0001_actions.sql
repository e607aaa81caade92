-- What members may do beyond inserting, and the guards on what they insert.
-- Inside these functions current_user owns the store, and session_user is the caller.

CREATE SEQUENCE claim_number;

CREATE FUNCTION is_administrator() RETURNS boolean
LANGUAGE sql STABLE SECURITY DEFINER SET search_path = lotfit_private, pg_temp
RETURN pg_has_role(session_user, current_user, 'MEMBER');

-- Rows may be added to a dataset or a request only in the transaction that makes it.
CREATE FUNCTION guard_parent() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    refused boolean;
BEGIN
    EXECUTE format(
        'SELECT EXISTS (
            SELECT FROM (SELECT DISTINCT %I AS id FROM added) AS child LEFT JOIN %I AS parent USING (id)
            WHERE parent.id IS NULL
               OR NOT (is_administrator() OR parent.owner = session_user AND parent.created_at = now()))',
        TG_ARGV[0] || '_id', TG_ARGV[0]) INTO refused;
    IF refused THEN
        RAISE insufficient_privilege USING MESSAGE = format('A stored %s never changes.', TG_ARGV[0]);
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER guard AFTER INSERT ON example_set REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_parent('dataset');
CREATE TRIGGER guard AFTER INSERT ON participant REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_parent('dataset');
CREATE TRIGGER guard AFTER INSERT ON response REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_parent('dataset');
CREATE TRIGGER guard AFTER INSERT ON exclusion REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_parent('request');
CREATE TRIGGER guard AFTER INSERT ON compared_fit REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_parent('request');

CREATE FUNCTION guard_references() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
BEGIN
    IF EXISTS (
        SELECT FROM (
            SELECT dataset_id, min(least(example_set, participant, target - 1)) AS lowest,
                   max(target) AS target, max(participant) AS participant, max(example_set) AS example_set
            FROM added GROUP BY dataset_id
        ) AS used JOIN dataset ON dataset.id = used.dataset_id
        WHERE used.lowest < 0 OR used.target > dataset.domain OR used.participant >= dataset.participants
           OR used.example_set >= (SELECT count(*) FROM example_set WHERE dataset_id = dataset.id)
    ) THEN
        RAISE foreign_key_violation USING MESSAGE = 'A response lies outside its dataset.';
    END IF;
    RETURN NULL;
END $$;

CREATE TRIGGER references_exist AFTER INSERT ON response REFERENCING NEW TABLE AS added
    FOR EACH STATEMENT EXECUTE FUNCTION guard_references();

CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    RAISE insufficient_privilege USING MESSAGE = 'A finished job never changes.';
END $$;

CREATE TRIGGER finished BEFORE UPDATE ON job
    FOR EACH ROW WHEN (OLD.state = 'done') EXECUTE FUNCTION refuse_change();

-- Return the job with this content, making it if it is new. The key is computed here, so that
-- nobody can file a computation under the key of another.
CREATE FUNCTION ensure_job(
    job_kind text, version integer, job_spec jsonb, job_cost double precision, needs text[],
    OUT job_id integer, OUT job_key text
) LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
BEGIN
    IF NOT needs <@ ARRAY(SELECT key FROM job WHERE key = ANY (needs)) THEN
        RAISE 'Something that this request rests on has been deleted.';
    ELSIF NOT job_cost BETWEEN 1e-9 AND 1e30 THEN
        -- Everybody's list of jobs divides by it.
        RAISE 'The cost of a job must be a positive number.';
    END IF;
    job_key := encode(sha256(convert_to(jsonb_build_array(job_kind, version, job_spec)::text, 'UTF8')), 'hex');
    INSERT INTO job (key, kind, algorithm_version, spec, grammar_digest, data_digest, cost)
    VALUES (job_key, job_kind, version, job_spec, job_spec ->> 'grammar', job_spec ->> 'data', job_cost)
    ON CONFLICT (key) DO NOTHING RETURNING id INTO job_id;
    IF job_id IS NULL THEN
        SELECT id INTO job_id FROM job WHERE key = job_key;
        RETURN;
    END IF;
    INSERT INTO job_need
    SELECT ensure_job.job_id, need.needed_id FROM job JOIN job_need AS need ON need.job_id = job.id WHERE key = ANY (needs)
    UNION SELECT ensure_job.job_id, ensure_job.job_id;
    INSERT INTO task (job_id, stage_number, position) VALUES (ensure_job.job_id, 0, 0);
END $$;

CREATE FUNCTION require_owner(what text, name text, owner text) RETURNS void
LANGUAGE plpgsql SET search_path = lotfit_private, pg_temp AS $$
BEGIN
    IF owner IS NULL THEN
        RAISE 'That % has been deleted.', what;
    ELSIF owner <> session_user AND NOT is_administrator() THEN
        RAISE 'The % "%" belongs to %. Only they or an administrator may change it.', what, name, owner;
    END IF;
END $$;

CREATE FUNCTION own_request(request_id integer) RETURNS request
LANGUAGE plpgsql SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request;
BEGIN
    SELECT * INTO asked FROM request WHERE id = request_id FOR UPDATE;
    PERFORM require_owner(coalesce(asked.kind, 'job'), asked.name, asked.owner);
    RETURN asked;
END $$;

CREATE FUNCTION cancel_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request := own_request(request_id);
BEGIN
    IF NOT asked.cancelled AND (SELECT state FROM job WHERE id = asked.job_id) = 'done' THEN
        RAISE 'The % "%" has finished, so there is nothing to cancel.', asked.kind, asked.name;
    END IF;
    UPDATE request SET cancelled = true WHERE id = asked.id;
END $$;

CREATE FUNCTION retry_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request := own_request(request_id);
    failed integer[] := ARRAY(
        SELECT id FROM job JOIN job_need ON needed_id = id WHERE job_id = asked.job_id AND state = 'failed');
BEGIN
    UPDATE request SET cancelled = false WHERE id = asked.id;
    UPDATE task SET attempts = 0, error = NULL WHERE job_id = ANY (failed);
    UPDATE job SET state = 'open', error = NULL WHERE id = ANY (failed) AND state = 'failed';
    NOTIFY lotfit_work;
END $$;

-- Whoever queues holds the lock (7301, 1) too, so nothing is collected while it is being reused.
CREATE FUNCTION delete_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request;
    dependants text;
    unwanted integer[];
BEGIN
    PERFORM pg_advisory_xact_lock(7301, 1);
    asked := own_request(request_id);
    SELECT string_agg(format('"%s"', name), ', ' ORDER BY id) INTO dependants FROM request
    WHERE parent_id = asked.id OR id IN (SELECT listed.request_id FROM compared_fit AS listed WHERE fit_id = asked.id);
    IF dependants IS NOT NULL THEN
        RAISE 'Cannot delete "%" while these depend on it: %. Delete them first.', asked.name, dependants;
    END IF;
    DELETE FROM request WHERE id = asked.id;
    unwanted := ARRAY(SELECT id FROM job EXCEPT SELECT needed_id FROM job_need JOIN request USING (job_id));
    DELETE FROM job_need WHERE job_id = ANY (unwanted);
    DELETE FROM job WHERE id = ANY (unwanted);
    DELETE FROM content WHERE NOT EXISTS (SELECT FROM job WHERE grammar_digest = digest)
                          AND NOT EXISTS (SELECT FROM job WHERE data_digest = digest);
END $$;

CREATE FUNCTION delete_dataset(doomed_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    doomed dataset;
    dependants text;
BEGIN
    SELECT * INTO doomed FROM dataset WHERE id = doomed_id FOR UPDATE;
    PERFORM require_owner('dataset', doomed.name, doomed.owner);
    SELECT string_agg(format('"%s"', name), ', ' ORDER BY id) INTO dependants
    FROM request WHERE dataset_id = doomed_id;
    IF dependants IS NOT NULL THEN
        RAISE 'Cannot delete "%" while these depend on it: %. Delete them first.', doomed.name, dependants;
    END IF;
    DELETE FROM response WHERE dataset_id = doomed_id;
    DELETE FROM dataset WHERE id = doomed_id;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA lotfit_private FROM PUBLIC;
