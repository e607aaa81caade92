-- Private views. With the public ones, they are all that reading through Python needs.

CREATE VIEW schema_revision AS SELECT version_num AS revision FROM alembic_version;

-- A request counts as running only while a worker has lately been seen on it.
CREATE VIEW request_detail AS
SELECT request.*, dataset.name AS dataset, job.space_id, job.algorithm_version, job.key, job.spec, job.notes,
    job.arrays, job.finished_at,
    CASE
        WHEN request.cancelled THEN 'cancelled'
        WHEN job.state = 'done' THEN 'done'
        ELSE (
            SELECT CASE
                WHEN bool_or(needed.state = 'failed') THEN 'failed'
                WHEN max(task.heartbeat_at) > now() - interval '15 seconds' THEN 'running'
                ELSE 'queued' END
            FROM job_need JOIN job AS needed ON needed.id = needed_id LEFT JOIN task ON task.job_id = needed.id
            WHERE job_need.job_id = job.id)
    END AS state
FROM request JOIN job ON job.id = request.job_id LEFT JOIN dataset ON dataset.id = request.dataset_id;

CREATE VIEW finished_request AS
SELECT request.id, request.name, request.kind, request.job_id, job.space_id, job.spec, job.notes
FROM request JOIN job ON job.id = request.job_id
WHERE job.state = 'done' AND NOT request.cancelled;

CREATE VIEW dataset_detail AS SELECT * FROM dataset;
CREATE VIEW example_set_detail AS SELECT * FROM example_set;
CREATE VIEW participant_detail AS SELECT * FROM participant;
CREATE VIEW response_detail AS SELECT * FROM response;
CREATE VIEW content_detail AS SELECT * FROM content;
CREATE VIEW space_detail AS SELECT space.*, job.key, job.spec FROM space JOIN job ON job.id = space.job_id;
CREATE VIEW draw_detail AS SELECT * FROM draw;
CREATE VIEW prediction_detail AS SELECT * FROM prediction;

-- Public views.

-- By default a table gets statistics only at 50 rows. Without them the planner takes a dataset's trials for a
-- handful of rows, and joins them by nested loops.
ALTER TABLE dataset SET (autovacuum_analyze_threshold = 0);
ALTER TABLE request SET (autovacuum_analyze_threshold = 0);
ALTER TABLE space SET (autovacuum_analyze_threshold = 0);

CREATE VIEW public.datasets AS
SELECT name AS dataset, participants, responses,
    (SELECT count(*)::integer FROM example_set WHERE dataset_id = id) AS example_sets,
    domain, owner, created_at, provenance
FROM dataset;

CREATE VIEW public.participants AS
SELECT dataset.name AS dataset, participant.name AS participant, participant.responses, typicality,
    participant.attributes
FROM dataset JOIN participant ON participant.dataset_id = dataset.id;

-- The outer joins always match, and coalesce only keeps them outer. Inner joins on dataset_id would each divide
-- the planner's estimate by the number of datasets, until it joined this view to others by nested loops.
CREATE VIEW public.trials AS
SELECT dataset.name AS dataset, coalesce(participant.name, '') AS participant, trial,
    coalesce(examples, '{}') AS examples, target, yes = 1 AS response, rt_ms,
    coalesce(participant.attributes, '{}') || coalesce(response.attributes, '{}') AS attributes
FROM dataset
JOIN response ON response.dataset_id = dataset.id
LEFT JOIN participant ON participant.dataset_id = response.dataset_id AND participant.position = response.participant
LEFT JOIN example_set ON example_set.dataset_id = response.dataset_id AND example_set.position = response.example_set
WHERE response.participant IS NOT NULL;

CREATE VIEW public.cells AS
SELECT dataset.name AS dataset, examples, target, yes, total
FROM dataset
CROSS JOIN LATERAL (
    SELECT coalesce(examples, '{}') AS examples, target, yes, total
    FROM (
        SELECT example_set, target, sum(yes) AS yes, sum(total) AS total
        FROM response WHERE dataset_id = dataset.id GROUP BY example_set, target
    ) AS counted
    LEFT JOIN example_set ON example_set.dataset_id = dataset.id AND example_set.position = counted.example_set
) AS cell;

CREATE VIEW public.spaces AS
SELECT space.id AS space, searched, hypotheses, extensions, domain, convert_from(bytes, 'UTF8') AS grammar_text
FROM space JOIN job ON job.id = space.job_id JOIN content ON content.digest = job.grammar_digest;

