-- Who is calling, and their budget.
--
-- Members can call the functions of `reflect_hub` and nothing else. Each finds its member by the
-- role that logged in, and none takes a member as an argument. Those of `reflect_drain` are helpers.
--
-- Locks are taken in this order: a turn, a job, its message, the revision, the day's sums.

create function reflect_drain.me() returns reflect_drain.members language plpgsql as $$
declare
    me reflect_drain.members;
begin
    select * into me from reflect_drain.members where role = session_user and is_active;
    if not found then
        raise 'the role "%" is not a member of this hub; its owner lets it in with `reflect-drain hub grant`',
            session_user;
    end if;
    return me;
end $$;

-- The same, once no other of the member's transactions has this turn: `claim` or `submit`.
create function reflect_drain.me_in_turn(_purpose text) returns reflect_drain.members language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    perform from reflect_drain.turns where member = me.id and purpose = _purpose for update;
    -- The budget may have changed meanwhile.
    return reflect_drain.me();
end $$;

create function reflect_drain.next_revision(_member integer) returns bigint language plpgsql as $$
declare
    _revision bigint;
begin
    update reflect_drain.revisions set revision = revision + 1 where member = _member
    returning revision into _revision;
    return _revision;
end $$;

-- Every release asks this first, so it must never change.
create function reflect_hub.version() returns jsonb language sql as $$
    select to_jsonb(version) from reflect_drain.hub
$$;

create function reflect_hub.member() returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return jsonb_build_object(
        'role', me.role,
        'identity', concat_ws(' ', (select id from reflect_drain.hub), me.id),
        'copy', 'reflect_drain.members'::regclass::oid::bigint,
        'budget', me.budget)
        || (select to_jsonb(revisions) from reflect_drain.revisions where member = me.id);
end $$;

-- Sets these caps, and those of `_unless_set` that have never been set. Returns them all.
create function reflect_hub.set_budget(_caps jsonb, _unless_set jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
    _budget jsonb := coalesce(me.budget, _unless_set) || _caps;
begin
    update reflect_drain.members set budget = _budget where id = me.id;
    perform reflect_drain.next_revision(me.id);
    return _budget;
end $$;

-- These two are for the owner alone.
create function reflect_drain.admit(_role text) returns jsonb language plpgsql as $$
declare
    _member integer;
begin
    if not exists (select from pg_roles where rolname = _role) then
        raise 'there is no role "%"; make it first, with CREATE ROLE ... LOGIN', _role;
    end if;
    insert into reflect_drain.members (role) values (_role)
    on conflict (role) do update set is_active = true returning id into _member;
    insert into reflect_drain.revisions (member) values (_member) on conflict do nothing;
    insert into reflect_drain.turns values (_member, 'claim'), (_member, 'submit') on conflict do nothing;
    return to_jsonb(pg_has_role(_role, current_user, 'member'));
end $$;

create function reflect_drain.dismiss(_role text) returns jsonb language plpgsql as $$
begin
    update reflect_drain.members set is_active = false where role = _role;
    if not found then
        raise 'the role "%" is not a member of this hub', _role;
    end if;
    return 'null';
end $$;
