CREATE SCHEMA IF NOT EXISTS lockstep;

CREATE TABLE lockstep.deployment (
    one            boolean PRIMARY KEY DEFAULT true CHECK (one),
    schema_version integer NOT NULL,
    key_id         text NOT NULL
);

CREATE TABLE lockstep.sessions (
    id          text COLLATE "C" PRIMARY KEY,
    -- The head of the record, and a MAC over it. A repair or a restore makes a new incarnation.
    incarnation text NOT NULL,
    seq         bigint NOT NULL,
    hash        bytea NOT NULL,
    seal        bytea NOT NULL,
    -- Counts changes to stored rows, so that running servers verify them again.
    edits       bigint NOT NULL DEFAULT 0,
    -- What lists are filtered by. It grants nothing.
    started     bigint NOT NULL,
    workflow    text NOT NULL,
    owner       text NOT NULL,
    workspace   text NOT NULL,
    status      text NOT NULL,
    open        boolean NOT NULL,
    asking      boolean NOT NULL
) WITH (fillfactor = 70); -- most commits then touch no index

CREATE INDEX ON lockstep.sessions (started DESC, id);
CREATE INDEX ON lockstep.sessions (workflow, started DESC, id);
CREATE INDEX ON lockstep.sessions (owner, started DESC, id);
CREATE INDEX ON lockstep.sessions (started DESC, id) WHERE open;
CREATE INDEX ON lockstep.sessions (started DESC, id) WHERE asking;

-- The rows of one commit, as JSON lines, up to the row seq.
CREATE TABLE lockstep.batches (
    session text COLLATE "C" NOT NULL,
    seq     bigint NOT NULL,
    hash    bytea NOT NULL,
    lines   bytea NOT NULL,
    mac     bytea NOT NULL,
    PRIMARY KEY (session, seq)
) WITH (toast_tuple_target = 8160); -- compressing a call's rows costs more than writing them

CREATE TABLE lockstep.snapshots (
    session text COLLATE "C" PRIMARY KEY,
    format  integer NOT NULL,
    seq     bigint NOT NULL,
    state   bytea NOT NULL,
    mac     bytea NOT NULL
);

-- The batches that a repair has put aside.
CREATE TABLE lockstep.damaged (LIKE lockstep.batches, repaired timestamptz NOT NULL DEFAULT now());

CREATE FUNCTION lockstep.count_edit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE lockstep.sessions SET edits = edits + 1 WHERE id = OLD.session;
    RETURN NULL;
END $$;

CREATE TRIGGER count_edit AFTER UPDATE OR DELETE ON lockstep.batches FOR EACH ROW EXECUTE FUNCTION lockstep.count_edit();

CREATE TABLE lockstep.models (
    digest text PRIMARY KEY,
    bundle bytea NOT NULL
);

CREATE TABLE lockstep.items (
    kind    text COLLATE "C" NOT NULL,
    key     text COLLATE "C" NOT NULL,
    version bigint NOT NULL,
    value   bytea NOT NULL,
    mac     bytea NOT NULL,
    PRIMARY KEY (kind, key)
);

-- The servers that carry out commands, and when each was last heard from.
CREATE TABLE lockstep.servers (
    id   text PRIMARY KEY,
    seen timestamptz NOT NULL
);
