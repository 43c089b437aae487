-- One text for SQLite and PostgreSQL. Columns are BIGINT or TEXT, which backups
-- carry between them. Times are microseconds since 1970, UTC.

-- The one row that every write locks first.
CREATE TABLE ledger (
    only_row BIGINT PRIMARY KEY CHECK (only_row = 1),
    format   BIGINT NOT NULL, -- the number of the last migration applied
    identity TEXT   NOT NULL, -- random, and kept by backups
    revision BIGINT NOT NULL, -- of the last event
    stamp    BIGINT NOT NULL, -- random, and new with each commit
    clock    BIGINT NOT NULL  -- the time of the last write, so that time never runs backwards
);

-- Types, instances, projects and claims as they are now. The columns are what
-- lookups and the scheduler need; body is the object as the API shows it.
CREATE TABLE objects (
    id        TEXT   PRIMARY KEY,
    position  BIGINT NOT NULL, -- the revision that created it, which orders lists
    kind      TEXT   NOT NULL,
    project   TEXT   NOT NULL, -- empty unless a claim
    name      TEXT   NOT NULL,
    group_id  TEXT   NOT NULL, -- empty unless a reservation inside a resource group
    starts_at BIGINT,          -- a claim's holds last for [starts_at, ends_at); null while it is pending
    ends_at   BIGINT,          -- null: until released; while pending, when it gives up
    ask_by    BIGINT,          -- when a claim that has queued is dropped, unless its client asks after it
    ended     BIGINT NOT NULL, -- 0, or the revision at which a claim expired and so freed its name
    holds     TEXT,            -- JSON
    body      TEXT   NOT NULL, -- JSON
    CHECK (ends_at >= starts_at)
);
CREATE UNIQUE INDEX objects_by_name ON objects (name, kind, project, ended);
CREATE INDEX objects_in_order ON objects (kind, position);

-- Every change, with the object as it left it. Processes replay these to bring
-- their fleets up to date, and a repeated request finds its first reply here.
CREATE TABLE events (
    revision        BIGINT PRIMARY KEY,
    follows         BIGINT NOT NULL, -- the ledger's stamp before this event's commit
    happened_at     BIGINT NOT NULL,
    actor           TEXT   NOT NULL,
    action          TEXT   NOT NULL,
    reason          TEXT   NOT NULL,
    idempotency_key TEXT,
    fingerprint     TEXT   NOT NULL, -- of the request that carried the key
    id              TEXT   NOT NULL,
    position        BIGINT NOT NULL,
    kind            TEXT   NOT NULL,
    project         TEXT   NOT NULL,
    name            TEXT   NOT NULL,
    group_id        TEXT   NOT NULL,
    starts_at       BIGINT,
    ends_at         BIGINT,
    ask_by          BIGINT,
    ended           BIGINT NOT NULL,
    holds           TEXT,
    body            TEXT   NOT NULL
);
CREATE UNIQUE INDEX events_by_key ON events (idempotency_key) WHERE idempotency_key IS NOT NULL;

INSERT INTO objects (id, position, kind, project, name, group_id, ended, body) VALUES (
    '00000000-0000-0000-0000-000000000000', 0, 'project', '', 'default', '', 0,
    '{"id":"00000000-0000-0000-0000-000000000000","version":1,"name":"default"}'
);
