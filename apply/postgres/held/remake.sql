-- PostgreSQL cannot turn a table into a materialized view, or a column into a generated one. So a new one takes the
-- name, and is given all that the old one had. Statements are written while the old one still has the name.

CREATE FUNCTION placer.held_name(rel regclass) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT identity FROM pg_identify_object('pg_class'::regclass, rel, 0)
$$;

CREATE FUNCTION placer.held_options(options text[], prefix text DEFAULT '') RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('%s%I = %L', prefix, option_name, option_value), ', ') FROM pg_options_to_table(options)
$$;

-- NULL if it has none.
CREATE FUNCTION placer.held_comment(what text, catalog oid, object oid, number int DEFAULT 0) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('COMMENT ON %s IS %L;', what, description) FROM pg_description
    WHERE (objoid, classoid, objsubid) = (object, catalog, number)
$$;

CREATE FUNCTION placer.held_grants(acl aclitem[], columns text, object text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('GRANT %s %s ON %s TO %s%s;', privilege_type, columns, object,
                             CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                             CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END), '')
    FROM aclexplode(acl)
$$;

-- Exactly these, whatever default privileges gave. kind is TABLE, SEQUENCE or ROUTINE.
CREATE FUNCTION placer.held_set_rights(kind text, name text, owner regrole, acl aclitem[]) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    usual aclitem[] := acldefault(CASE kind WHEN 'TABLE' THEN 'r' WHEN 'SEQUENCE' THEN 's' ELSE 'f' END::"char", owner);
    present aclitem[];
BEGIN
    IF kind <> 'SEQUENCE' THEN -- that has its table's
        EXECUTE format('ALTER %s %s OWNER TO %s', kind, name, owner);
    END IF;
    IF kind = 'ROUTINE' THEN
        present := (SELECT proacl FROM pg_proc WHERE oid = name::regprocedure);
    ELSE
        present := (SELECT relacl FROM pg_class WHERE oid = name::regclass);
    END IF;
    IF present IS NOT NULL OR acl IS NOT NULL THEN
        EXECUTE concat(format('REVOKE ALL ON %s %s FROM PUBLIC', kind, name),
                       (SELECT string_agg(DISTINCT ', ' || grantee::regrole, '')
                        FROM aclexplode(coalesce(present, usual)) WHERE grantee <> 0), ';',
                       placer.held_grants(coalesce(acl, usual), '', kind || ' ' || name));
    END IF;
END $$;

CREATE FUNCTION placer.held_rights(kind text, name text, owner oid, acl aclitem[]) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT format('SELECT placer.held_set_rights(%L, %L, %L, %L);', kind, name, owner::regrole, acl)
$$;

CREATE FUNCTION placer.held_column_settings(a pg_attribute) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat(
        CASE WHEN a.attstorage <> typstorage THEN head || 'SET STORAGE ' || CASE a.attstorage
            WHEN 'p' THEN 'PLAIN;' WHEN 'e' THEN 'EXTERNAL;' WHEN 'm' THEN 'MAIN;' ELSE 'EXTENDED;' END END,
        head || 'SET COMPRESSION ' || CASE a.attcompression WHEN 'p' THEN 'pglz;' WHEN 'l' THEN 'lz4;' END,
        head || 'SET STATISTICS ' || nullif(a.attstattarget, -1) || ';',
        head || 'SET (' || placer.held_options(a.attoptions) || ');',
        placer.held_comment(format('COLUMN %s.%I', name, a.attname), 'pg_class'::regclass, a.attrelid, a.attnum),
        placer.held_grants(a.attacl, format('(%I)', a.attname), name))
    FROM pg_type, placer.held_name(a.attrelid) name, format('ALTER TABLE ONLY %s ALTER %I ', name, a.attname) head
    WHERE oid = a.atttypid
$$;

-- What an index has beyond its definition.
CREATE FUNCTION placer.held_index_settings(index oid) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT concat(
        format('ALTER INDEX %s SET (', name) || placer.held_options(reloptions) || ');',
        (SELECT format('ALTER INDEX %s SET TABLESPACE %I;', name, spcname)
         FROM pg_tablespace WHERE oid = reltablespace),
        (SELECT string_agg(format('ALTER INDEX %s ALTER %s SET STATISTICS %s;', name, attnum, attstattarget), '')
         FROM pg_attribute WHERE attrelid = index AND attstattarget >= 0),
        (SELECT format('ALTER INDEX %s ATTACH PARTITION %s;', inhparent::regclass, name)
         FROM pg_inherits WHERE inhrelid = index),
        CASE WHEN indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I;', indrelid::regclass, relname) END,
        CASE WHEN indisreplident
            THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I;', indrelid::regclass, relname) END,
        placer.held_comment('INDEX ' || name, c.tableoid, index))
    FROM pg_class c JOIN pg_index ON indexrelid = c.oid, placer.held_name(index) name WHERE c.oid = index
