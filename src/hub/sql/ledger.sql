-- The ledger, and the sums that the caps are held against.

create function reflect_drain.unreserve(_member integer, _id text) returns void language plpgsql as $$
begin
    delete from reflect_drain.ledger where member = _member and id = _id and body is null;
end $$;

-- Writes a reservation, or a row in its place. One that is there already stays as it is.
create function reflect_drain.book(_member integer, _booking jsonb) returns void language plpgsql as $$
declare
    _row reflect_drain.ledger := jsonb_populate_record(null::reflect_drain.ledger, _booking);
    _successes integer := case when _row.is_success then _row.calls else 0 end;
begin
    _row.member := _member;
    _row.revision := null;
    if _row.body is not null then
        _row.revision := reflect_drain.next_revision(_member);
        perform reflect_drain.unreserve(_member, _row.id);
    end if;
    insert into reflect_drain.ledger values (_row.*) on conflict do nothing;
    if found and _row.body is not null then
        insert into reflect_drain.days as days
        values (_member, (_row.at at time zone 'utc')::date, _row.calls, _successes, _row.calls - _successes,
                _row.tokens, _row.usd)
        on conflict (member, day) do update set
            calls = days.calls + excluded.calls,
            successes = days.successes + excluded.successes,
            failures = days.failures + excluded.failures,
            tokens = days.tokens + excluded.tokens,
            usd = days.usd + excluded.usd;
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
    -- One statement, so a call that is being settled is seen exactly once.
    select coalesce(jsonb_object_agg(day, to_jsonb(sums)), '{}'), sum(calls) filter (where day >= _today - 1)
    into _days, _recent
    from (
        select day, sum(calls) as calls, sum(successes) as successes, sum(failures) as failures,
            sum(tokens) as tokens, sum(usd) as usd
        from (
            select day, calls, successes, failures, tokens, usd from reflect_drain.days
            where member = me.id and day >= least(_today - 1, date_trunc('month', _today::timestamp)::date)
            union all
            select (at at time zone 'utc')::date, calls, 0, 0, tokens, usd from reflect_drain.ledger
            where member = me.id and revision is null
        ) as parts group by day
    ) as sums;
    -- Fewer calls than one burst cannot be over the pace.
    if _recent >= nullif((me.budget ->> 'calls_per_hour')::numeric, 0) then
        select coalesce(jsonb_agg(at), '[]') into _calls from reflect_drain.ledger
        where member = me.id and calls > 0 and at >= (_today - 1)::timestamp at time zone 'utc';
    end if;
    return jsonb_build_object('now', _now, 'budget', me.budget, 'days', _days, 'recent_calls', _calls);
end $$;

-- What has been spent. No other call is reserved until the caller's transaction ends.
create function reflect_hub.lock_spending() returns jsonb language sql as $$
    select reflect_drain.spending(reflect_drain.me_in_turn('claim'))
$$;

-- For the calls that a machine makes without a job.
create function reflect_hub.book(_bookings jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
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
            select call from reflect_drain.jobs where member = me.id and call is not null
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
