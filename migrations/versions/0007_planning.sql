CREATE TABLE planned_error (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    participants integer NOT NULL,
    position integer NOT NULL,
    nonterminal text,
    name text NOT NULL,
    asked boolean NOT NULL,
    rough boolean NOT NULL,
    se double precision NOT NULL,
    se_low double precision NOT NULL,
    se_high double precision NOT NULL,
    effect double precision,
    power double precision,
    power_low double precision,
    power_high double precision,
    needed integer,
    needed_low integer,
    needed_high integer,
    PRIMARY KEY (computation_id, participants, position)
);

CREATE TABLE chosen_set (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    position integer NOT NULL,
    examples integer[] NOT NULL,
    targets integer[] NOT NULL,
    PRIMARY KEY (computation_id, position)
);

CREATE TABLE design_gain (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    position integer NOT NULL,
    baseline text NOT NULL,
    responses integer NOT NULL,
    gain double precision NOT NULL,
    gain_low double precision NOT NULL,
    gain_high double precision NOT NULL,
    PRIMARY KEY (computation_id, position)
);

CREATE TABLE attribution (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    model integer NOT NULL,
    responses integer NOT NULL,
    stimuli text NOT NULL,
    correct double precision NOT NULL,
    PRIMARY KEY (computation_id, model, responses, stimuli)
);

CREATE VIEW public.power_estimates AS
SELECT job.name AS job, participants, nonterminal, planned.name AS rule, se, se_low, se_high,
    effect, power, power_low, power_high, needed, needed_low, needed_high, rough, position
FROM finished_request AS job JOIN planned_error AS planned USING (computation_id)
WHERE asked;

CREATE VIEW public.power_curves AS
SELECT job.name AS job, participants, nonterminal, planned.name AS rule, se, se_low, se_high,
    effect, power, power_low, power_high, needed, needed_low, needed_high, rough, position
FROM finished_request AS job JOIN planned_error AS planned USING (computation_id);

CREATE VIEW public.design_stimuli AS
SELECT design.name AS design, positives_of(examples) AS examples, negatives_of(examples) AS negatives, target
FROM finished_request AS design JOIN chosen_set USING (computation_id), unnest(targets) AS target;

CREATE VIEW public.design_gains AS
SELECT design.name AS design, baseline, responses, gain, gain_low, gain_high
FROM finished_request AS design JOIN design_gain USING (computation_id);

CREATE VIEW public.design_attributions AS
SELECT design.name AS design, fit.name AS fit, responses, stimuli, correct, model AS position
FROM finished_request AS design
JOIN attribution USING (computation_id)
JOIN compared_fit AS own ON own.request_id = design.id AND own.position = model
JOIN request AS fit ON fit.id = own.fit_id;