CREATE VIEW public.hypotheses AS
SELECT space_id AS space, position AS hypothesis, expression, extension, bit_count(extension)::integer AS size,
    log_prior,
    (
        SELECT jsonb_object_agg(nonterminal, counts) FROM (
            SELECT nonterminal, jsonb_object_agg(rule, uses) AS counts FROM (
                SELECT nonterminal, rule, count(*) AS uses
                FROM unnest(tree) AS node
                JOIN space_rule ON space_rule.space_id = hypothesis.space_id AND space_rule.position = node
                GROUP BY nonterminal, rule
            ) AS by_rule GROUP BY nonterminal
        ) AS by_nonterminal
    ) AS rule_counts
FROM hypothesis;

CREATE VIEW public.search_chains AS
SELECT space.id AS space, examples, (spec ->> 'steps')::bigint AS steps, coverage
FROM space JOIN job ON job.id = space.job_id JOIN coverage ON coverage.job_id = job.id
WHERE job.kind = 'space';

CREATE VIEW public.fits AS
SELECT detail.name AS fit, dataset, detail.grammar, space_id AS space, state, detail.settings, detail.owner,
    detail.created_at, finished_at, parent.name AS parent, detail.lotfit_version, algorithm_version
FROM request_detail AS detail LEFT JOIN request AS parent ON parent.id = detail.parent_id
WHERE detail.kind = 'fit';

CREATE VIEW public.jobs AS
SELECT name, kind, owner, state,
    CASE state WHEN 'done' THEN 1 ELSE coalesce(unfinished.progress, 0) END AS progress,
    CASE WHEN state = 'running' THEN unfinished.seconds_left END AS seconds_left,
    CASE state WHEN 'failed' THEN unfinished.error END AS error,
    created_at, finished_at, algorithm_version
FROM request_detail AS detail
CROSS JOIN LATERAL (
    SELECT sum(cost * share) / sum(cost) AS progress, min(error) AS error,
        sum(busy) / nullif(sum(cost * share), 0) * sum(cost * (1 - share)) / greatest(sum(running), 1) AS seconds_left
    FROM (
        SELECT job.cost, job.error, job.busy_seconds AS busy, count(task.claim) AS running,
            CASE job.state WHEN 'done' THEN 1 ELSE
                progress_from + (progress_to - progress_from) * coalesce(avg(task.progress), 0) END AS share
        FROM job_need JOIN job ON job.id = needed_id
        LEFT JOIN task ON task.job_id = job.id AND task.stage_number = job.stage_number
        WHERE job_need.job_id = detail.job_id AND detail.finished_at IS NULL
          AND (job.finished_at IS NULL OR job.finished_at > detail.created_at)
        GROUP BY job.id
    ) AS parts
) AS unfinished;

CREATE VIEW public.workers AS
SELECT name AS worker, host, pid, processes, lotfit_version, algorithm_version, reaches_broker, heartbeat_at
FROM worker WHERE heartbeat_at > now() - interval '15 seconds';

CREATE VIEW public.exclusions AS
SELECT name AS fit, participant, criterion, responses, whole, value
FROM request JOIN exclusion ON exclusion.request_id = request.id WHERE kind = 'fit';

-- OFFSET 0 makes the planner find the fit first and then its rows. Left alone, it may start from every fit's.

CREATE VIEW public.lambda_samples AS
SELECT fit.name AS fit, chain, (sample.number - 1)::integer AS draw, nonterminal, estimate.name AS rule,
    sample.weight, sample.probability
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE job_id = fit.job_id AND nonterminal IS NOT NULL OFFSET 0) AS estimate,
    LATERAL (SELECT * FROM draw WHERE job_id = estimate.job_id AND position = estimate.position OFFSET 0) AS draw,
    unnest(draw.weight, draw.value) WITH ORDINALITY AS sample (weight, probability, number);

CREATE VIEW public.parameter_samples AS
SELECT fit.name AS fit, chain, (sample.number - 1)::integer AS draw, estimate.name AS parameter, sample.value
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE job_id = fit.job_id AND nonterminal IS NULL OFFSET 0) AS estimate,
    LATERAL (SELECT * FROM draw WHERE job_id = estimate.job_id AND position = estimate.position OFFSET 0) AS draw,
    unnest(draw.value) WITH ORDINALITY AS sample (value, number);

