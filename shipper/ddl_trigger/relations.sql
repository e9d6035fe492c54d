-- Tables, views and sequences, and what belongs to them. See definitions.sql.

-- These two must be known while the table is made or rewritten, so they are expressions and not statements.
CREATE FUNCTION placer.ddl_table_expressions(relation oid)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT 'pg_class'::regclass::oid, relation, 'expression ' || adnum,
           jsonb_build_object('expression', placer.ddl_sql(pg_get_expr(adbin, adrelid)),
                              'authors', placer.ddl_authors(d.tableoid, d.oid))
    FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE adrelid = relation AND attgenerated <> '' AND placer.ddl_is_recent(d.xmin)
    UNION ALL
    SELECT 'pg_class'::regclass::oid, relation, 'partition key',
           jsonb_build_object('expression', placer.ddl_sql(pg_get_partkeydef(relation)),
                              'authors', placer.ddl_authors('pg_class'::regclass, relation))
    FROM pg_partitioned_table WHERE partrelid = relation AND partexprs IS NOT NULL AND placer.ddl_is_recent(xmin);
END $$;

-- For a rename, whose old name only the target knows. `query` gives that name, and `statement` has a place for it.
CREATE FUNCTION placer.ddl_rename(query text, statement text) RETURNS text LANGUAGE sql STABLE
RETURN format('DO %L;', format('DECLARE old name; BEGIN FOR old IN %s LOOP EXECUTE format(%L, old); END LOOP; END',
                               query, statement));

CREATE FUNCTION placer.ddl_columns(relation pg_class, is_new boolean)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
DECLARE
    class oid := 'pg_class'::regclass;
    head text := format('ALTER TABLE ONLY %s ALTER ', relation.oid::regclass);
BEGIN
    RETURN QUERY
    SELECT class, relation.oid, 'default ' || adnum,
           placer.ddl_sql(format('%s%I SET DEFAULT %s', head, attname, pg_get_expr(adbin, adrelid)))
    FROM pg_attrdef d JOIN pg_attribute ON (attrelid, attnum) = (adrelid, adnum)
    WHERE adrelid = relation.oid AND attgenerated = '' AND placer.ddl_is_recent(d.xmin);

    RETURN QUERY
    SELECT class, relation.oid, 'storage ' || attnum, placer.ddl_sql(format(
               '%1$s%2$I SET STORAGE %3$s, ALTER %2$I SET STATISTICS %4$s, ALTER %2$I SET COMPRESSION %5$s, '
               'ALTER %2$I RESET (n_distinct, n_distinct_inherited)%6$s', head, attname,
               CASE attstorage WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' ELSE 'EXTENDED' END,
               coalesce(attstattarget, -1),
               CASE attcompression WHEN 'p' THEN 'PGLZ' WHEN 'l' THEN 'LZ4' ELSE 'DEFAULT' END,
               format(', ALTER %I SET (', attname) || placer.ddl_options(attoptions) || ')'))
    FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid
    WHERE attrelid = relation.oid AND attnum > 0 AND placer.ddl_is_recent(a.xmin) AND attgenerated <> 'v'
        AND relation.relkind IN ('r', 'p', 'm')
        AND (attstorage <> typstorage OR attstattarget >= 0 OR attcompression <> '' OR attoptions IS NOT NULL
             OR NOT is_new AND NOT placer.ddl_is_recent((SELECT xmin FROM pg_type WHERE oid = relation.reltype)));

    RETURN QUERY
    SELECT class, relation.oid, 'name of NOT NULL ' || attnum, placer.ddl_sql(placer.ddl_rename(
               format('SELECT conname FROM pg_constraint JOIN pg_attribute '
                      'ON (attrelid, attnum) = (conrelid, conkey[1]) '
                      'WHERE conrelid = to_regclass(%L) AND contype = ''n'' AND attname = %L AND conname <> %L',
                      relation.oid::regclass, attname, conname),
               replace(format('ALTER TABLE %s RENAME CONSTRAINT ', relation.oid::regclass), '%', '%%') || '%I TO '
               || replace(quote_ident(conname), '%', '%%')))
    FROM pg_constraint k JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1])
    WHERE conrelid = relation.oid AND contype = 'n' AND coninhcount = 0 AND placer.ddl_is_recent(k.xmin)
        AND (NOT is_new OR conname <> concat(relation.relname, '_', attname, '_not_null')
             -- LIKE copies a name that is in use, where the target would choose another.
             OR EXISTS (SELECT FROM pg_constraint WHERE (conname, connamespace) = (k.conname, k.connamespace)
                        AND oid <> k.oid));
END $$;

CREATE FUNCTION placer.ddl_view(relation pg_class, tag text, renamed int)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
DECLARE
    name text := relation.oid::regclass;
    body text := concat(name, ' WITH (' || placer.ddl_options(relation.reloptions) || ')', ' AS ',
                        rtrim(pg_get_viewdef(relation.oid), ';'));
    owned jsonb := jsonb_build_object('guarded', true, 'lends_rights', true,
                                      'object', placer.ddl_sql(placer.ddl_name('pg_class'::regclass, relation.oid)));
