-- Migrations written as SQL, with DO blocks, a search path, and the less usual kinds of object.
create role billing;
create role auditor;
create schema billing;
create table billing.account (id bigint generated always as identity primary key, name text not null, balance numeric);
insert into billing.account (name, balance) values ('cash', 10), ('bank', 20);
create view billing.rich as select id, name, balance from billing.account where balance > 15;
-- capture starts here
set search_path = billing;
alter schema billing owner to billing;
comment on schema billing is 'Money';
create function valid_iban(text) returns boolean language sql immutable return length($1) between 15 and 34;
create function fallback() returns text language sql stable as 'select repeat(''0'', 15)';
create domain iban as text default fallback() constraint shape check (valid_iban(value));
comment on constraint shape on domain iban is 'roughly';
alter table account add iban iban;
create function month_of(timestamp) returns int language sql immutable as 'select extract(month from $1)::int';
create table entry (id bigint not null, at timestamp not null, amount numeric,
                    check (valid_iban(repeat('x', 20)))) partition by list (month_of(at));
alter table entry replica identity full;
create index entry_month on entry (month_of(at));
do $$ begin
    for month in 1..3 loop
        execute format('create table entry_%s partition of entry for values in (%1$s)', month);
        execute format('alter table entry_%s replica identity full', month);
        execute format('insert into entry values (%s, %L, 1)', month, make_date(2025, month, 1));
    end loop;
end $$;
create table audit (at timestamptz default clock_timestamp(), what text, row_data jsonb) with (toast.autovacuum_enabled = off);
create function audit() returns trigger language plpgsql as $body$
begin
    insert into billing.audit (what, row_data) values (tg_op, to_jsonb(new)); -- $$ and 'quotes'
    return null;
end $body$;
create trigger audit after insert or update of amount on entry for each row execute function audit();
comment on trigger audit on entry is 'keeps a trail';
create constraint trigger late after update on account deferrable initially deferred for each row execute function audit();
update entry set amount = 2;
update account set balance = balance + 1;
alter trigger late on account rename to later;
alter table account disable trigger later;
create rule keep as on delete to account where old.id > 0 do instead nothing;
create procedure reset(inout n int default 0) language plpgsql as 'begin n := 0; end';
create function add(numeric, numeric) returns numeric language sql immutable strict as 'select $1 + $2';
create aggregate total(numeric) (sfunc = add, stype = numeric, initcond = '0');
create operator <+> (function = add, leftarg = numeric, rightarg = numeric);
create type level as enum ('low', 'high');
create function to_level(int) returns level language sql immutable as $$ select 'low'::billing.level $$;
create cast (int as level) with function to_level as assignment;
create text search dictionary plain (template = simple, accept = false);
create text search configuration words (copy = english);
alter text search configuration words alter mapping for asciiword with plain, english_stem;
create index account_words on account using gin (to_tsvector('billing.words', name));
alter index account_words alter 1 set statistics 200;
create statistics account_stats (ndistinct) on name, balance from account;
alter table account alter name set statistics 500, alter name set storage external, alter balance set (n_distinct = 5);
alter table account alter name set statistics -1;
alter table account cluster on account_pkey;
alter table account force row level security;
alter table account owner to billing;
create or replace view rich as select id, name, null::numeric as balance, true as rich from account;
alter table account alter balance type numeric(12, 2);
alter view rich alter name set default 'none';
create table copy (like account including all);
create table snapshot as select id, name, now() as taken from account;
select id into ids from account;
alter function fallback rename to default_iban;
create schema lib;
alter function valid_iban set schema lib;
grant usage on type level to auditor;
grant select on account, rich to auditor;
grant usage, select on all sequences in schema billing to auditor;
alter default privileges revoke execute on functions from public;
create function hidden() returns int language sql as 'select 1';
alter default privileges grant execute on functions to public;
create temporary table scratch (id serial primary key, n int check (n > 0));
comment on table scratch is 'not for the target';
create schema short_lived create table t (id int primary key) create view v as select * from t;
create collation short_lived.c (locale = 'C');
create statistics gone on id, name from copy;
drop statistics gone;
drop schema short_lived cascade;
drop owned by auditor;
