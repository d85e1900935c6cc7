-- A job's way through pgmq. What becomes of it is decided by the worker, with the outcome table.

create function reflect_drain.queue_of(_lane integer) returns text language plpgsql as $$
begin
    return (select queue from reflect_drain.lanes where id = _lane);
end $$;

create function reflect_drain.lane_for(_member integer, _writer text, _is_backfill boolean) returns integer
language plpgsql as $$
declare
    _lane integer;
begin
    select id into _lane from reflect_drain.lanes
    where member = _member and writer = _writer and is_backfill = _is_backfill;
    if found then
        return _lane;
    end if;
    if (select count(*) from reflect_drain.lanes where member = _member) >= 100 then
        raise 'this member has reached the limit of 100 queues, two for each writer';
    end if;
    insert into reflect_drain.lanes (member, writer, is_backfill) values (_member, _writer, _is_backfill)
    returning id into _lane;
    perform pgmq.create(reflect_drain.queue_of(_lane));
    return _lane;
end $$;

create function reflect_drain.send(_lane integer, _job text) returns bigint language plpgsql as $$
begin
    return (select pgmq.send(reflect_drain.queue_of(_lane), to_jsonb(_job)));
end $$;

-- Gives a job to a call, and hides its message for as long.
create function reflect_drain.lease(job reflect_drain.jobs, _seconds integer) returns void language plpgsql as $$
declare
    _until timestamptz := clock_timestamp() + make_interval(secs => _seconds);
begin
    update reflect_drain.jobs
    set call = job.call, call_record = job.call_record, answer = job.answer, is_charged = job.is_charged,
        tries = job.tries, due = case when job.call is not null then _until end
    where member = job.member and id = job.id;
    perform pgmq.set_vt(reflect_drain.queue_of(job.lane), job.message, _until);
end $$;

create function reflect_drain.without_call(job reflect_drain.jobs) returns reflect_drain.jobs
language plpgsql as $$
begin
    job.call := null;
    job.call_record := null;
    job.answer := null;
    job.is_charged := false;
    return job;
end $$;

