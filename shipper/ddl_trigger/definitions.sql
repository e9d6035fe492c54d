-- The statements that make an object on a target as it now is here. Each function returns rows of
-- (catalog, oid, part, members), which placer.ddl_change() completes; docs/ddl.md lists the members.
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

-- `format` has a place for the privileges. "ALL" also suits a target whose release has other privileges.
CREATE FUNCTION placer.ddl_grants(format text, acl aclitem[], whole aclitem[]) RETURNS jsonb
LANGUAGE sql STABLE
RETURN (
    SELECT jsonb_build_object('guarded', true, 'roles', jsonb_agg(rolname) FILTER (WHERE rolname IS NOT NULL),
        'sql', coalesce(string_agg(concat(format(format, privileges), ' TO ', coalesce(quote_ident(rolname), 'PUBLIC'),
                                          CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END, ';'), ''), ''))
    FROM (SELECT grantee, is_grantable,
                 CASE WHEN array_agg(privilege_type) @> ARRAY(SELECT privilege_type FROM aclexplode(whole))
                           AND whole IS NOT NULL THEN 'ALL'
                      ELSE string_agg(DISTINCT privilege_type, ', ') END AS privileges
          FROM aclexplode(nullif(acl, '{}'))
          GROUP BY grantee, is_grantable, CASE WHEN whole IS NULL THEN privilege_type END) granted
        LEFT JOIN pg_roles ON oid = grantee);

CREATE FUNCTION placer.ddl_revocation(statement text) RETURNS jsonb LANGUAGE sql STABLE
RETURN jsonb_build_object('revoke', placer.ddl_sql(statement), 'revoke_from', (SELECT jsonb_agg(rolname) FROM pg_roles));

CREATE FUNCTION placer.ddl_privileges(class oid, object oid, resets boolean)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN QUERY
    SELECT class, object, 'grants',
           placer.ddl_grants('GRANT %s ON ' || replace(name, '%', '%%'), coalesce(acl, acldefault(letter, owner)),
                             acldefault(letter, owner))
           || CASE WHEN resets THEN placer.ddl_revocation('REVOKE ALL ON ' || name) ELSE '{}' END
    FROM (SELECT tableoid, CASE relkind WHEN 'S' THEN 'SEQUENCE ' ELSE 'TABLE ' END,
                 CASE relkind WHEN 'S' THEN 's' ELSE 'r' END::"char", relacl, relowner
          FROM pg_class WHERE oid = object AND relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
          UNION ALL SELECT tableoid, 'ROUTINE ', 'f', proacl, proowner FROM pg_proc WHERE oid = object
          UNION ALL SELECT tableoid, 'TYPE ', 'T', typacl, typowner FROM pg_type WHERE oid = object
          UNION ALL SELECT tableoid, 'SCHEMA ', 'n', nspacl, nspowner FROM pg_namespace WHERE oid = object
         ) found(found_class, keyword, letter, acl, owner),
        concat(keyword, CASE letter WHEN 'f' THEN object::regprocedure::text
                                    ELSE (pg_identify_object(class, object, 0)).identity END) name
    WHERE found_class = class AND (resets OR acl IS NOT NULL);

    RETURN QUERY
    SELECT class, object, 'grants of column ' || attname,
           placer.ddl_grants('GRANT %s ' || replace(format('(%I) ON %s', attname, object::regclass), '%', '%%'), attacl, NULL)
    FROM pg_attribute WHERE class = 'pg_class'::regclass AND attrelid = object AND attacl IS NOT NULL AND NOT attisdropped;
END $$;

