-- pgmq alone holds the order of the jobs, and their leases.

alter table reflect_drain.jobs drop position, drop due;
create index on reflect_drain.jobs (member, lane) where call is not null;
-- As in the third migration, only the queries that state this condition can use the index.
create index on reflect_drain.jobs (member, number) where number > 0;