COMMENT ON VIEW public.jobs IS 'Every job, with its progress.';
COMMENT ON COLUMN public.jobs.kind IS 'fit, search, comparison, recovery, power, design or likelihood.';
COMMENT ON VIEW public.power_estimates IS 'The standard errors and power that a study of each size asked for would have.';
COMMENT ON COLUMN public.power_estimates.job IS 'Name of the power analysis.';
COMMENT ON COLUMN public.power_estimates.participants IS 'Number of participants in the study, or in each of its two groups.';
COMMENT ON COLUMN public.power_estimates.nonterminal IS 'Nonterminal of the rule. NULL for a parameter.';
COMMENT ON COLUMN public.power_estimates.rule IS 'Name of the rule or parameter, with any class or term.';
COMMENT ON COLUMN public.power_estimates.se IS 'Standard error, clustered by participant, that one such study would have.';
COMMENT ON COLUMN public.power_estimates.se_low IS 'Lower end of the 90% interval that the size of the pilot leaves.';
COMMENT ON COLUMN public.power_estimates.se_high IS 'Upper end of that interval.';
COMMENT ON COLUMN public.power_estimates.effect IS 'The true difference between two groups. NULL if none was given.';
COMMENT ON COLUMN public.power_estimates.power IS 'Probability that a two-sided test at the 5% level finds the effect.';
COMMENT ON COLUMN public.power_estimates.power_low IS 'The power if the error is se_high.';
COMMENT ON COLUMN public.power_estimates.power_high IS 'The power if the error is se_low.';
COMMENT ON COLUMN public.power_estimates.needed IS 'Participants in each group for a power of 80%. NULL if over 20,000, or without an effect.';
COMMENT ON COLUMN public.power_estimates.needed_low IS 'The size needed if the error is se_low.';
COMMENT ON COLUMN public.power_estimates.needed_high IS 'The size needed if the error is se_high.';
COMMENT ON COLUMN public.power_estimates.rough IS 'Whether the estimate is so near a bound, or so little informed, that these figures may be far out.';
COMMENT ON COLUMN public.power_estimates.position IS 'Orders the estimates.';
COMMENT ON VIEW public.power_curves IS 'The same as power_estimates, at sizes from 5 to 20,000.';
COMMENT ON COLUMN public.power_curves.job IS 'Name of the power analysis.';
COMMENT ON COLUMN public.power_curves.participants IS 'Number of participants in the study, or in each of its two groups.';
COMMENT ON COLUMN public.power_curves.nonterminal IS 'Nonterminal of the rule. NULL for a parameter.';
COMMENT ON COLUMN public.power_curves.rule IS 'Name of the rule or parameter, with any class or term.';
COMMENT ON COLUMN public.power_curves.se IS 'Standard error, clustered by participant, that one such study would have.';
COMMENT ON COLUMN public.power_curves.se_low IS 'Lower end of the 90% interval that the size of the pilot leaves.';
COMMENT ON COLUMN public.power_curves.se_high IS 'Upper end of that interval.';
COMMENT ON COLUMN public.power_curves.effect IS 'The true difference between two groups. NULL if none was given.';
COMMENT ON COLUMN public.power_curves.power IS 'Probability that a two-sided test at the 5% level finds the effect.';
COMMENT ON COLUMN public.power_curves.power_low IS 'The power if the error is se_high.';
COMMENT ON COLUMN public.power_curves.power_high IS 'The power if the error is se_low.';
COMMENT ON COLUMN public.power_curves.needed IS 'Participants in each group for a power of 80%. NULL if over 20,000, or without an effect.';
COMMENT ON COLUMN public.power_curves.needed_low IS 'The size needed if the error is se_low.';
COMMENT ON COLUMN public.power_curves.needed_high IS 'The size needed if the error is se_high.';
COMMENT ON COLUMN public.power_curves.rough IS 'Whether the estimate is so near a bound, or so little informed, that these figures may be far out.';
COMMENT ON COLUMN public.power_curves.position IS 'Orders the estimates.';
COMMENT ON VIEW public.design_stimuli IS 'The example sets and targets that a design chose.';
COMMENT ON COLUMN public.design_stimuli.design IS 'Name of the design.';
COMMENT ON COLUMN public.design_stimuli.examples IS 'The positive examples.';
COMMENT ON COLUMN public.design_stimuli.negatives IS 'The negative examples.';
COMMENT ON COLUMN public.design_stimuli.target IS 'A number to ask about.';
COMMENT ON VIEW public.design_gains IS 'How much more a design tells than the stimuli of its pilot, or than random ones.';
COMMENT ON COLUMN public.design_gains.design IS 'Name of the design.';
COMMENT ON COLUMN public.design_gains.baseline IS 'pilot or random.';
COMMENT ON COLUMN public.design_gains.responses IS 'Number of responses in the planned study.';
COMMENT ON COLUMN public.design_gains.gain IS 'How many times as many responses the baseline needs to tell as much, if people are alike. At most 1,000.';
COMMENT ON COLUMN public.design_gains.gain_low IS '5th percentile of the gain, over plausible true weights.';
COMMENT ON COLUMN public.design_gains.gain_high IS '95th percentile of the gain, over plausible true weights.';
COMMENT ON VIEW public.design_attributions IS 'How often data simulated from each of the fits of a design are best predicted by that fit.';
COMMENT ON COLUMN public.design_attributions.design IS 'Name of the design.';
COMMENT ON COLUMN public.design_attributions.fit IS 'Name of the fit that the data were simulated from.';
COMMENT ON COLUMN public.design_attributions.responses IS 'Number of simulated responses.';
COMMENT ON COLUMN public.design_attributions.stimuli IS 'chosen or random.';
COMMENT ON COLUMN public.design_attributions.correct IS 'Share of the simulated studies that were attributed to the right fit.';
COMMENT ON COLUMN public.design_attributions.position IS 'Orders the fits.';
