COMMENT ON FUNCTION public.best_hypotheses IS
    'The most probable hypotheses given the examples and any negative examples, under a fit''s MAP.';

-- A column takes its 'view.column' entry, or else the entry for its bare name. With neither, it
-- keeps its comment, and a new column takes that of its namesake in rule_estimates or hypotheses.
DO $$
DECLARE
    views constant jsonb := '{
        "cells": "Yes counts or mean ratings by example set and target, before exclusions.",
        "lambda_samples": "Posterior draws of the fitted rules. If people differ, of the population''s centre or the mean over classes.",
        "parameter_samples": "Posterior draws of each fitted parameter that is not a rule, such as alpha or slope.",
        "rule_estimates": "Summaries of each fitted rule probability. If people differ, of the population''s centre or the mean over classes.",
        "parameter_estimates": "Summaries of each fitted parameter that is not a rule, such as alpha or slope.",
        "class_estimates": "Summaries of each class''s share, rule probabilities and other parameters.",
        "population_estimates": "Summaries of how much people vary, and of the effects of covariates.",
        "participant_estimates": "Each participant''s own value of what varies.",
        "participant_classes": "How probable it is that each participant belongs to each class.",
        "participant_hypotheses": "Under the decision sample, the hypothesis that a participant most probably held for an example set, at the MAP."
    }';
    columns constant jsonb := '{
        "baseline_log_score": "Held-out log score of always predicting the yes rate, or the mean rating, of the other folds.",
        "class": "Number of the class, from 1, which is the largest.",
        "class_estimates.parameter": "share, a parameter such as lapse, or a rule written like Start.math.",
        "class_estimates.position": "The order in which the estimates are listed.",
        "datasets.participants": "Number of participants; 0 if the data name none, as with counts.",
        "examples": "The positive examples, in the order shown. With negatives, they identify the example set.",
        "log_likelihood": "log_score times the responses. Under the paper''s model it also has the binomial coefficients.",
        "log_score": "Log of the joint probability of the responses, divided by their number. For ratings, of their density.",
        "mean_rating": "Mean of the cell''s ratings, on a scale of 0 to 1. NULL for yes/no data.",
        "negatives": "The negative examples, in the order shown. Empty if there are none.",
        "noise_ceiling": "The r2_cells that a perfect model could expect, given sampling noise. NULL for ratings.",
        "parameter": "Name of the parameter, such as alpha, size_exponent or rating_sd.",
        "participant": "The participant''s id, as text.",
        "participant_classes.position": "The order in which the rows are listed.",
        "participant_classes.probability": "Posterior probability that the participant belongs to the class.",
        "participant_estimates.parameter": "A parameter such as lapse, or a rule written like Start.math.",
        "participant_estimates.position": "The order in which the estimates are listed.",
        "participant_estimates.sd": "Posterior standard deviation.",
        "participant_hypotheses.position": "The order in which the rows are listed.",
        "participant_hypotheses.probability": "Probability that the participant held a hypothesis with this extension, given their answers.",
        "population_estimates.parameter": "What varies: a parameter such as lapse, a nonterminal, or a rule written like Start.math.",
        "population_estimates.position": "The order in which the estimates are listed.",
        "provenance": "The files, their hashes and any scale of ratings, or how the data were simulated.",
        "r2_cells": "Squared correlation of P(yes) and the human share of yes or mean rating, over cells.",
        "rating": "The rating, rescaled to 0..1. A simulated one may lie outside. NULL for yes/no data.",
        "fit_summaries.rmse": "Root mean squared difference of P(yes) and the human share of yes or mean rating, over cells.",
        "recoveries.rule": "Name of the rule, or of a parameter such as alpha, which has no nonterminal.",
        "recovery_replicates.rule": "Name of the rule, or of a parameter such as alpha, which has no nonterminal.",
        "lambda_samples.rule": "Name of the rule.",
        "rule_estimates.rule": "Name of the rule.",
        "response": "True for yes. NULL for ratings.",
        "sd": "Posterior standard deviation. The paper''s model takes responses as independent: see clustered_se.",
        "term": "sd for the spread between people, or a covariate such as age or group=child. Both are in log odds or logs.",
        "typicality": "Sum of the log shares of participants who gave the same answers. NULL for ratings.",
        "yes": "Number of yes responses. NULL for ratings."
    }';
    described record;
BEGIN
    FOR described IN SELECT * FROM jsonb_each_text(views) LOOP
        EXECUTE format('COMMENT ON VIEW public.%I IS %L', described.key, described.value);
    END LOOP;
    FOR described IN
        SELECT relname, attname, coalesce(
            columns ->> (relname || '.' || attname), columns ->> attname, col_description(attrelid, attnum), (
                SELECT col_description(namesake.attrelid, namesake.attnum) FROM pg_attribute AS namesake
                WHERE namesake.attrelid IN ('public.rule_estimates'::regclass, 'public.hypotheses'::regclass)
                  AND namesake.attname = own.attname)
        ) AS comment
        FROM pg_class JOIN pg_attribute AS own ON attrelid = pg_class.oid
        -- The schema may also hold a lab's own views.
        WHERE relnamespace = 'public'::regnamespace AND (views ? relname OR relname IN (
            'datasets', 'participants', 'trials', 'search_chains', 'fit_coverage', 'predictions', 'fit_summaries',
            'comparisons', 'comparison_folds', 'recoveries', 'recovery_replicates'))
    LOOP
        EXECUTE format('COMMENT ON COLUMN public.%I.%I IS %L', described.relname, described.attname, described.comment);
    END LOOP;
END $$;
