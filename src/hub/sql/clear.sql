-- Functions hold no data, so each `hub init` drops them all and makes this release's.

create schema if not exists reflect_hub;

do $$
declare
    _function regprocedure;
begin
    for _function in
        select oid from pg_proc where pronamespace in ('reflect_hub'::regnamespace, 'reflect_drain'::regnamespace)
    loop
        execute format('drop function %s', _function);
    end loop;
end $$;