BEGIN
    catalog := 'pg_class'::regclass;
    id := relation.oid;
    part := '';
    members := owned || placer.ddl_sql(CASE relation.relkind
        WHEN 'm' THEN concat('CREATE MATERIALIZED VIEW IF NOT EXISTS ', body, ' WITH NO DATA;',
                             'ALTER MATERIALIZED VIEW ' || name || ' SET (' || placer.ddl_options(relation.reloptions)
                                 || ')')
        ELSE concat((SELECT placer.ddl_rename(
                         format('SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%L) AND attnum = %s '
                                'AND attname <> %L', name, attnum, attname),
                         replace(format('ALTER VIEW %s RENAME ', name), '%', '%%') || '%I TO '
                         || replace(quote_ident(attname), '%', '%%'))
                     FROM pg_attribute WHERE (attrelid, attnum) = (relation.oid, renamed)),
                    'CREATE OR REPLACE VIEW ', body) END);
    IF tag NOT LIKE 'REFRESH %' THEN
        RETURN NEXT;
    END IF;
    -- A refresh that gives rows is seen in the log, and repeated from there.
    IF relation.relkind = 'm' AND tag LIKE (CASE WHEN relation.relispopulated THEN 'CREATE %' ELSE 'REFRESH %' END) THEN
        part := 'rows';
        members := '{"guarded": true}' || placer.ddl_sql(concat('REFRESH MATERIALIZED VIEW ', name,
                                                         CASE WHEN NOT relation.relispopulated
                                                             THEN ' WITH NO DATA' END));
        RETURN NEXT;
    END IF;
END $$;

CREATE FUNCTION placer.ddl_table(relation pg_class, is_new boolean)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
DECLARE
    class oid := 'pg_class'::regclass;
    clustered name := (SELECT relname FROM pg_index JOIN pg_class c ON c.oid = indexrelid
                       WHERE indrelid = relation.oid AND indisclustered);
    toast text := (SELECT string_agg(format('TOAST.%I = %L', option_name, option_value), ', ')
                   FROM pg_class, pg_options_to_table(reloptions) WHERE oid = relation.reltoastrelid);
BEGIN
    RETURN QUERY SELECT * FROM placer.ddl_table_expressions(relation.oid);
    RETURN QUERY
    SELECT class, relation.oid, 'settings', '{"guarded": true}' || placer.ddl_sql(concat(
               'ALTER TABLE ', relation.oid::regclass, CASE WHEN NOT relation.relforcerowsecurity THEN ' NO' END,
               ' FORCE ROW LEVEL SECURITY', ', SET (' || toast || ')',
               CASE WHEN clustered IS NOT NULL THEN format(', CLUSTER ON %I', clustered)
                    WHEN relation.relkind = 'r' THEN ', SET WITHOUT CLUSTER' END))
    WHERE NOT is_new OR toast IS NOT NULL;
    RETURN QUERY SELECT class, relation.oid, 'owner', placer.ddl_owner(class, relation.oid, relation.relowner);
END $$;

CREATE FUNCTION placer.ddl_firing(relation oid, what text, name name, enabled "char") RETURNS text
LANGUAGE sql STABLE
RETURN CASE enabled WHEN 'O' THEN '' ELSE format('ALTER TABLE %s %s %s %I;', relation::regclass,
    CASE enabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, what, name) END;

