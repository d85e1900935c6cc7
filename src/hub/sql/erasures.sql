-- Erasures. A machine finds what is to be erased, since the hub is never sent that text.

-- The member's erasures. Those whose ids are in `_known` come without their bodies.
create function reflect_hub.erasures(_known jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(jsonb_build_object(
            'id', id, 'is_done', is_done, 'body', case when not _known ? id then body end)), '[]')
        from reflect_drain.erasures where member = me.id);
end $$;

create function reflect_hub.put_erasure(_id text, _body text, _is_done boolean) returns jsonb
language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    insert into reflect_drain.erasures values (me.id, _id, _body, _is_done)
    on conflict (member, id) do update set is_done = excluded.is_done;
    perform reflect_drain.next_revision(me.id);
    return 'null';
end $$;

-- Rewrites notes, or deletes those that are given without a text. A row keeps its revision, since each
-- machine makes the same change to its own file.
create function reflect_hub.erase_notes(_notes jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    given record;
begin
    for given in
        select * from jsonb_to_recordset(_notes)
            as (id text, revision bigint, path text, text text, sidecar text, offered_as text)
    loop
        if given.text is null then
            delete from reflect_drain.notes where member = me.id and id = given.id;
            delete from reflect_drain.offers where member = me.id and rule = given.offered_as;
        else
            update reflect_drain.notes set path = given.path, text = given.text, sidecar = given.sidecar
            where member = me.id and id = given.id and revision = given.revision;
        end if;
    end loop;
    return 'null';
end $$;
