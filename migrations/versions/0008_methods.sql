-- Write down what stored jobs and simulations meant by leaving it out, and drop what nothing reads.

UPDATE request SET settings = '{"intervals": "independent"}' || settings WHERE kind IN ('fit', 'recovery');

UPDATE computation SET spec = spec #- '{refine,steps}' #- '{refine,keep}' #- '{refine,size}'
WHERE spec -> 'refine' ?| '{steps,keep,size}';

UPDATE computation SET spec = spec - 'plan' || jsonb_build_object('partition', spec -> 'plan')
WHERE kind = 'comparison';

UPDATE computation SET notes = notes - 'warnings' WHERE notes ? 'warnings';

-- No worker measures what a search left out any more, so a job that waits for that has only its search to do.
UPDATE request SET computation_id = search.id
FROM computation AS remainder JOIN computation AS search ON search.key = remainder.spec -> 'spaces' ->> -1
WHERE remainder.id = request.computation_id AND remainder.kind = 'remainder' AND remainder.state <> 'done';

DELETE FROM computation_need
WHERE computation_id IN (SELECT id FROM computation WHERE kind = 'remainder' AND state <> 'done');

DELETE FROM computation WHERE kind = 'remainder' AND state <> 'done';

UPDATE dataset SET provenance = jsonb_set(
    provenance, '{simulated}',
    '{"algorithm_version": 1, "alpha": 0.9, "lapse": 0.1, "guess": 0.5}' || (provenance -> 'simulated'))
WHERE provenance ? 'simulated';

-- The computations that an earlier lotfit planned, and that an upgrade has changed since. No request of today
-- arrives at their keys.
CREATE VIEW carried_over AS
SELECT id AS computation_id FROM computation
WHERE key <> encode(sha256(convert_to(jsonb_build_array(kind, algorithm_version, spec)::text, 'UTF8')), 'hex');

-- An outdated job or dataset makes way for a fresh one. Whatever names it, whoever owns that, follows it.
-- Anything older than it that has its name means another one, which has been deleted.

CREATE FUNCTION rename_request(request_id integer, new_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request;
BEGIN
    PERFORM pg_advisory_xact_lock(7301, 1);
    asked := own_request(request_id);
    UPDATE request SET name = new_name WHERE id = asked.id;
    UPDATE request SET settings = settings || jsonb_build_object('fit', new_name)
    WHERE settings ->> 'fit' = asked.name AND created_at >= asked.created_at;
    UPDATE request SET settings = settings || jsonb_build_object('fits', (
        SELECT jsonb_agg(fit.name ORDER BY position)
        FROM compared_fit AS listed JOIN request AS fit ON fit.id = fit_id WHERE listed.request_id = request.id))
    WHERE settings -> 'fits' ? asked.name;
    UPDATE dataset SET provenance = jsonb_set(provenance, '{simulated,fit}', to_jsonb(new_name))
    WHERE provenance #>> '{simulated,fit}' = asked.name AND created_at >= asked.created_at;
END $$;

CREATE FUNCTION rename_dataset(renamed_id integer, new_name text) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    renamed dataset;
BEGIN
    PERFORM pg_advisory_xact_lock(7301, 1);
    SELECT * INTO renamed FROM dataset WHERE id = renamed_id FOR UPDATE;
    PERFORM require_owner('dataset', renamed.name, renamed.owner);
    UPDATE dataset SET name = new_name WHERE id = renamed.id;
    UPDATE request SET settings = settings || jsonb_build_object('like', new_name)
    WHERE settings ->> 'like' = renamed.name AND created_at >= renamed.created_at;
    UPDATE dataset SET provenance = jsonb_set(provenance, '{simulated,like}', to_jsonb(new_name))
    WHERE provenance #>> '{simulated,like}' = renamed.name AND created_at >= renamed.created_at;
END $$;

-- A failed job is left as it is, since a cancelled one shows no error.
CREATE OR REPLACE FUNCTION cancel_request(request_id integer) RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = lotfit_private, pg_temp AS $$
DECLARE
    asked request := own_request(request_id);
    asked_state text := (SELECT state FROM request_detail WHERE id = asked.id);
BEGIN
    IF asked_state = 'done' THEN
        RAISE 'The % "%" has finished, so there is nothing to cancel.', asked.kind, asked.name;
    END IF;
    UPDATE request SET cancelled = true WHERE id = asked.id AND asked_state <> 'failed';
END $$;

REVOKE ALL ON FUNCTION rename_request, rename_dataset FROM PUBLIC;
