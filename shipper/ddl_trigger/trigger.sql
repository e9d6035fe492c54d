-- The event triggers, and how their texts enter the log: as a row of placer.ddl that is deleted again at once. A miner
-- believes that table only if the bootstrap superuser owns it, which no other role can bring about.

CREATE TABLE placer.ddl (
    changes text NOT NULL,
    CONSTRAINT written_by_a_superuser CHECK (pg_has_role(10::oid, 'usage')) -- even pg_write_all_data is not enough
);
-- It may fall under a publication FOR ALL TABLES, which refuses a DELETE without this.
ALTER TABLE placer.ddl REPLICA IDENTITY FULL;

-- The table, domain or view that an object belongs to; else the object itself.
CREATE FUNCTION placer.ddl_host(class oid, object oid) RETURNS oid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN coalesce(CASE class
        WHEN 'pg_class'::regclass THEN coalesce(
            (SELECT indrelid FROM pg_index WHERE indexrelid = object),
            (SELECT refobjid FROM pg_depend JOIN pg_sequence ON seqrelid = objid
             WHERE (classid, objid, refclassid) = (class, object, class) AND deptype IN ('a', 'i') LIMIT 1))
        WHEN 'pg_constraint'::regclass THEN (SELECT greatest(conrelid, contypid) FROM pg_constraint WHERE oid = object)
        WHEN 'pg_trigger'::regclass THEN (SELECT tgrelid FROM pg_trigger WHERE oid = object)
        WHEN 'pg_rewrite'::regclass THEN (SELECT ev_class FROM pg_rewrite WHERE oid = object)
        WHEN 'pg_policy'::regclass THEN (SELECT polrelid FROM pg_policy WHERE oid = object)
        WHEN 'pg_statistic_ext'::regclass THEN (SELECT stxrelid FROM pg_statistic_ext WHERE oid = object)
        END, object);
END $$;

CREATE FUNCTION placer.ddl_owner_of(class oid, object oid) RETURNS oid LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN CASE class
        WHEN 'pg_class'::regclass THEN (SELECT relowner FROM pg_class WHERE oid = object)
        WHEN 'pg_proc'::regclass THEN (SELECT proowner FROM pg_proc WHERE oid = object)
        WHEN 'pg_type'::regclass THEN (SELECT typowner FROM pg_type WHERE oid = object)
        WHEN 'pg_namespace'::regclass THEN (SELECT nspowner FROM pg_namespace WHERE oid = object)
        WHEN 'pg_collation'::regclass THEN (SELECT collowner FROM pg_collation WHERE oid = object)
        WHEN 'pg_operator'::regclass THEN (SELECT oprowner FROM pg_operator WHERE oid = object)
        WHEN 'pg_ts_dict'::regclass THEN (SELECT dictowner FROM pg_ts_dict WHERE oid = object)
        WHEN 'pg_ts_config'::regclass THEN (SELECT cfgowner FROM pg_ts_config WHERE oid = object)
        WHEN 'pg_authid'::regclass THEN object
        END;
END $$;

-- What a consumer's rules go by.
CREATE FUNCTION placer.ddl_reference(relation oid) RETURNS jsonb LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT jsonb_build_object('oid', c.oid::int8, 'schema', nspname, 'name', relname, 'kind', relkind,
        'parents',
        (SELECT jsonb_agg(jsonb_build_object('oid', p.oid::int8, 'schema', pn.nspname, 'name', p.relname)
            ORDER BY level)
         FROM pg_partition_ancestors(c.oid) WITH ORDINALITY ancestor(id, level) JOIN pg_class p ON p.oid = id
             JOIN pg_namespace pn ON pn.oid = p.relnamespace
         WHERE level > 1))
        FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = relation AND relkind <> 'c');
END $$;

