-- What a fit's intervals generalise over, the use of rules whose weights the data do not identify, and the
-- score of a constant prediction.

ALTER TABLE estimate
    ADD COLUMN use double precision,
    ADD COLUMN use_q05 double precision,
    ADD COLUMN use_q95 double precision;

ALTER TABLE score ADD COLUMN baseline double precision;

CREATE OR REPLACE VIEW central_estimate AS SELECT * FROM estimate WHERE class IS NULL AND term IS NULL;

CREATE VIEW diverging_chain AS SELECT computation_id, chain, state FROM chain WHERE divergences > 0;

CREATE OR REPLACE VIEW public.fits AS
SELECT detail.name AS fit, dataset, detail.grammar, space_id AS space, state, detail.settings, detail.owner,
    detail.created_at, finished_at, parent.name AS parent, detail.lotfit_version, algorithm_version,
    coalesce(detail.spec ->> 'intervals', 'independent') AS intervals
FROM request_detail AS detail LEFT JOIN request AS parent ON parent.id = detail.parent_id
WHERE detail.kind = 'fit';

CREATE OR REPLACE VIEW public.rule_estimates AS
SELECT fit.name AS fit, nonterminal, estimate.name AS rule, initial, map, mean, sd, q05, q95, r_hat, ess_bulk,
    ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position, use, use_q05, use_q95
FROM finished_request AS fit,
    LATERAL (
        SELECT * FROM central_estimate WHERE computation_id = fit.computation_id AND nonterminal IS NOT NULL OFFSET 0
    ) AS estimate;

CREATE OR REPLACE VIEW public.fit_summaries AS
SELECT name AS fit, stage, responses, log_likelihood, log_score, r2_cells, r2_binned, noise_ceiling, rmse, baseline
FROM finished_request AS fit, LATERAL (SELECT * FROM score WHERE computation_id = fit.computation_id OFFSET 0) AS score;

COMMENT ON COLUMN public.fits.intervals IS
    'What the draws and intervals generalise over: participants, stimuli, or independent responses.';
COMMENT ON COLUMN public.rule_estimates.use IS
    'The rule''s share of its nonterminal''s uses, among hypotheses that are not empty. NULL unless the limit on recursion sets its weight.';
COMMENT ON COLUMN public.rule_estimates.use_q05 IS 'Lower end of the 90% interval of use.';
COMMENT ON COLUMN public.rule_estimates.use_q95 IS 'Upper end of the 90% interval of use.';
COMMENT ON COLUMN public.fit_summaries.baseline IS 'The log_score of one constant prediction for all responses.';

DO $$
DECLARE
    view_name text;
BEGIN
    FOREACH view_name IN ARRAY ARRAY['rule_estimates', 'parameter_estimates', 'class_estimates', 'population_estimates'] LOOP
        EXECUTE format('COMMENT ON COLUMN public.%I.sd IS %L', view_name,
            'Standard deviation of the draws, which generalise over the unit in fits.intervals.');
        EXECUTE format('COMMENT ON COLUMN public.%I.q05 IS %L', view_name, '5% quantile of the draws.');
        EXECUTE format('COMMENT ON COLUMN public.%I.q95 IS %L', view_name, '95% quantile of the draws.');
    END LOOP;
END $$;