-- `earlier` lists the entries from before the statement, since one that is back to the default has no row any more.
CREATE FUNCTION placer.ddl_default_privileges(earlier jsonb)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE sql STABLE AS $$
    SELECT 'pg_authid'::regclass::oid, role_id, concat('default grants on ', lower(objects), place),
           placer.ddl_grants(replace(head, '%', '%%') || 'GRANT %s ON ' || objects,
                             coalesce(defaclacl, CASE schema_id WHEN 0 THEN whole END), whole)
           || placer.ddl_revocation(head || 'REVOKE ALL ON ' || objects) || '{"lends_rights": true}'
    FROM (SELECT defaclrole, defaclnamespace, defaclobjtype FROM pg_default_acl WHERE placer.ddl_is_recent(xmin)
          UNION (SELECT defaclrole, defaclnamespace, defaclobjtype
                 FROM jsonb_populate_recordset(NULL::pg_default_acl, earlier)
                 EXCEPT SELECT defaclrole, defaclnamespace, defaclobjtype FROM pg_default_acl)
         ) entry(role_id, schema_id, letter)
        LEFT JOIN pg_default_acl ON (defaclrole, defaclnamespace, defaclobjtype) = (role_id, schema_id, letter),
        acldefault(translate(letter::text, 'S', 's')::"char", role_id) whole,
        concat(' IN SCHEMA ' || nullif(schema_id, 0)::regnamespace) place,
        format('ALTER DEFAULT PRIVILEGES FOR ROLE %s%s ', role_id::regrole, place) head,
        concat(CASE letter WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS'
                           WHEN 'T' THEN 'TYPES' WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END) objects
