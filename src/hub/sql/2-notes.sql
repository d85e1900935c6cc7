-- Members' notes, and the rules that they offer each other.

-- The revision of the last change to a note.
alter table reflect_drain.revisions add notes_revision bigint not null default 0;

create table reflect_drain.notes (
    member integer not null references reflect_drain.members on delete cascade,
    -- Where the file lay on the machine that first sent it.
    key text not null check (octet_length(key) <= 2000),
    revision bigint not null,
    -- Null once the file is gone.
    text text check (octet_length(text) <= 1 << 20),
    sidecar text check (octet_length(sidecar) <= 1 << 20),
    primary key (member, key)
);
create index on reflect_drain.notes (member, revision);

create table reflect_drain.offers (
    id bigint generated always as identity primary key,
    member integer not null references reflect_drain.members on delete cascade,
    -- A hash of the repository's remote.
    repository text not null check (length(repository) <= 64),
    rule text not null check (length(rule) <= 600),
    applies_when text not null check (length(applies_when) <= 600),
    at timestamptz not null default now(),
    unique (member, repository, rule)
);
create index on reflect_drain.offers (repository);

create table reflect_drain.offers_taken (
    member integer not null references reflect_drain.members on delete cascade,
    offer bigint not null references reflect_drain.offers on delete cascade,
    primary key (member, offer)
);
