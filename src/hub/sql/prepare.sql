-- What must be there before the first migration, and what makes `hub init` refuse.

do $$
begin
    if current_setting('server_version_num')::integer < 150000 then
        raise 'a hub needs PostgreSQL 15 or later, and this is %', current_setting('server_version');
    elsif current_setting('server_encoding') <> 'UTF8' then
        raise 'a hub needs a database in UTF8, and this one is in %', current_setting('server_encoding');
    elsif not pg_has_role((select datdba from pg_database where datname = current_database()), 'usage') then
        raise 'the role "%" does not own this database', session_user;
    elsif to_regnamespace('reflect_drain') is not null then
        return;
    elsif to_regnamespace('pgmq') is not null then
        -- The hub closes that schema to every other role.
        raise 'something else uses pgmq in this database; give the hub a database of its own';
    end if;
    create schema reflect_drain;
    create table reflect_drain.hub (id uuid not null default gen_random_uuid(), version integer not null);
    insert into reflect_drain.hub (version) values (0);
end $$;
