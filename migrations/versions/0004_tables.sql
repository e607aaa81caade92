ALTER TABLE response
    ALTER COLUMN yes DROP NOT NULL,
    ADD COLUMN rating double precision,
    ADD CONSTRAINT response_yes_or_rating CHECK ((yes IS NULL) <> (rating IS NULL)),
    ADD CONSTRAINT response_rating CHECK (rating IS NULL OR total = 1 AND abs(rating) < 'Infinity');

ALTER TABLE participant ALTER COLUMN typicality DROP NOT NULL;

ALTER TABLE estimate
    ADD COLUMN class integer,
    ADD COLUMN term text,
    ADD CONSTRAINT estimate_class CHECK (class >= 1);

CREATE TABLE participant_estimate (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    position integer NOT NULL,
    participant text NOT NULL,
    parameter text NOT NULL,
    mean double precision NOT NULL,
    sd double precision NOT NULL,
    q05 double precision NOT NULL,
    q95 double precision NOT NULL,
    PRIMARY KEY (computation_id, position)
);

CREATE TABLE participant_class (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    position integer NOT NULL,
    participant text NOT NULL,
    class integer NOT NULL,
    probability double precision NOT NULL,
    PRIMARY KEY (computation_id, position),
    CONSTRAINT participant_class_number CHECK (class >= 1)
);

CREATE TABLE held_hypothesis (
    computation_id integer NOT NULL REFERENCES computation (id) ON DELETE CASCADE,
    position integer NOT NULL,
    participant text NOT NULL,
    examples integer[] NOT NULL,
    hypothesis integer NOT NULL,
    probability double precision NOT NULL,
    PRIMARY KEY (computation_id, position)
);