-- Adds what the target must know to judge a statement: whose it is, and what it may collide with.
CREATE FUNCTION placer.ddl_change(class oid, object oid, part text, members jsonb) RETURNS jsonb
LANGUAGE plpgsql STABLE AS $$
DECLARE
    host oid := placer.ddl_host(class, object);
    relation jsonb := CASE WHEN host <> object OR class = 'pg_class'::regclass THEN placer.ddl_reference(host) END;
    guard_class oid := CASE WHEN relation IS NOT NULL THEN 'pg_class'::regclass
                            WHEN host <> object THEN 'pg_type'::regclass ELSE class END;
    guard oid := CASE class WHEN 'pg_class'::regclass THEN object ELSE host END;
    owner pg_roles := (SELECT r FROM pg_roles r WHERE oid = placer.ddl_owner_of(guard_class, guard));
    place record := pg_identify_object_as_address(guard_class, guard, 0);
    schema text := CASE WHEN class = 'pg_namespace'::regclass THEN place.object_names[1]
                        ELSE (parse_ident((pg_identify_object(guard_class, guard, 0)).schema))[1] END;
BEGIN
    IF schema LIKE 'pg\_temp%' THEN
        RETURN NULL;
    END IF;
    RETURN jsonb_build_object('kind', 'text', 'before', NULL, 'after', jsonb_strip_nulls(jsonb_build_object(
        'version', 1, 'oid', object::int8, 'part', part, 'host', guard::int8, 'table', relation, 'schema', schema,
        'name', CASE WHEN class <> 'pg_namespace'::regclass THEN place.object_names[2] END,
        'label', concat('the ' || nullif(regexp_replace(part, ' [0-9]+$', ''), '') || ' of ',
                        pg_describe_object(class, object, coalesce(substring(part FROM ' ([0-9]+)$')::int, 0))),
        'role', owner.rolname, 'is_superuser', owner.rolsuper,
        'by_superuser', (SELECT rolsuper FROM pg_roles WHERE rolname = session_user)
            AND current_setting('role') = 'none',
        'catalog', guard_class::regclass,
        'address', CASE WHEN members ? 'guarded' THEN placer.ddl_sql(CASE guard_class
            WHEN 'pg_proc'::regclass THEN guard::regprocedure::text
            WHEN 'pg_namespace'::regclass THEN placer.ddl_name(guard_class, guard)
            ELSE (pg_identify_object(guard_class, guard, 0)).identity END) END) || members - 'guarded'
        || jsonb_build_object('roles', coalesce(nullif(members -> 'roles', 'null'), '[]') || to_jsonb(owner.rolname))));
END $$;

-- Returns the row's command id. Early changes wait in the miner for the rest of their statement.
CREATE FUNCTION placer.ddl_write(changes jsonb, early boolean) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    place tid;
    command bigint;
BEGIN
    INSERT INTO placer.ddl VALUES (jsonb_build_object('changes', coalesce(changes, '[]'), 'early', early))
    RETURNING ctid, cmin::text INTO place, command;
    DELETE FROM placer.ddl WHERE ctid = place;
    RETURN command;
END $$;

-- PostgreSQL does not tell a trigger what a GRANT touched, so the catalogs are searched for rows that it wrote.
CREATE FUNCTION placer.ddl_granted(since bigint) RETURNS TABLE (class oid, object oid)
LANGUAGE sql STABLE AS $$
    SELECT DISTINCT class, object FROM (
        SELECT tableoid, oid, xmin, cmin FROM pg_class
        UNION ALL SELECT 'pg_class'::regclass, attrelid, xmin, cmin FROM pg_attribute
        UNION ALL SELECT tableoid, oid, xmin, cmin FROM pg_proc
        UNION ALL SELECT tableoid, oid, xmin, cmin FROM pg_type
        UNION ALL SELECT tableoid, oid, xmin, cmin FROM pg_namespace) written(class, object, row_xmin, row_cmin)
    WHERE CASE WHEN placer.ddl_is_recent(row_xmin) THEN row_cmin::text::bigint > since END
$$;

CREATE FUNCTION placer.ddl_texts_at_end(tag text)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
DECLARE
    command record;
