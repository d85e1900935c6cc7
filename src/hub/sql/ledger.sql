-- The ledger, and the sums that the caps are held against.

-- Adds a row to its day's sums, or with a sign of -1 takes it out.
create function reflect_drain.count_in(_row reflect_drain.ledger, _sign integer) returns void
language plpgsql as $$
declare
    _calls integer := _sign * _row.calls;
begin
    insert into reflect_drain.days as days
    values (_row.member, (_row.at at time zone 'utc')::date, _calls,
            case when _row.is_success then _calls else 0 end,
            case when not _row.is_success then _calls else 0 end,
            _sign * _row.tokens, _sign * _row.usd)
    on conflict (member, day) do update set
        calls = days.calls + excluded.calls,
        successes = days.successes + excluded.successes,
        failures = days.failures + excluded.failures,
        tokens = days.tokens + excluded.tokens,
        usd = days.usd + excluded.usd;
end $$;

create function reflect_drain.unreserve(_member integer, _id text) returns void language plpgsql as $$
declare
    _row reflect_drain.ledger;
begin
    delete from reflect_drain.ledger where member = _member and id = _id and body is null
    returning * into _row;
    if found then
        perform reflect_drain.count_in(_row, -1);
    end if;
end $$;

-- Writes a row in place of its reservation. One that is there already stays as it is.
create function reflect_drain.book(_member integer, _booking jsonb) returns void language plpgsql as $$
declare
    _row reflect_drain.ledger := jsonb_populate_record(null::reflect_drain.ledger, _booking);
begin
    _row.member := _member;
    _row.revision := null;
    if _row.body is not null then
        perform reflect_drain.unreserve(_member, _row.id);
        _row.revision := reflect_drain.next_revision(_member);
    end if;
    insert into reflect_drain.ledger values (_row.*) on conflict do nothing;
    if found then
        perform reflect_drain.count_in(_row, 1);
    end if;
end $$;

create function reflect_drain.spending(me reflect_drain.members) returns jsonb language plpgsql as $$
declare
    _now timestamptz := clock_timestamp();
    _today date := (_now at time zone 'utc')::date;
    _days jsonb;
    _recent bigint;
    _calls jsonb := '[]';
begin
    select coalesce(jsonb_object_agg(day, to_jsonb(days)), '{}'), sum(calls) filter (where day >= _today - 1)
    into _days, _recent
    from reflect_drain.days where member = me.id and day >= _today - 31;
    -- Fewer calls than one burst cannot be over the pace.
    if _recent >= nullif((me.budget ->> 'calls_per_hour')::numeric, 0) then
        select coalesce(jsonb_agg(at), '[]') into _calls from reflect_drain.ledger
        where member = me.id and calls > 0 and at >= (_today - 1)::timestamp at time zone 'utc';
    end if;
    return jsonb_build_object('now', _now, 'budget', me.budget, 'days', _days, 'recent_calls', _calls);
end $$;

-- What has been spent. It stays true until the caller's transaction ends.
create function reflect_hub.lock_spending() returns jsonb language sql as $$
    select reflect_drain.spending(reflect_drain.lock_me())
$$;

-- For the calls that a machine makes without a job.
create function reflect_hub.book(_bookings jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.lock_me();
begin
    perform reflect_drain.book(me.id, booking) from jsonb_array_elements(_bookings) as booking;
    return 'null';
end $$;

-- The reservations that no job accounts for.
create function reflect_hub.loose_reservations() returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(id), '[]') from (
            select id from reflect_drain.ledger where member = me.id and revision is null
            except
            select call from reflect_drain.jobs where member = me.id and due is not null and call is not null
        ) as loose);
end $$;

-- With `_after` at 0, they begin with those of the last `_days`.
create function reflect_hub.rows(_after bigint, _days integer, _limit integer) returns jsonb
language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    if _after = 0 then
        select min(revision + 0) - 1 into _after from reflect_drain.ledger
        where member = me.id and at >= now() - make_interval(days => _days);
    end if;
    return (
        select coalesce(jsonb_agg(page order by revision), '[]') from (
            select revision, body from reflect_drain.ledger
            where member = me.id and revision > _after order by revision limit _limit
        ) as page);
end $$;
