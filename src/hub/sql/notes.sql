-- Notes as versioned rows, and offers between members.

create function reflect_drain.notes_revision(_member integer) returns bigint language plpgsql as $$
begin
    return (select coalesce(max(revision), 0) from reflect_drain.notes where member = _member);
end $$;

-- The notes that have changed, oldest change first, or only those of them with these ids. A page ends
-- once it holds `_bytes` of text. The page with the newest change also has the sum of all revisions,
-- from which a machine can tell whether the hub has lost any that it knew.
create function reflect_hub.notes(_after bigint, _limit integer, _bytes integer, _ids jsonb default null)
returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    _only text[] := array(select jsonb_array_elements_text(_ids));
begin
    return (
        with page as (
            select * from (
                select *, sum(coalesce(octet_length(text), 0) + coalesce(octet_length(sidecar), 0))
                    over (order by revision rows between unbounded preceding and 1 preceding) as bytes_before
                from (
                    select id, revision, edits, path, text, sidecar from reflect_drain.notes
                    where member = me.id and revision > _after and (_ids is null or id = any (_only))
                    order by revision limit _limit
                ) as next
            ) as measured
            where coalesce(bytes_before, 0) < _bytes)
        select jsonb_build_object(
            'rows', (select coalesce(jsonb_agg(to_jsonb(page) - 'bytes_before' order by revision), '[]') from page),
            'sum', case
                when _ids is null and (select coalesce(max(revision), _after) from page)
                    >= (select coalesce(max(revision), 0) from reflect_drain.notes where member = me.id)
                then (select coalesce(sum(revision), 0)::text from reflect_drain.notes where member = me.id) end));
end $$;

-- Writes the notes and returns their revisions. Null, and no change, unless `_seen` is the newest
-- revision: a machine must have seen every note, or it might send one that is there already.
create function reflect_hub.put_notes(_seen bigint, _notes jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    given record;
    _revision bigint;
    _revisions bigint[] := '{}';
begin
    perform from reflect_drain.revisions where member = me.id for update;
    if reflect_drain.notes_revision(me.id) <> _seen then
        return 'null';
    end if;
    for given in
        select * from jsonb_to_recordset(_notes) as (id text, edits bigint[], path text, text text, sidecar text)
    loop
        if given.text is null then
            raise 'a note must have its text';
        end if;
        _revision := reflect_drain.next_revision(me.id);
        insert into reflect_drain.notes (member, id, revision, edits, path, text, sidecar)
        values (me.id, given.id, _revision, given.edits, given.path, given.text, given.sidecar)
        on conflict (member, id) do update
        set revision = excluded.revision, edits = excluded.edits, path = excluded.path,
            text = excluded.text, sidecar = excluded.sidecar;
        _revisions := _revisions || _revision;
    end loop;
    return to_jsonb(_revisions);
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
