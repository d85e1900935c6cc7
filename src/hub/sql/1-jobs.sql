-- Members, their jobs and their spend. A migration never changes once it is released.

create table reflect_drain.members (
    id integer generated always as identity primary key,
    role name not null unique,
    is_active boolean not null default true,
    -- Null until the first machine joins.
    budget jsonb
);

-- Counts a member's changes. The row stays locked until the commit, so the count follows the commits.
create table reflect_drain.revisions (
    member integer primary key references reflect_drain.members on delete cascade,
    revision bigint not null default 0
);

-- Rows that are only ever locked, so that a member's claims take turns, and so do their submissions.
-- An advisory lock would not do, since any role can take one.
create table reflect_drain.turns (
    member integer not null references reflect_drain.members on delete cascade,
    purpose text not null,
    primary key (member, purpose)
);

-- Each lane is one pgmq queue, so a claim never has to pass over a job that is not for it.
create table reflect_drain.lanes (
    id integer generated always as identity primary key,
    member integer not null references reflect_drain.members on delete cascade,
    writer text not null,
    is_backfill boolean not null,
    -- Random, since any role that could foresee it could take the lock that pgmq makes it under.
    queue text not null default 'lane_' || replace(gen_random_uuid()::text, '-', ''),
    unique (member, writer, is_backfill)
);

-- The jobs that wait, are being worked on or are archived.
create table reflect_drain.jobs (
    member integer not null references reflect_drain.members on delete cascade,
    id text not null,
    lane integer not null,
    -- Its message in the lane's queue. Null while it is archived.
    message bigint,
    -- The order of submission, and the order in the queue, which a failure changes.
    number bigint generated always as identity,
    position bigint generated always as identity,
    -- Its machine, session and transcript.
    origin jsonb not null,
    -- The same for all parts of one transcript.
    source text generated always as (md5((origin ->> 'machine') || (origin ->> 'transcript'))) stored,
    excerpt text not null check (octet_length(excerpt) <= 32 << 20),
    tries jsonb not null default '{}',
    -- The call that has it, and what is known of that call.
    call text,
    call_record text,
    -- When that call's lease ends. Without a call, until when the job rests after a failure.
    due timestamptz,
    answer text check (octet_length(answer) <= 32 << 20),
    -- The call has its row in the ledger, and only its answer is still to be stored.
    is_charged boolean not null default false,
    primary key (member, id)
);
create index on reflect_drain.jobs (member, position);
create index on reflect_drain.jobs (member, due) where due is not null;
create index on reflect_drain.jobs (source, number);

-- All that is kept of a job that is done, so that submitting it again does nothing.
create table reflect_drain.finished (
    member integer not null references reflect_drain.members on delete cascade,
    id text not null,
    primary key (member, id)
);

-- A row without a body is a reservation: it counts at its estimate until its call is settled.
create table reflect_drain.ledger (
    member integer not null references reflect_drain.members on delete cascade,
    id text not null,
    revision bigint,
    at timestamptz not null,
    calls integer not null,
    tokens bigint not null,
    usd numeric not null,
    is_success boolean,
    body text,
    primary key (member, id)
);
create index on reflect_drain.ledger (member, revision);
create index on reflect_drain.ledger (member, at);

-- The sums of the ledger's settled rows, by UTC day.
create table reflect_drain.days (
    member integer not null references reflect_drain.members on delete cascade,
    day date not null,
    calls bigint not null,
    successes bigint not null,
    failures bigint not null,
    tokens numeric not null,
    usd numeric not null,
    primary key (member, day)
);
