-- Lets a machine scrub a member's jobs, ledger and offers again, once it has new secret patterns.

-- The next texts of one kind, in the order of their ids. Each is JSON.
create function reflect_hub.texts(_kind text, _after text, _limit integer, _bytes integer) returns jsonb
language plpgsql set plan_cache_mode = force_custom_plan as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(jsonb_build_object('id', id, 'text', text, 'digest', md5(text)) order by id), '[]')
        from (
            select *, sum(octet_length(text))
                over (order by id rows between unbounded preceding and 1 preceding) as bytes_before
            from (
                select * from (
                    select 'row' as kind, member, id, body as text from reflect_drain.ledger
                    union all select 'origin', member, id, origin::text from reflect_drain.jobs
                    union all select 'excerpt', member, id, excerpt from reflect_drain.jobs
                    union all select 'answer', member, id, answer from reflect_drain.jobs
                    union all select 'offer', member, id::text,
                        jsonb_build_object('rule', rule, 'applies_when', applies_when)::text from reflect_drain.offers
                ) as texts
                where kind = _kind and member = me.id and id > _after and text is not null order by id limit _limit
            ) as next
        ) as page
        where coalesce(bytes_before, 0) < _bytes);
end $$;

-- Replaces each text that is still the one with that digest. An offer is deleted instead.
create function reflect_hub.replace_texts(_kind text, _texts jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    given record;
begin
    for given in select * from jsonb_to_recordset(_texts) as (id text, text text, digest text) loop
        case _kind
        when 'row' then
            update reflect_drain.ledger set body = given.text
            where member = me.id and id = given.id and md5(body) = given.digest;
        when 'origin' then
            update reflect_drain.jobs set origin = given.text::jsonb
            where member = me.id and id = given.id and md5(origin::text) = given.digest;
        when 'excerpt' then
            update reflect_drain.jobs set excerpt = given.text, project = (given.text::json -> 'project')::jsonb
            where member = me.id and id = given.id and md5(excerpt) = given.digest;
        when 'answer' then
            update reflect_drain.jobs set answer = given.text
            where member = me.id and id = given.id and md5(answer) = given.digest;
        when 'offer' then
            delete from reflect_drain.offers where member = me.id and id::text = given.id;
        end case;
    end loop;
    return 'null';
end $$;

-- Records that every text has been scrubbed with these patterns. The last 20 sets are remembered.
create function reflect_hub.record_scrubbing(_patterns text) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    update reflect_drain.members set scrubbed_with = left(_patterns, 64) || scrubbed_with[:19] where id = me.id;
    return 'null';
end $$;
