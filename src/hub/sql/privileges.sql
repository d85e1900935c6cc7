-- Closes everything to all but the owner, and then opens the functions of `reflect_hub`.

do $$
declare
    _role text;
    _function regprocedure;
    _table regclass;
begin
    -- pgmq opens its schema to pg_monitor, and the owner's default privileges may name others.
    for _role in
        select 'public'
        union
        select grantee::regrole::text from pg_namespace, aclexplode(nspacl)
        where nspname in ('pgmq', 'reflect_drain', 'reflect_hub') and grantee not in (0, nspowner)
    loop
        execute format('revoke all on schema pgmq, reflect_drain, reflect_hub from %s', _role);
    end loop;
    -- With no policy, this also keeps out a role that has pg_read_all_data.
    for _table in select oid from pg_class where relnamespace = 'reflect_drain'::regnamespace and relkind = 'r' loop
        execute format('alter table %s enable row level security', _table);
    end loop;
    -- They run as the owner, so a member's own objects must never be found in place of ours.
    for _function in select oid from pg_proc where pronamespace = 'reflect_hub'::regnamespace loop
        execute format('alter function %s security definer set search_path = pg_catalog, pg_temp', _function);
    end loop;
end $$;

revoke all on all functions in schema pgmq, reflect_drain from public;
grant usage on schema reflect_hub to public;
grant execute on all functions in schema reflect_hub to public;
