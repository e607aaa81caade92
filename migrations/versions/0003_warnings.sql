-- Every upgrade fills this table afresh for the stored fits. See lotfit.store.admin.rescoring.
CREATE TABLE lotfit_private.warning (
    computation_id integer NOT NULL REFERENCES lotfit_private.computation (id) ON DELETE CASCADE,
    position integer NOT NULL,
    text text NOT NULL,
    PRIMARY KEY (computation_id, position)
);

CREATE OR REPLACE VIEW public.fit_warnings AS
SELECT name AS fit, text AS warning, position
FROM lotfit_private.finished_request JOIN lotfit_private.warning USING (computation_id);

COMMENT ON COLUMN public.fit_warnings.position IS 'The order in which a summary shows the warnings, from 0.';

-- When the task last failed to write because the disk was full, unless it has written since.
ALTER TABLE lotfit_private.task ADD COLUMN disk_full_at timestamp with time zone;

-- A waiting task is tried again every few seconds, so an old time means that nobody wants it any more.
CREATE VIEW lotfit_private.task_without_room AS
SELECT computation_id, disk_full_at FROM lotfit_private.task
WHERE state = 'running' AND disk_full_at IS NOT NULL
   OR state = 'queued' AND disk_full_at > now() - interval '1 minute';
