-- Functions, types and the rest, and the choice among all kinds. See definitions.sql.

CREATE FUNCTION placer.ddl_function_name(function oid) RETURNS text LANGUAGE sql STABLE
RETURN (SELECT format('%s.%I', pronamespace::regnamespace, proname) FROM pg_proc WHERE oid = function);

CREATE FUNCTION placer.ddl_aggregate(function pg_proc) RETURNS text LANGUAGE sql STABLE
RETURN (
    SELECT format('CREATE OR REPLACE AGGREGATE %s(%s) (%s)', placer.ddl_function_name(aggfnoid),
        coalesce(nullif(pg_get_function_arguments(aggfnoid), ''), '*'),
        concat_ws(', ', 'SFUNC = ' || placer.ddl_function_name(aggtransfn), 'STYPE = ' || aggtranstype::regtype,
            'SSPACE = ' || nullif(aggtransspace, 0), 'INITCOND = ' || quote_literal(agginitval),
            'FINALFUNC = ' || placer.ddl_function_name(aggfinalfn), CASE WHEN aggfinalextra THEN 'FINALFUNC_EXTRA' END,
            'FINALFUNC_MODIFY = ' || CASE aggfinalmodify WHEN 'r' THEN 'READ_ONLY' WHEN 's' THEN 'SHAREABLE'
                ELSE 'READ_WRITE' END,
            'COMBINEFUNC = ' || placer.ddl_function_name(aggcombinefn),
            'SERIALFUNC = ' || placer.ddl_function_name(aggserialfn),
            'DESERIALFUNC = ' || placer.ddl_function_name(aggdeserialfn),
            'MSFUNC = ' || placer.ddl_function_name(aggmtransfn), 'MINVFUNC = '
                || placer.ddl_function_name(aggminvtransfn),
            'MSTYPE = ' || nullif(aggmtranstype, 0)::regtype, 'MINITCOND = ' || quote_literal(aggminitval),
            'MFINALFUNC = ' || placer.ddl_function_name(aggmfinalfn), CASE WHEN aggmfinalextra
                THEN 'MFINALFUNC_EXTRA' END,
            (SELECT format('SORTOP = OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM pg_operator
                WHERE oid = aggsortop),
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
                      CASE collprovider WHEN 'i' THEN 'ICU' WHEN 'b' THEN 'BUILTIN' ELSE 'LIBC' END,
                          collisdeterministic::text,
                      concat_ws(', ', coalesce('LOCALE = ' || quote_literal(coalesce(j ->> 'colllocale',
                          j ->> 'colliculocale')),
                                               format('LC_COLLATE = %L, LC_CTYPE = %L', collcollate, collctype)),
                                'RULES = ' || quote_literal(j ->> 'collicurules')))
        FROM pg_collation c, to_jsonb(c) j WHERE oid = object)
    WHEN 'pg_cast'::regclass THEN (
        SELECT format('CREATE %s %s%s', name,
                      CASE castmethod WHEN 'f' THEN 'WITH FUNCTION ' || castfunc::regprocedure WHEN 'i'
                          THEN 'WITH INOUT'
                                      ELSE 'WITHOUT FUNCTION' END,
                      CASE castcontext WHEN 'a' THEN ' AS ASSIGNMENT' WHEN 'i' THEN ' AS IMPLICIT' END)
        FROM pg_cast WHERE oid = object)
    WHEN 'pg_operator'::regclass THEN (
        SELECT format('CREATE OPERATOR %s.%s (%s)', oprnamespace::regnamespace, oprname, concat_ws(', ',
                      'FUNCTION = ' || placer.ddl_function_name(oprcode), 'LEFTARG = ' || nullif(oprleft, 0)::regtype,
                      'RIGHTARG = ' || oprright::regtype, 'RESTRICT = ' || placer.ddl_function_name(oprrest),
                      'JOIN = ' || placer.ddl_function_name(oprjoin), CASE WHEN oprcanhash THEN 'HASHES' END,
                      CASE WHEN oprcanmerge THEN 'MERGES' END,
                      (SELECT string_agg(format('%s = OPERATOR(%s.%s)', word, r.oprnamespace::regnamespace, r.oprname),
                          ', ')
                       FROM (VALUES ('COMMUTATOR', o.oprcom), ('NEGATOR', o.oprnegate)) related(word, other)
                           JOIN pg_operator r ON r.oid = other)))
        FROM pg_operator o WHERE oid = object)
    WHEN 'pg_ts_dict'::regclass THEN (
        SELECT format('CREATE %s (TEMPLATE = %s%s)', name,
                      (pg_identify_object('pg_ts_template'::regclass, dicttemplate, 0)).identity, ', '
                          || dictinitoption)
        FROM pg_ts_dict WHERE oid = object)
    WHEN 'pg_ts_config'::regclass THEN (
        SELECT format('CREATE %s (PARSER = %s)', name, (pg_identify_object('pg_ts_parser'::regclass, cfgparser,
            0)).identity)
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
        RETURN QUERY SELECT class, object, 'comment ' || number, placer.ddl_sql(placer.ddl_comment(class, object,
            number));
    WHEN host <> object AND (class <> 'pg_class'::regclass OR EXISTS (SELECT FROM pg_index
        WHERE indexrelid = object)) THEN
        RETURN QUERY SELECT * FROM placer.ddl_parts(host) p WHERE (p.catalog, p.id) = (class, object);
        RETURN QUERY SELECT class, object, 'statistics target ' || attnum, placer.ddl_sql(format(
            'ALTER INDEX %s ALTER %s SET STATISTICS %s', object::regclass, attnum, coalesce(attstattarget, -1)))
        FROM pg_attribute JOIN pg_index ON indexrelid = attrelid
        WHERE attrelid = object AND tag = 'ALTER INDEX' AND indkey[attnum - 1] = 0;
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
            'problem', 'the DDL trigger does not describe objects of this kind', 'authors', placer.ddl_authors(class,
                object))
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