$$;

-- What depends on these columns of a table and its children; with NULL, on the relation or its row type. Run each
-- `undo` in this order before the change, and each `redo` after it. What can be replaced in place keeps its identity.
CREATE FUNCTION placer.held_dependents(rel regclass, columns name[], OUT undo text[], OUT redo text[])
LANGUAGE sql STABLE AS $$
    WITH family AS (SELECT * FROM placer.held_family(rel)),
    direct AS (
        SELECT classid, objid, false AS on_type FROM family JOIN pg_depend
            ON (refclassid, refobjid) = ('pg_class'::regclass, member)
            LEFT JOIN pg_attribute ON (attrelid, attnum) = (refobjid, refobjsubid)
        WHERE deptype IN ('n', 'a') AND (columns IS NULL OR attname = ANY (columns))
        UNION SELECT classid, objid, true FROM pg_type t JOIN pg_depend
            ON refclassid = t.tableoid AND refobjid IN (t.oid, typarray)
        WHERE columns IS NULL AND typrelid = rel AND deptype = 'n'),
    indexes AS (
        SELECT indexrelid AS oid, depth FROM family JOIN pg_index ON indrelid = member
        WHERE ('pg_class'::regclass, indexrelid) IN (SELECT classid, objid FROM direct) OR indexrelid IN (
            SELECT conindid FROM direct JOIN pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
            WHERE contype <> 'f')),
    constraints AS (
        SELECT k.*, k.tableoid AS catalog, coalesce(depth, 0) AS depth
        FROM pg_constraint k LEFT JOIN family ON member = conrelid
        WHERE (conindid IN (SELECT oid FROM indexes) OR (k.tableoid, k.oid) IN (SELECT classid, objid FROM direct))
            AND contype <> 't' AND conrelid <> 0
            AND CASE WHEN contype IN ('p', 'u', 'x') THEN true ELSE conislocal AND conparentid = 0 END),
    steps(stage, depth, undo, redo) AS (
        SELECT CASE contype WHEN 'n' THEN 1 WHEN 'f' THEN 4 ELSE 3 END, depth,
               format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I', conrelid::regclass, conname),
               concat(format('ALTER TABLE %s %s ADD CONSTRAINT %I %s;', CASE WHEN keyed THEN 'ONLY' END,
                             conrelid::regclass, conname, pg_get_constraintdef(oid)),
                      CASE WHEN keyed THEN placer.held_index_settings(conindid) END,
                      placer.held_comment(format('CONSTRAINT %I ON %s', conname, conrelid::regclass), catalog, oid))
        FROM constraints, LATERAL (SELECT contype IN ('p', 'u', 'x')) kind(keyed)
        UNION ALL
        SELECT 2, depth, NULL, format('ALTER TABLE %s ALTER %I SET NOT NULL', member, attname)
        FROM family JOIN pg_attribute ON attrelid = member WHERE attname = ANY (columns) AND attnotnull
            AND NOT EXISTS (SELECT FROM pg_constraint WHERE (conrelid, contype, conkey[1]) = (member, 'n', attnum))
        UNION ALL
        SELECT 3, depth, 'DROP INDEX IF EXISTS ' || placer.held_name(oid),
               pg_get_indexdef(oid) || ';' || placer.held_index_settings(oid)
        FROM indexes WHERE oid NOT IN (SELECT conindid FROM constraints WHERE contype <> 'f')
        UNION ALL
        SELECT 5, 0, 'DROP STATISTICS ' || identity,
               concat(pg_get_statisticsobjdef(s.oid), format('; ALTER STATISTICS %s OWNER TO %s;', identity,
                                                            stxowner::regrole),
                      'ALTER STATISTICS ' || identity || ' SET STATISTICS ' || nullif(stxstattarget, -1) || ';',
                      placer.held_comment('STATISTICS ' || identity, classid, objid))
        FROM direct JOIN pg_statistic_ext s ON (s.tableoid, s.oid) = (classid, objid),
            pg_identify_object(classid, objid, 0)
        UNION ALL
        SELECT 5, 0, format('DROP TRIGGER %I ON %s', tgname, tgrelid::regclass),
               concat(pg_get_triggerdef(t.oid), ';',
                      (SELECT string_agg(placer.held_firing_statement('TRIGGER', member, tgname, firing) || ';', ''
                                         ORDER BY depth)
                       FROM placer.held_family(tgrelid), placer.held_firing('TRIGGER', member, tgname) firing
                       WHERE firing IS NOT NULL),
                      placer.held_comment(format('TRIGGER %I ON %s', tgname, tgrelid::regclass), classid, objid))
        FROM direct JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid)
        WHERE NOT tgisinternal AND tgparentid = 0
        UNION ALL
        SELECT 5, 0, NULL, concat(format('ALTER POLICY %I ON %s', polname, polrelid::regclass),
                                  ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                                  ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')')
        FROM direct JOIN pg_policy p ON (p.tableoid, p.oid) = (classid, objid)
        UNION ALL
        SELECT 6, 0, CASE WHEN on_type THEN 'DROP ROUTINE ' || identity END,
               concat(pg_get_functiondef(objid), ';', CASE WHEN on_type THEN concat(
                   placer.held_rights('ROUTINE', objid::regprocedure::text, proowner, proacl),
                   placer.held_comment('ROUTINE ' || identity, classid, objid)) END)
        FROM (SELECT classid, objid, bool_or(on_type) AS on_type FROM direct GROUP BY 1, 2) d
            JOIN pg_proc p ON (p.tableoid, p.oid) = (classid, objid), pg_identify_object(classid, objid, 0)
        UNION ALL
        SELECT CASE relkind WHEN 'm' THEN 8 ELSE 7 END, 0, NULL, CASE
            WHEN rulename <> '_RETURN' THEN overlay(pg_get_ruledef(r.oid) PLACING 'CREATE OR REPLACE' FROM 1 FOR 6)
            WHEN relkind = 'm' THEN format('SELECT placer.held_replace(%L, %L, %L)', placer.held_name(ev_class),
                                           pg_get_viewdef(ev_class), relispopulated)
            ELSE format('CREATE OR REPLACE VIEW %s %s AS %s', placer.held_name(ev_class),
                        'WITH (' || placer.held_options(reloptions) || ')', pg_get_viewdef(ev_class)) END
        FROM pg_rewrite r JOIN pg_class c ON c.oid = ev_class
        WHERE (r.tableoid, r.oid) IN (SELECT classid, objid FROM direct) AND (ev_class <> rel OR rulename <> '_RETURN'))
    SELECT coalesce(array_agg(undo ORDER BY stage DESC, depth) FILTER (WHERE undo IS NOT NULL), '{}'),
           coalesce(array_agg(redo ORDER BY stage, depth), '{}')
    FROM steps
