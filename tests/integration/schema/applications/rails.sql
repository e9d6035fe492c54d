-- What Active Record sends over some years, with a structure.sql's usual extras.
create extension if not exists pgcrypto;
create extension if not exists pg_trgm;
create table schema_migrations (version character varying not null primary key);
create table users (id serial primary key, email character varying default '' not null, admin boolean default false,
                    created_at timestamp without time zone not null, settings text);
create unique index index_users_on_email on users (email);
insert into users (email, created_at, settings) select 'u' || i || '@example.org', now(), '{"n": ' || i || '}'
from generate_series(1, 30) i;
create function slug(text) returns text language sql immutable as $$ select lower(replace($1, ' ', '-')) $$;
create view admins as select id, email from users where admin;
-- capture starts here
begin;
create table posts (id bigserial primary key, user_id integer not null, title character varying, body text,
                    state integer default 0, created_at timestamp(6) not null);
create index index_posts_on_user_id on posts (user_id);
alter table posts add constraint fk_rails_5b5ddfd518 foreign key (user_id) references users (id);
comment on table posts is 'What users write';
comment on column posts.state is 'It''s an enum in the application';
comment on constraint fk_rails_5b5ddfd518 on posts is 'no orphans';
insert into schema_migrations values ('20150101000000');
commit;
insert into posts (user_id, title, body, created_at) select i % 30 + 1, 'Post ' || i, repeat('word ', i), now()
from generate_series(1, 90) i;
begin;
alter table users alter column settings type jsonb using settings::jsonb, alter column settings set default '{}';
create index index_users_on_settings on users using gin (settings jsonb_path_ops);
insert into schema_migrations values ('20160101000000');
commit;
create index concurrently index_posts_on_slug on posts (slug(title)) where state = 1;
create index concurrently index_posts_on_title_trgm on posts using gin (title gin_trgm_ops);
reindex index concurrently index_posts_on_slug;
begin;
drop view admins;
alter table users alter column id type bigint;
alter table posts alter column user_id type bigint;
create view admins with (security_barrier) as select id, email from users where admin with local check option;
commit;
begin;
alter table posts rename to articles;
alter index posts_pkey rename to articles_pkey;
alter table posts_id_seq rename to articles_id_seq;
alter index index_posts_on_user_id rename to index_articles_on_user_id;
commit;
alter table articles add column slug text generated always as (slug(title)) stored;
alter table articles add column search tsvector generated always as (to_tsvector('english', coalesce(body, ''))) stored;
alter table articles add constraint title_has_slug check (slug(title) <> '') not valid;
alter table articles validate constraint title_has_slug;
alter table articles alter column state type smallint;
create table attachments (id uuid default gen_random_uuid() primary key, name text default slug('No Name'),
                          key text generated always as (slug(name)) stored, bytes bytea);
insert into attachments (bytes) values ('\x00');
create function touch() returns trigger language plpgsql as $$ begin new.created_at := now(); return new; end $$;
create trigger touch before update on articles for each row when (old.title is distinct from new.title)
    execute function touch();
update articles set title = title || '!' where id < 5;
alter table articles disable trigger all;
delete from articles where id = 9;
alter table articles enable trigger all;
create materialized view article_counts as select user_id, count(*) from articles group by 1;
create unique index on article_counts (user_id);
delete from articles where id = 10;
refresh materialized view concurrently article_counts;
create materialized view later as select 1 as one with no data;
create or replace function slug(text) returns text language sql immutable parallel safe
    as $$ select lower(replace($1, ' ', '-')) /* second */ $$;
alter table users rename column admin to staff;
alter view admins rename column email to address;
alter view admins rename to staff;