CREATE VIEW public.rule_estimates AS
SELECT fit.name AS fit, nonterminal, estimate.name AS rule, initial, map, mean, sd, q05, q95, r_hat, ess_bulk,
    ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE job_id = fit.job_id AND nonterminal IS NOT NULL OFFSET 0) AS estimate;

CREATE VIEW public.parameter_estimates AS
SELECT fit.name AS fit, estimate.name AS parameter, initial, map, mean, sd, q05, q95, r_hat, ess_bulk,
    ess_tail, clustered_se, clustered_q05, clustered_q95, flag, position
FROM finished_request AS fit,
    LATERAL (SELECT * FROM estimate WHERE job_id = fit.job_id AND nonterminal IS NULL OFFSET 0) AS estimate;

CREATE VIEW public.fit_chains AS
SELECT name AS fit, chain, draws, divergences, acceptance, evaluations
FROM finished_request JOIN chain USING (job_id);

CREATE VIEW public.fit_warnings AS
SELECT name AS fit, warning
FROM finished_request, jsonb_array_elements_text(notes -> 'warnings') AS warning WHERE kind = 'fit';

CREATE VIEW public.fit_coverage AS
SELECT name AS fit, at_map.examples, at_start.coverage AS coverage_initial, at_map.coverage AS coverage_map
FROM finished_request AS fit
JOIN coverage AS at_map USING (job_id)
JOIN job AS search ON search.key = fit.spec ->> 'space'
JOIN coverage AS at_start ON at_start.job_id = search.id AND at_start.position = at_map.position
WHERE fit.kind = 'fit';

-- generate_series, unlike WITH ORDINALITY, has the planner expect many cells, and so avoid nested loops.
CREATE VIEW public.predictions AS
SELECT name AS fit, examples, cell.target, cell.yes::bigint, cell.total::bigint,
    cell.p_initial, cell.p_map, cell.p_mean, cell.p_q05, cell.p_q95
FROM finished_request AS fit
CROSS JOIN LATERAL (SELECT * FROM prediction WHERE job_id = fit.job_id OFFSET 0) AS prediction
CROSS JOIN LATERAL ROWS FROM (
    generate_series(1, cardinality(total)), unnest(yes), unnest(total),
    unnest(p_initial), unnest(p_map), unnest(p_mean), unnest(p_q05), unnest(p_q95)
) AS cell (target, yes, total, p_initial, p_map, p_mean, p_q05, p_q95)
WHERE cell.total > 0;

CREATE VIEW public.fit_summaries AS
SELECT name AS fit, stage, responses, log_likelihood, log_score, r2_cells, r2_binned, noise_ceiling, rmse
FROM finished_request AS fit, LATERAL (SELECT * FROM score WHERE job_id = fit.job_id OFFSET 0) AS score;

CREATE VIEW public.comparison_folds AS
SELECT comparison.name AS comparison, nullif(fold, -1) AS fold, fit.name AS fit, responses, log_score, r2_cells,
    best.name AS best_fit, log_score_difference, log_score_difference_se, r2_cells_difference,
    r2_cells_difference_se, baseline_log_score, noise_ceiling
FROM finished_request AS comparison JOIN held_out_score USING (job_id)
JOIN compared_fit AS own ON own.request_id = comparison.id AND own.position = model
JOIN compared_fit AS leader ON leader.request_id = comparison.id AND leader.position = best_model
JOIN request AS fit ON fit.id = own.fit_id
JOIN request AS best ON best.id = leader.fit_id;

CREATE VIEW public.comparisons AS
SELECT comparison, fit, responses, log_score, r2_cells, best_fit, log_score_difference, log_score_difference_se,
    r2_cells_difference, r2_cells_difference_se, baseline_log_score, noise_ceiling
FROM comparison_folds WHERE fold IS NULL;

CREATE VIEW public.recovery_replicates AS
SELECT recovery.name AS recovery, replicate, nonterminal, recovered.name AS rule, truth, mean, q05, q95, rank,
    r_hat, divergences, position
FROM finished_request AS recovery JOIN recovered USING (job_id);

CREATE VIEW public.recoveries AS
SELECT recovery, nonterminal, rule, count(*)::integer AS replicates, avg(mean - truth) AS bias,
    stddev(mean - truth) / sqrt(count(*)) AS bias_se, sqrt(avg((mean - truth) ^ 2)) AS rmse,
    avg((truth BETWEEN q05 AND q95)::integer)::double precision AS covered_90, position
FROM recovery_replicates GROUP BY recovery, nonterminal, rule, position;
