-- The statements that make an object on a target as it now is here. This file has the shared helpers. The others'
-- functions return rows of (catalog, oid, part, members), which placer.ddl_change() completes; docs/ddl.md lists the
-- members.
--
-- Keywords in those statements are in capitals, as PostgreSQL prints them, since that is how a transformation tells
-- them from columns. What the dictionary can always describe by itself is left out.

CREATE FUNCTION placer.ddl_is_recent(row_xmin xid) RETURNS boolean LANGUAGE sql STABLE
RETURN age(row_xmin) <= 0;

CREATE FUNCTION placer.ddl_sql(statement text) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('sql', statement);

CREATE FUNCTION placer.ddl_options(options text[]) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT string_agg(format('%I = %L', option_name, option_value), ', ') FROM pg_options_to_table(options));

-- As ALTER, COMMENT and DROP name it: "TABLE public.orders".
CREATE FUNCTION placer.ddl_name(object_type text, identity text) RETURNS text LANGUAGE sql STABLE
RETURN CASE
    WHEN object_type LIKE '% column' THEN 'COLUMN ' || identity
    WHEN object_type = 'table constraint' THEN 'CONSTRAINT ' || identity
    WHEN object_type = 'domain constraint'
        THEN 'CONSTRAINT ' || regexp_replace(identity, '^((?:"[^"]*")+|[^ ]+) on ', '\1 ON DOMAIN ')
    WHEN object_type = 'statistics object' THEN 'STATISTICS ' || identity
    WHEN object_type = 'composite type' THEN 'TYPE ' || identity
    ELSE upper(replace(object_type, '-', ' ')) || ' ' || identity END;

CREATE FUNCTION placer.ddl_name(class oid, object oid, number int DEFAULT 0) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT placer.ddl_name(type, identity) FROM pg_identify_object(class, object, number));

CREATE FUNCTION placer.ddl_comment(class oid, object oid, number int DEFAULT 0) RETURNS text
LANGUAGE sql STABLE
RETURN format('COMMENT ON %s IS %L;', placer.ddl_name(class, object, number),
              (SELECT description FROM pg_description WHERE (objoid, classoid, objsubid) = (object, class, number)));

CREATE FUNCTION placer.ddl_owner(class oid, object oid, owner oid) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('guarded', true,
    'sql', format('ALTER %s OWNER TO %s', placer.ddl_name(class, object), owner::regrole));