-- What belongs to a table or a domain, has an oid of its own, and was touched by this transaction.
CREATE FUNCTION placer.ddl_parts(host oid)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT class, object, '', more || jsonb_build_object('sql', statement, 'authors', placer.ddl_authors(class, object))
    FROM (
        SELECT tableoid, oid, '{}'::jsonb,
               format('ALTER %s ADD CONSTRAINT %I %s', CASE conrelid WHEN 0 THEN 'DOMAIN ' || contypid::regtype
                                                       ELSE 'TABLE ' || conrelid::regclass END,
                      conname, pg_get_constraintdef(oid))
        FROM pg_constraint
        WHERE (conrelid = host OR contypid = host) AND contype IN ('c', 'x') AND conislocal AND conparentid = 0
            AND placer.ddl_is_recent(xmin)
        UNION ALL
        SELECT c.tableoid, c.oid, '{}',
               CASE relkind WHEN 'i' THEN pg_get_indexdef(c.oid)
                            ELSE head || substr(pg_get_indexdef(c.oid), length(head || 'ONLY ') + 1) END
        FROM pg_index i JOIN pg_class c ON c.oid = indexrelid,
            format('CREATE %sINDEX %I ON ', CASE WHEN indisunique THEN 'UNIQUE ' END, relname) head
        WHERE indrelid = host AND (indexprs IS NOT NULL OR indpred IS NOT NULL) AND NOT indisexclusion
            AND NOT relispartition AND (indisvalid OR relkind = 'I') AND placer.ddl_is_recent(i.xmin)
        UNION ALL
        SELECT tableoid, oid, '{"guarded": true}',
               format('DROP TRIGGER IF EXISTS %I ON %s; %s; %s%s', tgname, tgrelid::regclass, pg_get_triggerdef(oid),
                      placer.ddl_firing(tgrelid, 'TRIGGER', tgname, tgenabled), placer.ddl_comment(tableoid, oid))
        FROM pg_trigger WHERE tgrelid = host AND NOT tgisinternal AND tgparentid = 0 AND placer.ddl_is_recent(xmin)
        UNION ALL
        SELECT tableoid, oid, '{"guarded": true}',
               format('ALTER TABLE ONLY %s %s TRIGGER %I', tgrelid::regclass,
                      CASE tgenabled WHEN 'O' THEN 'ENABLE' WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA'
                                     ELSE 'ENABLE ALWAYS' END, tgname)
        FROM pg_trigger t WHERE tgrelid = host AND tgparentid <> 0 AND tgconstrrelid = 0 AND placer.ddl_is_recent(xmin)
            AND tgenabled <> (SELECT tgenabled FROM pg_trigger WHERE oid = t.tgparentid)
        UNION ALL
        SELECT tableoid, oid, '{"guarded": true, "lends_rights": true}',
               format('DROP RULE IF EXISTS %I ON %s; %s %s%s', rulename, ev_class::regclass, pg_get_ruledef(oid),
                      placer.ddl_firing(ev_class, 'RULE', rulename, ev_enabled), placer.ddl_comment(tableoid, oid))
        FROM pg_rewrite WHERE ev_class = host AND rulename <> '_RETURN' AND placer.ddl_is_recent(xmin)
        UNION ALL
        SELECT tableoid, oid, jsonb_build_object('guarded', true, 'roles', names),
               format('DROP POLICY IF EXISTS %1$I ON %2$s; '
                      'CREATE POLICY %1$I ON %2$s AS %3$s FOR %4$s TO %5$s%6$s%7$s; %8$s',
                      polname, polrelid::regclass, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
                      CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE'
                                  WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
                      coalesce(list, 'PUBLIC'), ' USING (' || pg_get_expr(polqual, polrelid) || ')',
                      ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')', placer.ddl_comment(tableoid, oid))
        FROM pg_policy, LATERAL (SELECT jsonb_agg(rolname), string_agg(quote_ident(rolname), ', ' ORDER BY place)
                                 FROM unnest(polroles) WITH ORDINALITY u(role_id, place)
                                     JOIN pg_roles r ON r.oid = role_id) grantees(names, list)
        WHERE polrelid = host AND placer.ddl_is_recent(xmin)
        UNION ALL
        SELECT tableoid, oid, '{}',
            format('DROP STATISTICS IF EXISTS %1$s; %2$s; ALTER STATISTICS %1$s SET STATISTICS %3$s; '
                                           'ALTER STATISTICS %1$s OWNER TO %4$s; %5$s',
                      (pg_identify_object(tableoid, oid, 0)).identity, pg_get_statisticsobjdef(oid),
                      coalesce(stxstattarget, -1), stxowner::regrole, placer.ddl_comment(tableoid, oid))
        FROM pg_statistic_ext WHERE stxrelid = host AND placer.ddl_is_recent(xmin)
    ) found(class, object, more, statement);

    -- A change of type makes these again, with their comments.
    RETURN QUERY
    SELECT classoid, objoid, 'comment 0', placer.ddl_sql(placer.ddl_comment(classoid, objoid))
    FROM (SELECT tableoid, oid FROM pg_constraint WHERE conrelid = host
          UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM pg_index WHERE indrelid = host) own(class, object)
        JOIN pg_description d ON (objoid, classoid) = (object, class)
    WHERE placer.ddl_is_recent(d.xmin);
END $$;

CREATE FUNCTION placer.ddl_relation(object oid, tag text, number int)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
DECLARE
    class oid := 'pg_class'::regclass;
    relation pg_class := (SELECT c FROM pg_class c WHERE oid = object);
    is_new boolean := tag NOT LIKE 'ALTER %';
BEGIN
    CASE
    WHEN relation.relkind IN ('r', 'p') THEN
        RETURN QUERY SELECT * FROM placer.ddl_table(relation, is_new);
    WHEN relation.relkind IN ('v', 'm') THEN
        RETURN QUERY SELECT * FROM placer.ddl_view(relation, tag, nullif(number, 0));
    WHEN relation.relkind = 'S' THEN
        RETURN QUERY SELECT class, object, 'owner', placer.ddl_owner(class, object, relation.relowner)
        WHERE placer.ddl_host(class, object) = object;
    WHEN relation.relkind = 'f' THEN
        RETURN QUERY SELECT class, object, '', '{"problem": "the DDL trigger does not describe foreign tables"}'::jsonb;
        RETURN;
    ELSE
        RETURN;
    END CASE;
    RETURN QUERY SELECT * FROM placer.ddl_columns(relation, is_new);
    RETURN QUERY SELECT * FROM placer.ddl_parts(object);
    -- CREATE TABLE ... (LIKE ... INCLUDING COMMENTS)
    RETURN QUERY SELECT class, object, 'comment ' || objsubid, placer.ddl_sql(placer.ddl_comment(class, object,
        objsubid))
    FROM pg_description WHERE (objoid, classoid) = (object, class) AND tag = 'CREATE TABLE';
END $$;
