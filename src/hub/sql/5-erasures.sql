-- What a member has erased, as hashes, for their other machines to erase too.

create table reflect_drain.erasures (
    member integer not null references reflect_drain.members on delete cascade,
    id text not null check (length(id) <= 64),
    body text not null check (octet_length(body) <= 32 << 20),
    -- Whether the hub's own rows have been cleaned since a machine last asked for that.
    is_done boolean not null,
    primary key (member, id)
);