$$;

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
               format('SELECT conname FROM pg_constraint JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1]) '
                      'WHERE conrelid = to_regclass(%L) AND contype = ''n'' AND attname = %L AND conname <> %L',
                      relation.oid::regclass, attname, conname),
               replace(format('ALTER TABLE %s RENAME CONSTRAINT ', relation.oid::regclass), '%', '%%') || '%I TO '
               || replace(quote_ident(conname), '%', '%%')))
    FROM pg_constraint k JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1])
    WHERE conrelid = relation.oid AND contype = 'n' AND coninhcount = 0 AND placer.ddl_is_recent(k.xmin)
        AND (NOT is_new OR conname <> concat(relation.relname, '_', attname, '_not_null'));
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
                             'ALTER MATERIALIZED VIEW ' || name || ' SET (' || placer.ddl_options(relation.reloptions) || ')')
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
                                                         CASE WHEN NOT relation.relispopulated THEN ' WITH NO DATA' END));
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
               format('DROP POLICY IF EXISTS %1$I ON %2$s; CREATE POLICY %1$I ON %2$s AS %3$s FOR %4$s TO %5$s%6$s%7$s; %8$s',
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
        SELECT tableoid, oid, '{}', format('DROP STATISTICS IF EXISTS %1$s; %2$s; ALTER STATISTICS %1$s SET STATISTICS %3$s; '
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
    RETURN QUERY SELECT class, object, 'comment ' || objsubid, placer.ddl_sql(placer.ddl_comment(class, object, objsubid))
    FROM pg_description WHERE (objoid, classoid) = (object, class) AND tag = 'CREATE TABLE';
END $$;

CREATE FUNCTION placer.ddl_function_name(function oid) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT format('%s.%I', pronamespace::regnamespace, proname) FROM pg_proc WHERE oid = function);

CREATE FUNCTION placer.ddl_aggregate(function pg_proc) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT format('CREATE OR REPLACE AGGREGATE %s(%s) (%s)', placer.ddl_function_name(aggfnoid),
        coalesce(nullif(pg_get_function_arguments(aggfnoid), ''), '*'),
        concat_ws(', ', 'SFUNC = ' || placer.ddl_function_name(aggtransfn), 'STYPE = ' || aggtranstype::regtype,
            'SSPACE = ' || nullif(aggtransspace, 0), 'INITCOND = ' || quote_literal(agginitval),
            'FINALFUNC = ' || placer.ddl_function_name(aggfinalfn), CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
            'FINALFUNC_MODIFY = ' || CASE aggfinalmodify WHEN 'r' THEN 'READ_ONLY' WHEN 's' THEN 'SHAREABLE' ELSE 'READ_WRITE' END,
            'COMBINEFUNC = ' || placer.ddl_function_name(aggcombinefn),
            'SERIALFUNC = ' || placer.ddl_function_name(aggserialfn),
            'DESERIALFUNC = ' || placer.ddl_function_name(aggdeserialfn),
            'MSFUNC = ' || placer.ddl_function_name(aggmtransfn), 'MINVFUNC = ' || placer.ddl_function_name(aggminvtransfn),
            'MSTYPE = ' || nullif(aggmtranstype, 0)::regtype, 'MINITCOND = ' || quote_literal(aggminitval),
            'MFINALFUNC = ' || placer.ddl_function_name(aggmfinalfn), CASE WHEN aggmfinalextra THEN 'MFINALFUNC_EXTRA' END,
            (SELECT format('SORTOP = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator WHERE oid = aggsortop),
            CASE aggkind WHEN 'h' THEN 'HYPOTHETICAL' END,
            'PARALLEL = ' || CASE function.proparallel WHEN 's' THEN 'SAFE' WHEN 'r' THEN 'RESTRICTED' END))
    FROM pg_aggregate WHERE aggfnoid = function.oid);

-- Objects that belong to no table and that the dictionary does not list. NULL for a kind that is not described here.
CREATE FUNCTION placer.ddl_other(class oid, object oid) RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE
    name text := placer.ddl_name(class, object);
BEGIN
    RETURN CASE class
    WHEN 'pg_collation'::regclass THEN (
        -- The locale's column differs between releases.
        SELECT format('CREATE %s (PROVIDER = %s, DETERMINISTIC = %s, %s)', name,
                      CASE collprovider WHEN 'i' THEN 'ICU' WHEN 'b' THEN 'BUILTIN' ELSE 'LIBC' END, collisdeterministic::text,
                      concat_ws(', ', coalesce('LOCALE = ' || quote_literal(coalesce(j ->> 'colllocale', j ->> 'colliculocale')),
                                               format('LC_COLLATE = %L, LC_CTYPE = %L', collcollate, collctype)),
                                'RULES = ' || quote_literal(j ->> 'collicurules')))
        FROM pg_collation c, to_jsonb(c) j WHERE oid = object)
    WHEN 'pg_cast'::regclass THEN (
        SELECT format('CREATE %s %s%s', name,
                      CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i' THEN 'WITH INOUT'
                                      ELSE 'WITHOUT FUNCTION' END,
                      CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END)
        FROM pg_cast WHERE oid = object)
    WHEN 'pg_operator'::regclass THEN (
        SELECT format('CREATE OPERATOR %s.%s (%s)', oprnamespace::regnamespace, oprname, concat_ws(', ',
                      'FUNCTION = ' || placer.ddl_function_name(oprcode), 'LEFTARG = ' || nullif(oprleft, 0)::regtype,
                      'RIGHTARG = ' || oprright::regtype, 'RESTRICT = ' || placer.ddl_function_name(oprrest),
                      'JOIN = ' || placer.ddl_function_name(oprjoin), CASE WHEN oprcanhash THEN 'HASHES' END,
                      CASE WHEN oprcanmerge THEN 'MERGES' END,
                      (SELECT string_agg(format('%s = OPERATOR(%s.%s)', word, r.oprnamespace::regnamespace, r.oprname), ', ')
                       FROM (VALUES ('COMMUTATOR', o.oprcom), ('NEGATOR', o.oprnegate)) related(word, other)
                           JOIN pg_operator r ON r.oid = other)))
        FROM pg_operator o WHERE oid = object)
    WHEN 'pg_ts_dict'::regclass THEN (
        SELECT format('CREATE %s (TEMPLATE = %s%s)', name,
                      (pg_identify_object('pg_ts_template'::regclass, dicttemplate, 0)).identity, ', ' || dictinitoption)
        FROM pg_ts_dict WHERE oid = object)
    WHEN 'pg_ts_config'::regclass THEN (
        SELECT format('CREATE %s (PARSER = %s)', name, (pg_identify_object('pg_ts_parser'::regclass, cfgparser, 0)).identity)
        FROM pg_ts_config WHERE oid = object)
    END;
END $$;

CREATE FUNCTION placer.ddl_mappings(configuration oid) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT string_agg(concat(format('%s DROP MAPPING IF EXISTS FOR %I;', head, alias),
                             format('%s ADD MAPPING FOR %I WITH ', head, alias) ||
                             (SELECT string_agg(mapdict::regdictionary::text, ', ' ORDER BY mapseqno)
                              FROM pg_ts_config_map WHERE (mapcfg, maptokentype) = (configuration, tokid)) || ';'), '')
    FROM pg_ts_config, ts_token_type(cfgparser), concat('ALTER TEXT SEARCH CONFIGURATION ', oid::regconfig) head
    WHERE oid = configuration);

CREATE FUNCTION placer.ddl_object(class oid, object oid, number int, tag text)
RETURNS TABLE (catalog oid, id oid, part text, members jsonb) LANGUAGE plpgsql STABLE AS $$
DECLARE
    host oid := placer.ddl_host(class, object);
BEGIN
    CASE
    WHEN tag = 'COMMENT' THEN
        RETURN QUERY SELECT class, object, 'comment ' || number, placer.ddl_sql(placer.ddl_comment(class, object, number));
    WHEN host <> object AND (class <> 'pg_class'::regclass OR EXISTS (SELECT FROM pg_index WHERE indexrelid = object)) THEN
        RETURN QUERY SELECT * FROM placer.ddl_parts(host) p WHERE (p.catalog, p.id) = (class, object);
        RETURN QUERY SELECT * FROM placer.ddl_columns((SELECT c FROM pg_class c WHERE oid = host), false) p
        WHERE class = 'pg_constraint'::regclass AND p.part LIKE 'name of %';
    WHEN class = 'pg_class'::regclass THEN
        RETURN QUERY SELECT * FROM placer.ddl_relation(object, tag, number);
    WHEN class = 'pg_proc'::regclass THEN
        RETURN QUERY SELECT class, object, '', jsonb_build_object('guarded', true, 'lends_rights', true,
            'sql', CASE prokind WHEN 'a' THEN placer.ddl_aggregate(p) ELSE pg_get_functiondef(object) END,
            'object', placer.ddl_sql('ROUTINE ' || object::regprocedure))
        FROM pg_proc p WHERE oid = object;
    WHEN class = 'pg_type'::regclass THEN
        RETURN QUERY SELECT class, object, 'default',
            placer.ddl_sql(format('ALTER DOMAIN %s SET DEFAULT %s', object::regtype, pg_get_expr(typdefaultbin, 0)))
        FROM pg_type WHERE oid = object AND typtype = 'd' AND typdefaultbin IS NOT NULL;
        RETURN QUERY SELECT * FROM placer.ddl_parts(object);
        RETURN QUERY SELECT class, object, 'owner', placer.ddl_owner(class, object, placer.ddl_owner_of(class, object));
    WHEN class = 'pg_namespace'::regclass THEN
        RETURN QUERY SELECT class, object, 'owner', placer.ddl_owner(class, object, placer.ddl_owner_of(class, object));
    WHEN class::regclass::text ~ '^pg_(extension|publication|subscription)' OR tag LIKE '% EVENT TRIGGER'
         AND placer.ddl_name(class, object) LIKE 'EVENT TRIGGER placer\_%' THEN
        RETURN;
    ELSE
        RETURN QUERY SELECT class, object, '', jsonb_build_object('sql', placer.ddl_other(class, object),
            'problem', 'the DDL trigger does not describe objects of this kind', 'authors', placer.ddl_authors(class, object))
        WHERE tag LIKE 'CREATE %' OR placer.ddl_other(class, object) IS NULL;
        RETURN QUERY SELECT class, object, 'options',
            placer.ddl_sql(format('ALTER %s (%s)', placer.ddl_name(class, object), dictinitoption))
        FROM pg_ts_dict WHERE (tableoid, oid) = (class, object) AND tag LIKE 'ALTER %' AND dictinitoption IS NOT NULL;
        RETURN QUERY SELECT class, object, 'mappings', placer.ddl_sql(placer.ddl_mappings(object))
        WHERE class = 'pg_ts_config'::regclass;
        RETURN QUERY SELECT class, object, 'owner', placer.ddl_owner(class, object, owner)
        FROM placer.ddl_owner_of(class, object) owner WHERE owner IS NOT NULL;
    END CASE;
    -- Default privileges give a new object grants, and on the target those of another role would apply.
    IF tag ~ '^(CREATE|SELECT) ' AND EXISTS (SELECT FROM pg_default_acl) THEN
        RETURN QUERY SELECT * FROM placer.ddl_privileges(class, object, true);
    END IF;
END $$;
