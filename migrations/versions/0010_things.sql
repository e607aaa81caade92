-- A table of things is a list of rows of text, of which the first is its header.
ALTER TABLE dataset ADD COLUMN things jsonb;
CREATE OR REPLACE VIEW dataset_detail AS SELECT * FROM dataset;

CREATE TABLE chosen_input (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    sequence text NOT NULL,
    trial integer NOT NULL,
    place integer NOT NULL,
    features jsonb NOT NULL,
    label text,
    asked boolean NOT NULL,
    PRIMARY KEY (computation_id, sequence, trial, place)
);

CREATE VIEW public.things AS
SELECT name AS dataset, (place - 1)::integer AS number, cells ->> 0 AS name,
    (
        SELECT jsonb_object_agg(things -> 0 ->> feature, cells -> feature)
        FROM generate_series(1, jsonb_array_length(cells) - 1) AS feature
    ) AS features
FROM dataset, jsonb_array_elements(things) WITH ORDINALITY AS thing (cells, place)
WHERE place > 1;

CREATE VIEW public.design_sequences AS
SELECT design.name AS design, sequence, trial, place AS position, features AS input, label, asked
FROM finished_request AS design JOIN chosen_input USING (computation_id);

COMMENT ON VIEW public.things IS 'The things of each dataset that has them. Other views give a thing by its number.';
COMMENT ON COLUMN public.things.dataset IS 'Name of the dataset.';
COMMENT ON COLUMN public.things.number IS 'The number that stands for it among examples and targets, from 1.';
COMMENT ON COLUMN public.things.name IS 'Its name.';
COMMENT ON COLUMN public.things.features IS 'The value of each of its features, as text.';
COMMENT ON VIEW public.design_sequences IS 'The sequences that a design chose, with a row for each input.';
COMMENT ON COLUMN public.design_sequences.design IS 'Name of the design.';
COMMENT ON COLUMN public.design_sequences.sequence IS 'Name of the sequence.';
COMMENT ON COLUMN public.design_sequences.trial IS 'Number of the trial.';
COMMENT ON COLUMN public.design_sequences.position IS 'Position of the input in its trial.';
COMMENT ON COLUMN public.design_sequences.input IS 'The value of each of its columns.';
COMMENT ON COLUMN public.design_sequences.label IS 'The label to show for it afterwards, if any.';
COMMENT ON COLUMN public.design_sequences.asked IS 'True if people are to respond to it.';
COMMENT ON COLUMN public.datasets.universe IS 'The kind of experiment: numbers, objects, functions or things.';