BEGIN
    IF tag IN ('GRANT', 'REVOKE', 'DROP OWNED') THEN
        RETURN QUERY SELECT p.* FROM placer.ddl_granted(current_setting('placer.ddl_since')::bigint),
                                     placer.ddl_privileges(class, object, tag <> 'GRANT') p;
    ELSIF tag = 'ALTER DEFAULT PRIVILEGES' THEN
        RETURN QUERY SELECT * FROM placer.ddl_default_privileges(current_setting('placer.ddl_defaults')::jsonb);
    END IF;
    FOR command IN
        WITH RECURSIVE touched(class, object, number, command_tag, place) AS (
            SELECT classid, objid, objsubid, c.command_tag, ordinality
            FROM pg_event_trigger_ddl_commands() WITH ORDINALITY c
            WHERE objid <> 0 AND NOT in_extension AND schema_name IS DISTINCT FROM 'pg_temp'
                AND classid <> 'pg_default_acl'::regclass
            UNION SELECT class, inhrelid, 0, command_tag, place FROM touched JOIN pg_inherits ON inhparent = object
            WHERE command_tag = 'ALTER TABLE' AND class = 'pg_class'::regclass)
        SELECT class, object, max(number) AS number,
               CASE WHEN bool_or(command_tag = tag) THEN tag ELSE max(command_tag) END AS command_tag
        FROM touched GROUP BY class, object, CASE command_tag WHEN 'COMMENT' THEN number END ORDER BY min(place), object
    LOOP
        RETURN QUERY SELECT * FROM placer.ddl_object(command.class, command.object, command.number,
            command.command_tag);
    END LOOP;
END $$;

CREATE FUNCTION placer.ddl_drops() RETURNS jsonb LANGUAGE sql STABLE AS $$
    SELECT jsonb_agg(jsonb_build_object('kind', 'text', 'before', NULL, 'after', jsonb_strip_nulls(jsonb_build_object(
               'version', 1, 'oid', objid::int8, 'part', '', 'schema', schema_name, 'name', object_name,
               'label', concat('the drop of ', object_type, ' ', object_identity),
               'sql', format('DROP %s', placer.ddl_name(object_type, 'IF EXISTS ' || object_identity)))))
                   ORDER BY ordinality DESC)
    FROM pg_event_trigger_dropped_objects() WITH ORDINALITY
    WHERE NOT is_temporary AND object_type IN ('statistics object', 'collation', 'cast', 'operator',
                                               'text search configuration', 'text search dictionary')
        AND (original OR normal)
$$;

-- It must never fail a user's statement. The settings make the text mean the same on any target.
CREATE FUNCTION placer.ddl_send() RETURNS event_trigger LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp SET timezone = 'UTC' SET datestyle = 'ISO, MDY' SET intervalstyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex' SET lc_monetary = 'C' SET standard_conforming_strings = on
SET quote_all_identifiers = off SET jit = off AS $$
DECLARE
    changes jsonb;
BEGIN
    IF TG_EVENT = 'ddl_command_start' THEN
        PERFORM set_config('placer.ddl_since', placer.ddl_write(NULL, true)::text, true),
                set_config('placer.ddl_defaults', (SELECT coalesce(jsonb_agg(to_jsonb(d) - 'defaclacl'), '[]')::text
                                                   FROM pg_default_acl d), true);
        RETURN;
    END IF;
    BEGIN
        IF TG_EVENT = 'sql_drop' THEN
            changes := CASE WHEN TG_TAG <> 'DROP EXTENSION' THEN placer.ddl_drops() END;
        ELSIF TG_EVENT = 'table_rewrite' THEN
            changes := (SELECT jsonb_agg(change)
                FROM placer.ddl_table_expressions(pg_event_trigger_table_rewrite_oid()),
                            placer.ddl_change(catalog, id, part, members) change WHERE change IS NOT NULL);
        ELSE
            changes := (SELECT jsonb_agg(change ORDER BY ordinality)
                FROM placer.ddl_texts_at_end(TG_TAG) WITH ORDINALITY,
                            placer.ddl_change(catalog, id, part, members) change WHERE change IS NOT NULL);
        END IF;
    EXCEPTION WHEN OTHERS THEN
        changes := jsonb_build_array(jsonb_build_object('kind', 'text', 'before', NULL, 'after', jsonb_build_object(
            'version', 1, 'label', format('%s in transaction %s', TG_TAG, pg_current_xact_id()),
            'problem', 'the DDL trigger failed: ' || SQLERRM)));
    END;
    -- A row with no text still ends its statement's entry, so that names in later texts are the target's by then.
    IF changes IS NOT NULL OR TG_EVENT = 'ddl_command_end' AND TG_TAG LIKE 'DROP %' THEN
        PERFORM placer.ddl_write(changes, TG_EVENT <> 'ddl_command_end');
    END IF;
END $$;
