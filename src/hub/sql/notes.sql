-- Notes as versioned rows, and offers between members.

create function reflect_drain.notes_revision(_member integer) returns bigint language plpgsql as $$
begin
    return (select notes_revision from reflect_drain.revisions where member = _member);
end $$;

-- The notes that have changed, oldest change first. A page ends once it holds `_bytes` of text.
create function reflect_hub.notes(_after bigint, _limit integer, _bytes integer) returns jsonb
language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(to_jsonb(page) - 'bytes_before' order by revision), '[]') from (
            select key, revision, text, sidecar,
                sum(coalesce(octet_length(text), 0) + coalesce(octet_length(sidecar), 0))
                    over (order by revision rows between unbounded preceding and 1 preceding) as bytes_before
            from reflect_drain.notes
            where member = me.id and revision > _after order by revision limit _limit
        ) as page
        where coalesce(bytes_before, 0) < _bytes);
end $$;

-- Writes each note that is still at the revision that its sender knew. Returns, in their order,
-- the new revision of each that was written and the present row of each that was not.
create function reflect_hub.put_notes(_notes jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    given record;
    present reflect_drain.notes;
    _revision bigint;
    _results jsonb[] := '{}';
begin
    perform from reflect_drain.revisions where member = me.id for update;
    for given in
        select * from jsonb_to_recordset(_notes) as (key text, revision bigint, text text, sidecar text)
    loop
        select * into present from reflect_drain.notes where member = me.id and key = given.key;
        if found and present.revision <> given.revision then
            _results := _results || jsonb_build_object('refused', to_jsonb(present));
            continue;
        end if;
        _revision := reflect_drain.next_revision(me.id);
        insert into reflect_drain.notes values (me.id, given.key, _revision, given.text, given.sidecar)
        on conflict (member, key) do update
        set revision = excluded.revision, text = excluded.text, sidecar = excluded.sidecar;
        _results := _results || jsonb_build_object('written', _revision);
    end loop;
    update reflect_drain.revisions set notes_revision = coalesce(_revision, notes_revision) where member = me.id;
    return to_jsonb(_results);
end $$;

-- False if the member had offered that rule before.
create function reflect_hub.offer(_repository text, _rule text, _applies_when text) returns jsonb
language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    if (select count(*) from reflect_drain.offers where member = me.id) >= 1000 then
        raise 'this member has reached the limit of 1000 offers';
    end if;
    insert into reflect_drain.offers (member, repository, rule, applies_when)
    values (me.id, _repository, _rule, _applies_when) on conflict do nothing;
    return to_jsonb(found);
end $$;

create function reflect_hub.has_offers() returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return to_jsonb(exists (select from reflect_drain.offers where member <> me.id));
end $$;

-- The other members' offers for these repositories that this one has not been given.
create function reflect_hub.offers(_repositories jsonb, _limit integer) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(page order by id), '[]') from (
            select offers.id, role, repository, rule, applies_when, at
            from reflect_drain.offers join reflect_drain.members on members.id = member
            where repository in (select jsonb_array_elements_text(_repositories))
                and member <> me.id and is_active
                and not exists (
                    select from reflect_drain.offers_taken as taken
                    where taken.member = me.id and taken.offer = offers.id)
            order by offers.id limit _limit
        ) as page);
end $$;

create function reflect_hub.take_offers(_offers jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    insert into reflect_drain.offers_taken
    select me.id, id from reflect_drain.offers
    where id in (select value::bigint from jsonb_array_elements_text(_offers))
    on conflict do nothing;
    return 'null';
end $$;