$$;

CREATE FUNCTION placer.held_run(statements text[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY coalesce(statements, '{}') LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- SQL that names a row `t` by its table's key. NULL if there is none.
CREATE FUNCTION placer.held_key(rel regclass) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT (SELECT 'concat_ws('', '', ' || string_agg(format('concat(%L, t.%I)', attname || ' = ', attname), ', '
                                                      ORDER BY place) || ')'
            FROM unnest((indkey::int2[])[0:indnkeyatts - 1]) WITH ORDINALITY k(number, place)
                JOIN pg_attribute ON (attrelid, attnum) = (indrelid, number))
    FROM pg_index WHERE indrelid = rel AND indisunique AND indexprs IS NULL AND indpred IS NULL
    ORDER BY indisprimary DESC, indexrelid LIMIT 1
$$;

-- "12 rows (id = 1; id = 7; ...)" of a query for their keys, in which those may be null. NULL if there are none.
CREATE FUNCTION placer.held_tally(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    total bigint;
    keys text;
BEGIN
    EXECUTE format('WITH found(key) AS MATERIALIZED (%s) SELECT (SELECT count(*) FROM found),'
                   ' (SELECT string_agg(key, ''; '') FROM (SELECT key FROM found LIMIT 10) few)', query)
    INTO total, keys;
    RETURN CASE WHEN total > 0 THEN concat(total, CASE total WHEN 1 THEN ' row' ELSE ' rows' END,
                                           ' (' || keys || CASE WHEN total > 10 THEN '; ...)' ELSE ')' END) END;
END $$;

-- The query runs as the view's owner. Unless that is a superuser, it can safely have the role's whole search_path.
CREATE FUNCTION placer.held_refresh(rel regclass) RETURNS void LANGUAGE plpgsql SET row_security = on AS $$
DECLARE
    path text := current_setting('search_path');
    statement text := 'REFRESH MATERIALIZED VIEW ' || placer.held_name(rel);
BEGIN
    IF (SELECT NOT rolsuper AND rolname <> current_user FROM pg_class JOIN pg_roles r ON r.oid = relowner
        WHERE pg_class.oid = rel) THEN
        SET LOCAL search_path TO DEFAULT;
    END IF;
    EXECUTE statement;
    PERFORM pg_catalog.set_config('search_path', path, true);
END $$;

-- Puts a materialized view with that query in a relation's place; with NULL, a table with the same rows. Returns how
-- the rows then differ, or NULL.
CREATE FUNCTION placer.held_replace(rel regclass, query text, populated boolean,
                                    has_other_columns boolean DEFAULT false)
RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    old pg_class := (SELECT c FROM pg_class c WHERE oid = rel);
    name text := placer.held_name(rel);
    aside text := 'placer_aside_' || old.oid;
    kind text := CASE WHEN query IS NULL THEN 'TABLE' ELSE 'MATERIALIZED VIEW' END;
    dependents record := placer.held_dependents(rel, NULL);
    key text := coalesce(placer.held_key(rel), 'NULL::text');
    columns text;
    settings text;
    difference text;
BEGIN
    IF old.relrowsecurity THEN
        RAISE 'its table has row security, which a materialized view cannot have: drop its policies and disable that';
    END IF;
    SELECT '(' || string_agg(quote_ident(attname), ', ' ORDER BY attnum) || ')',
           string_agg(placer.held_column_settings(a), '')
    INTO columns, settings FROM pg_attribute a
    WHERE attrelid = rel AND attnum > 0 AND NOT attisdropped AND NOT has_other_columns;
    PERFORM placer.held_run(dependents.undo);
    EXECUTE format('ALTER TABLE %s RENAME TO %I', name, aside);
    EXECUTE concat(
        format('CREATE %s %s %s %s %s AS %s WITH NO DATA;', kind, name, columns,
               'WITH (' || nullif(concat_ws(', ', placer.held_options(old.reloptions),
                   (SELECT placer.held_options(reloptions, 'toast.') FROM pg_class WHERE oid = old.reltoastrelid)), '')
                   || ')',
               (SELECT format('TABLESPACE %I', spcname) FROM pg_tablespace WHERE oid = old.reltablespace),
               coalesce(rtrim(query, ';'), 'TABLE ' || rel)),
        placer.held_rights('TABLE', name, old.relowner, old.relacl),
        placer.held_comment(kind || ' ' || name, 'pg_class'::regclass, rel), settings);
    IF populated AND query IS NULL THEN
        EXECUTE format('INSERT INTO %s TABLE %s', name, rel);
    ELSIF populated THEN
        PERFORM placer.held_refresh(name::regclass);
    END IF;
    IF populated AND old.relkind = 'r' AND NOT has_other_columns THEN
        query := format('SELECT key FROM (SELECT %1$s, (t.*)::text FROM %%1$s t EXCEPT ALL '
                        'SELECT %1$s, (t.*)::text FROM %%2$s t) rest(key)', replace(key, '%', '%%'));
        difference := nullif(concat_ws(' and ', 'lost ' || placer.held_tally(format(query, rel, name)),
                                       'gained ' || placer.held_tally(format(query, name, rel))), '');
    END IF;
    PERFORM placer.held_run(dependents.redo);
    EXECUTE format('DROP %s %s', CASE old.relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END, rel);
    RETURN difference;
END $$;

-- What a column has that is not one of held_dependents(). An identity's sequence goes with the column.
CREATE FUNCTION placer.held_column_steps(a pg_attribute, OUT undo text, OUT redo text)
LANGUAGE plpgsql AS $$
DECLARE
    head text := format('ALTER TABLE %s ALTER %I ', a.attrelid::regclass, a.attname);
    s record;
    place record;
BEGIN
    redo := concat(placer.held_column_settings(a),
        (SELECT format('ALTER TABLE ONLY %s ALTER %I SET DEFAULT %s;', adrelid::regclass, a.attname,
                       pg_get_expr(adbin, adrelid))
         FROM pg_attrdef WHERE (adrelid, adnum) = (a.attrelid, a.attnum) AND a.attgenerated = ''));
    FOR s IN SELECT q.*, deptype, relowner, relacl, placer.held_name(seqrelid) AS name
             FROM pg_depend JOIN pg_sequence q ON seqrelid = objid JOIN pg_class c ON c.oid = objid
             WHERE (classid, refclassid, refobjid, refobjsubid) = (c.tableoid, c.tableoid, a.attrelid, a.attnum::int)
    LOOP
        IF s.deptype = 'a' THEN
            redo := redo || format('ALTER SEQUENCE %s OWNED BY %s.%I;', s.name, a.attrelid::regclass, a.attname);
            CONTINUE;
        END IF;
        EXECUTE 'SELECT last_value, is_called FROM ' || s.name INTO place;
        undo := head || 'DROP IDENTITY';
        redo := concat(redo, head,
            format('ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s '
                   'CACHE %s %s CYCLE); SELECT setval(%2$L, %9$s, %10$L);',
                   CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, s.name, s.seqstart, s.seqincrement,
                   s.seqmin, s.seqmax, s.seqcache, CASE WHEN NOT s.seqcycle THEN 'NO' END, place.last_value,
                   place.is_called),
            placer.held_rights('SEQUENCE', s.name, s.relowner, s.relacl),
            placer.held_comment('SEQUENCE ' || s.name, 'pg_class'::regclass, s.seqrelid));
    END LOOP;
END $$;

-- Adds these columns of a table anew, in their order. Those in `expressions`, {column: SQL}, are generated, and the
-- others keep their values. Values are copied by rewriting, which fires no trigger and leaves no dead rows.
CREATE FUNCTION placer.held_remake_columns(rel regclass, columns name[], expressions jsonb) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    dependents record := placer.held_dependents(rel, columns);
    steps record;
    c record;
    renames text[];
    statements text[];
    rewrite text[]; -- the actions of one ALTER TABLE
    generates boolean := false;
BEGIN
    SELECT array_agg(undo ORDER BY depth) FILTER (WHERE undo IS NOT NULL) AS undo,
           array_agg(redo ORDER BY depth) AS redo,
           array_agg(format('ALTER TABLE %s DROP IF EXISTS %I', member, 'placer_aside_' || md5(attname))
                     ORDER BY depth, attgenerated = '') FILTER (WHERE attislocal) AS drops
    INTO steps FROM placer.held_family(rel) JOIN pg_attribute a ON attrelid = member AND attname = ANY (columns),
        placer.held_column_steps(a);
    FOR c IN
        SELECT attname, 'placer_aside_' || md5(attname) AS aside, attgenerated,
               concat(format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, typcollation)::regcollation)
                   AS type,
               coalesce(expressions ->> attname, (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
                   WHERE (adrelid, adnum) = (attrelid, attnum) AND attgenerated <> '')) AS expression
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid WHERE attrelid = rel AND attname = ANY (columns)
        ORDER BY attnum
    LOOP
        renames := renames || format('ALTER TABLE %s RENAME %I TO %I', rel, c.attname, c.aside);
        IF c.expression IS NULL AND generates THEN
            statements := statements || format('ALTER TABLE %s %s', rel, array_to_string(rewrite, ', '));
            rewrite := NULL;
        END IF;
        generates := c.expression IS NOT NULL;
        IF generates THEN
            rewrite := rewrite || format('ADD %I %s GENERATED ALWAYS AS (%s) %s', c.attname, c.type, c.expression,
                                         CASE c.attgenerated WHEN 'v' THEN 'VIRTUAL' ELSE 'STORED' END);
        ELSE
            statements := statements || format('ALTER TABLE %1$s ADD %2$I %3$s DEFAULT NULL;'
                                               'ALTER TABLE %1$s ALTER %2$I DROP DEFAULT', rel, c.attname, c.type);
            rewrite := rewrite || format('ALTER %I TYPE %s USING %I', c.attname, c.type, c.aside);
        END IF;
    END LOOP;
    PERFORM placer.held_run(steps.undo || dependents.undo || renames || statements
                            || format('ALTER TABLE %s %s', rel, array_to_string(rewrite, ', '))
                            || dependents.redo || steps.redo || steps.drops);
END $$;
