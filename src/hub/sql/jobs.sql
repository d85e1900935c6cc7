-- A job's way through pgmq. What becomes of it is decided by the worker, with the outcome table.
-- A job's place is its message's. Its message is hidden while it is leased, passed over or resting.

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

create function reflect_drain.send(_lane integer, _job text, _delay integer default 0) returns bigint
language plpgsql as $$
begin
    return (select pgmq.send(reflect_drain.queue_of(_lane), to_jsonb(_job), _delay));
end $$;

-- Gives a job to a call, and hides its message for as long.
create function reflect_drain.lease(job reflect_drain.jobs, _seconds integer) returns void language plpgsql as $$
begin
    update reflect_drain.jobs
    set call = job.call, call_record = job.call_record, answer = job.answer, is_charged = job.is_charged,
        tries = job.tries
    where member = job.member and id = job.id;
    perform pgmq.set_vt(reflect_drain.queue_of(job.lane), job.message, _seconds);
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

-- Like pgmq.read, which hides and returns the first visible message, but among `_messages` only.
create function reflect_drain.read_among(_queue text, _messages bigint[], _seconds integer)
returns pgmq.message_record language plpgsql as $$
declare
    _first bigint;
    message pgmq.message_record;
begin
    execute format(
        'select msg_id from pgmq.%I where msg_id = any($1) and vt <= clock_timestamp()
         order by msg_id limit 1 for update skip locked', pgmq.format_table_name(_queue, 'q'))
    into _first using _messages;
    if _first is not null then
        select * into message from pgmq.set_vt(_queue, _first, _seconds);
    end if;
    return message;
end $$;

-- Hides and returns the next job for a worker with this writer: one whose lease has ended, in any lane,
-- or else the first of the lane. The keys of `_only`, if it has any, are the only transcripts to take one of.
create function reflect_hub.claim(_writer text, _is_backfill boolean, _only jsonb, _seconds integer)
returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me_in_turn('claim');
    job reflect_drain.jobs;
    next pgmq.message_record;
    _lane integer;
    _queue text;
    _messages bigint[];
begin
    for _queue, _messages in
        select reflect_drain.queue_of(lane), array_agg(message) from reflect_drain.jobs
        where member = me.id and call is not null group by lane
    loop
        next := reflect_drain.read_among(_queue, _messages, _seconds);
        exit when next.msg_id is not null;
    end loop;
    if next.msg_id is null then
        select id, queue into _lane, _queue from reflect_drain.lanes
        where member = me.id and writer = _writer and is_backfill = _is_backfill;
        if not found then
            return 'null';
        elsif _only = '{}' then
            select * into next from pgmq.read(_queue, _seconds, 1);
        else
            select array_agg(message) into _messages from reflect_drain.jobs
            where member = me.id and lane = _lane and _only ? (origin ->> 'transcript');
            next := reflect_drain.read_among(_queue, _messages, _seconds);
        end if;
    end if;
    select * into job from reflect_drain.jobs
    where member = me.id and id = next.message #>> '{}' for update skip locked;
    if not found then
        -- Another transaction is changing the job, and decides what becomes of its message.
        perform pgmq.set_vt(_queue, next.msg_id, 0) where next.msg_id is not null;
        return 'null';
    end if;
    return jsonb_build_object(
        'id', job.id, 'origin', job.origin, 'excerpt', job.excerpt, 'tries', job.tries,
        'call', job.call, 'call_record', job.call_record, 'answer', job.answer, 'is_charged', job.is_charged,
        'follows_another', exists (
            select from reflect_drain.jobs
            where source = job.source and number < job.number and lane = job.lane and message is not null),
        'notes_revision', reflect_drain.notes_revision(me.id), 'spending', reflect_drain.spending(me));
end $$;

-- Shows the jobs that a worker has passed over, unless another call has taken one meanwhile.
create function reflect_hub.show_again(_jobs jsonb) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    perform pgmq.set_vt(reflect_drain.queue_of(lane), array_agg(message), 0) from (
        select lane, message from jsonb_to_recordset(_jobs) as passed (id text, call text)
        join reflect_drain.jobs on member = me.id and jobs.id = passed.id
        where message is not null and jobs.call is not distinct from passed.call
        for update of jobs skip locked
    ) as unchanged group by lane;
    return 'null';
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
    select * into job from reflect_drain.jobs where member = me.id and call = _call for update;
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
    _rest integer := coalesce((_ending ->> 'rest_seconds')::integer, 0);
begin
    select * into job from reflect_drain.jobs
    where member = me.id and id = _ending ->> 'job' and message is not null
        and call is not distinct from _ending ->> 'call' and is_charged = (_ending -> 'was_charged')::boolean
        and (answer is not null) = (_ending -> 'had_answer')::boolean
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
        set message = case when _effect = 'tail' then reflect_drain.send(lane, id, _rest) end,
            tries = job.tries, call = null, call_record = null, answer = null, is_charged = false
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
    update reflect_drain.jobs set message = reflect_drain.send(lane, id), tries = '{}'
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

-- The next page of jobs by submission. Within it, each queue is in its own order.
create function reflect_hub.jobs(_after bigint, _limit integer) returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
begin
    return (
        select coalesce(jsonb_agg(to_jsonb(page) - 'lane' - 'message' order by message is null, lane, message, position), '[]')
        from (
            select jobs.id, number as position, lane, message, origin, project, writer,
                coalesce(tries -> 'retries', '0') as retries,
                case when message is null then 'archived' when call is null then 'waiting' else 'working' end
                    as state
            from reflect_drain.jobs join reflect_drain.lanes on lanes.id = lane
            where jobs.member = me.id and number > 0 and number > _after order by number limit _limit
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

-- Changes when there may be something new for a worker that waits: a row, a note, a budget, or another
-- message at either end of a queue, as when a job comes or its lease or rest ends.
create function reflect_hub.news() returns jsonb language plpgsql as $$
declare
    me reflect_drain.members := reflect_drain.me();
    _news text := (select revision from reflect_drain.revisions where member = me.id);
    _queue text;
    _ends text;
begin
    for _queue in select queue from reflect_drain.lanes where member = me.id order by id loop
        execute format('select concat(min(msg_id), ''-'', max(msg_id)) from pgmq.%I where vt <= now()',
            pgmq.format_table_name(_queue, 'q')) into _ends;
        _news := concat_ws(' ', _news, _ends);
    end loop;
    return to_jsonb(_news);
end $$;
