-- A note gets an identity of its own, a job its project, and a member what a restore must not undo.

alter table reflect_drain.notes drop constraint notes_pkey;
alter table reflect_drain.notes rename key to path;
-- `edits` has a number for each edit that led to the text. Machines make them, and compare them.
alter table reflect_drain.notes add id text check (length(id) <= 64), add edits bigint[];
-- A machine works out the same id and edits from what it had last synced.
update reflect_drain.notes set
    id = left(encode(sha256(convert_to(path, 'UTF8')), 'hex'), 32),
    edits = array[revision, -revision],
    path = case when text is null then '' else path end;
alter table reflect_drain.notes add primary key (member, id), alter edits set not null;
alter table reflect_drain.revisions drop notes_revision;

alter table reflect_drain.members
    add budget_revision bigint not null default 0,
    -- Names each set of secret patterns that the member's texts have been scrubbed with.
    add scrubbed_with text[] not null default '{}';

alter table reflect_drain.jobs add project jsonb;
do $$
declare
    job record;
begin
    for job in select member, id from reflect_drain.jobs loop
        begin
            update reflect_drain.jobs set project = (excerpt::json -> 'project')::jsonb
            where member = job.member and id = job.id;
        exception when data_exception then
            -- The worker that claims a damaged job sets it aside.
        end;
    end loop;
end $$;

-- While the queue is nearly empty, the planner would take this index to find a job by its id, and keep
-- that plan as the queue fills. The condition always holds, and only queries that state it can use it.
drop index reflect_drain.jobs_member_position_idx;
create index on reflect_drain.jobs (member, position) where position > 0;