create function reflect_hub.submit(_jobs jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('submit');
    given record;
    _lane integer;
begin
    for given in
        select * from jsonb_to_recordset(_jobs)
            as (id text, writer text, is_backfill boolean, origin jsonb, project jsonb, excerpt text)
    loop
        -- One statement, so a job that is being settled is seen in one of the two.
        continue when exists (select from reflect_drain.jobs where member = me.id and id = given.id)
            or exists (select from reflect_drain.finished where member = me.id and id = given.id);
        _lane := reflect_drain.lane_for(me.id, given.writer, given.is_backfill);
        insert into reflect_drain.jobs (member, id, lane, message, origin, project, excerpt)
        values (me.id, given.id, _lane, reflect_drain.send(_lane, given.id), given.origin, given.project, given.excerpt);
    end loop;
    return 'null';
end $$;

-- The next job for a worker with this writer: one whose lease has ended, or else the first of the
-- lane. The keys of `_passed` are jobs not to take, and those of `_only`, if it has any, are the only
-- transcripts to take one of. The caller reserves or settles it in the same transaction, or rolls back.
create function reflect_hub.claim(_writer text, _is_backfill boolean, _only jsonb, _passed jsonb, _seconds integer)
returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
    job reflect_drain.jobs;
    _lane reflect_drain.lanes;
    _now timestamptz := clock_timestamp();
    _id text;
begin
    select * into _lane from reflect_drain.lanes
    where member = me.id and writer = _writer and is_backfill = _is_backfill;
    select id into _id from reflect_drain.jobs
    where member = me.id and due <= _now and call is not null and not _passed ? id
    order by due limit 1 for update skip locked;
    if _id is null and _lane.id is not null then
        if _only = '{}' and _passed = '{}' then
            select message #>> '{}' into _id from pgmq.read(_lane.queue, _seconds, 1);
        else
            -- pgmq can only give its first message. This one's is hidden when the job is reserved.
            select id into _id from reflect_drain.jobs
            where member = me.id and position > 0 and lane = _lane.id and message is not null and call is null
                and not _passed ? id and (_only = '{}' or _only ? (origin ->> 'transcript'))
            order by position limit 1 for update skip locked;
        end if;
    end if;
    select * into job from reflect_drain.jobs where member = me.id and id = _id for update skip locked;
    if not found then
        return 'null';
    elsif job.answer is not null then
        perform reflect_drain.lease(job, _seconds);
    end if;
    return jsonb_build_object(
        'id', job.id, 'origin', job.origin, 'excerpt', job.excerpt, 'tries', job.tries,
        'call', job.call, 'call_record', job.call_record, 'answer', job.answer, 'is_charged', job.is_charged,
        'is_resting', coalesce(job.due > _now, false),
        'follows_another', exists (
            select from reflect_drain.jobs
            where source = job.source and number < job.number and lane = job.lane and message is not null),
        'notes_revision', reflect_drain.notes_revision(me.id), 'spending', reflect_drain.spending(me));
end $$;

create function reflect_hub.reserve(_job text, _call_record text, _estimate jsonb, _seconds integer)
returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
    job reflect_drain.jobs;
begin
    select * into strict job from reflect_drain.jobs
    where member = me.id and id = _job and message is not null and call is null for update;
    job.call := _estimate ->> 'id';
    job.call_record := _call_record;
    perform reflect_drain.lease(job, _seconds);
    perform reflect_drain.book(me.id, _estimate);
    return 'null';
end $$;

-- Takes back a reservation whose call was never started.
create function reflect_hub.release(_call text) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
    job reflect_drain.jobs;
begin
    select * into job from reflect_drain.jobs where member = me.id and due is not null and call = _call for update;
    if found and job.answer is not null then
        return 'null';
    elsif found then
        perform reflect_drain.lease(reflect_drain.without_call(job), 0);
    end if;
    perform reflect_drain.unreserve(me.id, _call);
    return 'null';
end $$;

-- Says that a call has ended, saves its answer if it has one, and tells whether it may be settled.
-- A call whose lease was taken for ended gets its job back, if it has an answer and the job waits.
create function reflect_hub.report(_job text, _call text, _call_record text, _answer text, _seconds integer)
returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    job reflect_drain.jobs;
begin
    select * into job from reflect_drain.jobs
    where member = me.id and id = _job and message is not null for update;
    if not found or (_answer is null and (job.call is distinct from _call or job.answer is not null)) then
        return '"closed"';
    elsif job.call <> _call then
        return '"taken"';
    elsif job.call is null then
        job.call := _call;
        job.is_charged := exists (select from reflect_drain.ledger where member = me.id and id = _call);
    end if;
    job.call_record := _call_record;
    job.answer := _answer;
    perform reflect_drain.lease(job, _seconds);
    return jsonb_build_object('open', jsonb_build_object(
        'tries', job.tries, 'is_charged', job.is_charged, 'origin', job.origin,
        'notes_revision', reflect_drain.notes_revision(me.id)));
end $$;

-- Does all that an outcome changes. False, and no change, if the job is not as the caller saw it.
create function reflect_hub.settle(_ending jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    job reflect_drain.jobs;
    _effect text := _ending ->> 'effect';
begin
    select * into job from reflect_drain.jobs
    where member = me.id and id = _ending ->> 'job' and message is not null
        and call is not distinct from _ending ->> 'call' and is_charged = (_ending -> 'was_charged')::boolean
    for update;
    if not found then
        return 'false';
    end if;
    job.tries := _ending -> 'tries';
    if (_ending -> 'keeps_answer')::boolean then
        job.is_charged := true;
        perform reflect_drain.lease(job, 0);
    elsif _effect = 'keep' then
        perform reflect_drain.lease(reflect_drain.without_call(job), 0);
    elsif _effect = 'remove' then
        perform pgmq.delete(reflect_drain.queue_of(job.lane), job.message);
        delete from reflect_drain.jobs where member = me.id and id = job.id;
        insert into reflect_drain.finished values (me.id, job.id);
    else
        perform pgmq.delete(reflect_drain.queue_of(job.lane), job.message);
        update reflect_drain.jobs
        set message = case when _effect = 'tail' then reflect_drain.send(lane, id) end,
            position = default, tries = job.tries,
            due = clock_timestamp() + make_interval(secs => (_ending ->> 'rest_seconds')::integer),
            call = null, call_record = null, answer = null, is_charged = false
        where member = me.id and id = job.id;
    end if;
    if _ending -> 'booking' <> 'null' then
        perform reflect_drain.book(me.id, _ending -> 'booking');
    end if;
    return 'true';
end $$;

-- Brings an archived job back, with clean counters.
create function reflect_hub.retry(_job text) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    update reflect_drain.jobs set message = reflect_drain.send(lane, id), position = default, tries = '{}',
        due = null
    where member = me.id and id = _job and message is null;
    return to_jsonb(found);
end $$;

-- Takes a job off the hub, as if it had never been submitted, and returns its excerpt. A call that it has
-- keeps it there, unless `_despite_call`. That call then goes on counting at its estimate.
create function reflect_hub.withdraw(_job text, _despite_call boolean default false) returns jsonb
language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    job reflect_drain.jobs;
begin
    delete from reflect_drain.jobs
    where member = me.id and id = _job and (call is null or _despite_call) returning * into job;
    if not found then
        return 'null';
    end if;
    perform pgmq.delete(reflect_drain.queue_of(job.lane), job.message);
    perform reflect_drain.next_revision(me.id);
    return to_jsonb(job.excerpt);
end $$;

create function reflect_hub.jobs(_after bigint, _limit integer) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(page order by position), '[]') from (
            select jobs.id, position, origin, project, writer, coalesce(tries -> 'retries', '0') as retries,
                case when message is null then 'archived' when call is null then 'waiting' else 'working' end
                    as state
            from reflect_drain.jobs join reflect_drain.lanes on lanes.id = lane
            where jobs.member = me.id and position > 0 and position > _after order by position limit _limit
        ) as page);
end $$;

-- For each writer, how many jobs there are in each state.
create function reflect_hub.counts() returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_object_agg(writer, to_jsonb(counts)), '{}') from (
            select writer,
                count(*) filter (where message is not null and call is null) as waiting,
                count(*) filter (where call is not null) as working,
                count(*) filter (where message is null) as archived
            from reflect_drain.jobs join reflect_drain.lanes on lanes.id = lane
            where jobs.member = me.id group by writer
        ) as counts);
end $$;

-- Changes when there may be something new for a worker that waits: a row, a note, a budget, a job
-- in the queue, or the end of a lease or a rest.
create function reflect_hub.news() returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return to_jsonb(concat_ws(' ',
        (select revision from reflect_drain.revisions where member = me.id),
        (select max(position) from reflect_drain.jobs where member = me.id and position > 0),
        (select max(due) from reflect_drain.jobs where member = me.id and due <= now())));
end $$;
