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

-- A revision is the time in microseconds, or else one more than the last. So a hub that was restored
-- from a backup does not give out a revision that it has given before.
create function reflect_drain.next_revision(_member integer) returns bigint language plpgsql as $$
declare
    _revision bigint;
begin
    update reflect_drain.revisions
    set revision = greatest(revision + 1, (extract(epoch from clock_timestamp()) * 1000000)::bigint)
    where member = _member returning revision into _revision;
    return _revision;
end $$;

-- Every release asks this first, so it must never change.
create function reflect_hub.version() returns jsonb language sql as $$
    select to_jsonb(version) from reflect_drain.hub
$$;

-- `_row` is the revision of the last ledger row that the machine has copied.
create function reflect_hub.member(_row bigint default 0) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return jsonb_build_object(
        'role', me.role,
        'identity', concat_ws(' ', (select id from reflect_drain.hub), me.id),
        'budget', me.budget,
        'budget_revision', me.budget_revision,
        'scrubbed_with', me.scrubbed_with,
        'has_lost_rows', _row > 0 and not exists (
            select from reflect_drain.ledger where member = me.id and revision = _row));
end $$;

-- Sets these caps, and those of `_unless_set` that have never been set. Returns them all. A machine
-- that gives back a budget which the hub has lost names its revision, and only a newer one is taken.
create function reflect_hub.set_budget(_caps jsonb, _unless_set jsonb, _revision bigint default null)
returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
    _budget jsonb := coalesce(me.budget, _unless_set) || _caps;
    _next bigint := reflect_drain.next_revision(me.id);
begin
    if _revision <= me.budget_revision then
        return me.budget;
    end if;
    update reflect_drain.members set budget = _budget, budget_revision = coalesce(_revision, _next) where id = me.id;
    return _budget;
end $$;

-- The roles that can get at every member's data, or give themselves the right to, and how.
create function reflect_drain.powerful_roles() returns table (role oid, power text) language sql as $$
    select * from (
        select oid, case
            when rolsuper then 'is a superuser'
            when rolname = current_user or oid = (select datdba from pg_database where datname = current_database())
                then 'owns the hub'
            when rolbypassrls then 'bypasses row security'
            when rolcreaterole then 'can make and change roles'
            when rolreplication then 'can copy the whole database'
            when rolname in ('pg_read_all_data', 'pg_write_all_data') then 'has a right to all data'
            when rolname in ('pg_read_server_files', 'pg_write_server_files', 'pg_execute_server_program')
                then 'can use the files of the server'
        end as power
        from pg_roles
    ) as roles where power is not null
$$;

-- The members, or else this one role, who could read other members' data, each with how. The owner
-- is left out, since the owner may.
create function reflect_drain.powers(_role text default null) returns jsonb language sql as $$
    select coalesce(jsonb_object_agg(rolname, how), '{}') from (
        select distinct on (rolname) rolname,
            case when role = them.oid then power else format('is a member of %s, which %s', role::regrole, power) end as how
        from pg_roles as them, reflect_drain.powerful_roles()
        where (rolname = _role or (_role is null and rolname in (select members.role from reflect_drain.members)))
            and rolname <> current_user and them.oid <> (select datdba from pg_database where datname = current_database())
            and pg_has_role(them.oid, role, 'member')
        order by rolname, role = them.oid desc, role
    ) as found
$$;

-- A role can gain such a power after it was let in.
create function reflect_hub.powerful_members() returns jsonb language plpgsql as $$
begin
    perform reflect_drain.me();
    return reflect_drain.powers();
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
    return 'null';
end $$;

create function reflect_drain.dismiss(_role text) returns jsonb language plpgsql as $$
begin
    update reflect_drain.members set is_active = false where role = _role;
    if not found then
        raise 'the role "%" is not a member of this hub', _role;
    end if;
    return 'null';
end $$;
