-- Puts the source's objects into the forms that they have until cut-over. See README.md.
-- A check belongs to `rel` or to `dom`, and the other is NULL.

CREATE FUNCTION placer.held_note(apply text, kind text, rel regclass, dom regtype, name text, state text)
RETURNS void LANGUAGE sql AS $$
    DELETE FROM placer.held h WHERE (h.apply, h.kind, h.name) = ($1, $2, $5)
        AND (h.relation = $3 OR $3 IS NULL AND h.relation IS NULL) AND h.domain IS NOT DISTINCT FROM $4;
    INSERT INTO placer.held VALUES ($1, $2, $3, $4, $5, $6);
    UPDATE placer.format SET version = 2 WHERE version < 2 AND $2 <> 'source';
$$;

-- A table, and all that inherit from it.
CREATE FUNCTION placer.held_family(rel regclass) RETURNS TABLE (member regclass, depth int) LANGUAGE sql STABLE AS $$
    WITH RECURSIVE down(member, depth) AS (
        SELECT rel::oid, 0 UNION ALL SELECT inhrelid, depth + 1 FROM down JOIN pg_inherits ON inhparent = member)
    SELECT member::regclass, max(depth) FROM down GROUP BY 1
$$;

-- Triggers and rules

CREATE FUNCTION placer.held_firing(kind text, rel regclass, name text) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT CASE enabled WHEN 'O' THEN 'ENABLE' WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS'
                        ELSE 'ENABLE REPLICA' END
    FROM (SELECT tgenabled FROM pg_trigger WHERE kind = 'TRIGGER' AND (tgrelid, tgname) = (rel, name::name)
          UNION ALL SELECT ev_enabled FROM pg_rewrite WHERE kind = 'RULE' AND (ev_class, rulename) = (rel, name::name)
          UNION ALL SELECT evtenabled FROM pg_event_trigger WHERE kind = 'EVENT TRIGGER' AND evtname = name) f(enabled)
$$;

-- The same for the target's own writers, and off for apply.
CREATE FUNCTION placer.held_passive(firing text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE firing WHEN 'ENABLE ALWAYS' THEN 'ENABLE' WHEN 'ENABLE REPLICA' THEN 'DISABLE' ELSE firing END
$$;

CREATE FUNCTION placer.held_firing_statement(kind text, rel regclass, name text, firing text) RETURNS text
LANGUAGE sql STABLE AS $$
    SELECT CASE kind WHEN 'EVENT TRIGGER' THEN format('ALTER EVENT TRIGGER %I %s', name, firing)
                     ELSE format('ALTER TABLE %s %s %s %I', rel, firing, kind, name) END
$$;

CREATE FUNCTION placer.held_forget_firing(kind text, rel regclass, name text) RETURNS void LANGUAGE sql AS $$
    DELETE FROM placer.held h WHERE (h.kind, h.name) = ($1, $3)
        AND (h.relation = $2 OR $1 = 'TRIGGER' AND h.relation IN (SELECT relid FROM pg_partition_tree($2)))
$$;

-- A partition's copy of a trigger is noted in any state, since its parent's is passed on to it at cut-over.
CREATE FUNCTION placer.held_set_firing(apply text, kind text, rel regclass, name text, firing text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE placer.held_firing_statement(kind, rel, name, placer.held_passive(firing));
    IF firing <> placer.held_passive(firing) OR EXISTS (
        SELECT FROM pg_partition_ancestors(rel) JOIN placer.held h ON h.relation = relid
        WHERE (h.kind, h.name) = ($2, $4))
    THEN
        PERFORM placer.held_note(apply, kind, rel, NULL, name, firing);
    END IF;
END $$;

-- The same for one that the target has already. Its partitions' copies keep what sets them apart.
CREATE FUNCTION placer.held_take_firing(apply text, kind text, rel regclass, name text, firing text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    present text := placer.held_firing(kind, rel, name);
    copies text[];
BEGIN
    SELECT array_agg(format('SELECT placer.held_set_firing(%L, %L, %L, %L, %L)', $1, $2, relid, $4, wanted)
                     ORDER BY level)
    INTO copies FROM pg_partition_tree(rel), placer.held_firing($2, relid, $4) own, coalesce(
        (SELECT min(state) FROM placer.held h WHERE (h.kind, h.relation, h.name) = ($2, relid, $4)),
        nullif(own, present), firing) wanted
    WHERE $2 = 'TRIGGER' AND level > 0 AND own IS NOT NULL HAVING bool_or(wanted <> firing);
    PERFORM placer.held_set_firing(apply, kind, rel, name, firing);
    PERFORM placer.held_run(copies);
END $$;

-- Expressions

-- Whether the target could get another result from a stored expression than the source got. With `anywhere` that
-- includes what depends on the locale, the platform or the release.
CREATE FUNCTION placer.held_varies(tree text, anywhere boolean) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT tree ~ '\{SQLVALUEFUNCTION' OR anywhere AND tree ~ '\{(MINMAXEXPR[^{]*inputcollid [1-9]|ROWCOMPARE|XMLEXPR)'
        OR EXISTS (
        SELECT FROM regexp_matches(tree, ':(?:funcid|opfuncid) ([0-9]+)', 'g') called
            JOIN pg_proc p ON p.oid = called[1]::oid
        WHERE provolatile <> 'i' OR p.oid >= 16384 AND prolang > 13 OR anywhere AND (
            p.oid >= 16384
            OR prosrc ~ '^(array|record|jsonb|range|multirange)_(lt|le|gt|ge|cmp|larger|smaller)$|^jsonb_path_'
            OR prorettype = 'float8'::regtype AND prosrc !~ '^(float|i[248]?tod|ftod|numeric_|dround|dtrunc|jsonb_)'
            OR proargtypes::oid[] && '{text,bpchar,name,regconfig,tsvector,tsquery,xml}'::regtype[]::oid[]
               AND proname !~ ('^(text(cat|eq|ne|like|nlike)|bpchar(eq|ne)|text|bpchar|(char_|octet_)?length|substr'
                               '|left|right|[blr]trim|[lr]pad|md5|replace|split_part|starts_with|encode|decode'
                               '|jsonb?_(object_field|extract_path)(_text)?|jsonb_exists)$')))
$$;

-- Checks

-- Both take a check as pg_get_constraintdef() gives it.
CREATE FUNCTION placer.held_real_check(definition text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT regexp_replace(definition,
        '^CHECK \(+current_setting\(''session_replication_role''::text\) = ANY '
        '\(''\{replica,"held by placer"\}''::text\[\]\)\) OR ', 'CHECK ((')
$$;

CREATE FUNCTION placer.held_passive_check(definition text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
    SELECT CASE WHEN strpos(definition, '''{replica,"held by placer"}''') > 0 THEN definition
        ELSE regexp_replace(definition, '^CHECK \((.*)\)((?: NO INHERIT| NOT VALID)*)$',
            'CHECK (pg_catalog.current_setting(''session_replication_role'') = ANY (''{replica,"held by placer"}'')'
            ' OR (\1))\2') END
$$;

CREATE FUNCTION placer.held_alter(rel regclass, dom regtype) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT coalesce('ALTER TABLE ' || rel::text, 'ALTER DOMAIN ' || dom::text)
$$;

CREATE FUNCTION placer.held_checks(rel regclass, dom regtype) RETURNS SETOF pg_constraint LANGUAGE sql STABLE AS $$
    SELECT * FROM pg_constraint WHERE (conrelid = rel OR contypid = dom) AND contype = 'c'
        AND NOT starts_with(conname, 'placer_generates_')
$$;

CREATE FUNCTION placer.held_is_passive(k pg_constraint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT definition <> placer.held_real_check(definition) FROM pg_get_constraintdef(k.oid) definition
$$;

-- A value's conversion to or from text may follow a setting.
CREATE FUNCTION placer.held_check_varies(apply text, k pg_constraint) RETURNS boolean LANGUAGE sql STABLE AS $$
    SELECT k.conbin::text ~ '\{COERCEVIAIO' OR placer.held_varies(k.conbin::text,
        NOT EXISTS (SELECT FROM placer.held h WHERE (h.apply, h.kind, h.state) = ($1, 'source', 'same locale')))
$$;

-- The same for a check that is not there yet. Only the server can parse it.
CREATE FUNCTION placer.held_would_vary(apply text, rel regclass, dom regtype, definition text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    varies boolean;
BEGIN
    EXECUTE format('%s ADD CONSTRAINT placer_trial %s NOT VALID', placer.held_alter(rel, dom),
                   regexp_replace(definition, ' NOT VALID$', ''));
    varies := (SELECT placer.held_check_varies(apply, k) FROM placer.held_checks(rel, dom) k
               WHERE conname = 'placer_trial');
    RAISE SQLSTATE 'PLCR0';
EXCEPTION WHEN SQLSTATE 'PLCR0' THEN
    RETURN varies;
END $$;

-- Gives a check, and its children's, the passive form or the real one. Returns why, if it was valid and no longer is.
CREATE FUNCTION placer.held_remake_check(rel regclass, dom regtype, name text, passive boolean) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    drops text;
    adds text;
    validations text[];
    statement text;
    problem text;
BEGIN
    SELECT string_agg(format('%s DROP CONSTRAINT IF EXISTS %I;', head, name), '' ORDER BY depth)
               FILTER (WHERE conislocal),
           string_agg(concat(
               format('%s ADD CONSTRAINT %I ', head, name) || CASE WHEN conislocal THEN
                   CASE WHEN passive THEN placer.held_passive_check(definition)
                        ELSE placer.held_real_check(definition) END || ' NOT VALID;' END,
               format('COMMENT ON CONSTRAINT %I ON %s IS ', name, coalesce(member::text, 'DOMAIN ' || dom))
                   || quote_literal(obj_description(k.oid, 'pg_constraint')) || ';'), '' ORDER BY depth),
           array_agg(format('%s VALIDATE CONSTRAINT %I', head, name) ORDER BY depth DESC) FILTER (WHERE convalidated)
    INTO drops, adds, validations
    FROM placer.held_family(rel), placer.held_checks(member, dom) k, placer.held_alter(member, dom) head,
        regexp_replace(pg_get_constraintdef(k.oid), ' NOT VALID$', '') definition
    WHERE conname = name;
    EXECUTE drops || adds;
    FOREACH statement IN ARRAY coalesce(validations, '{}') LOOP
        BEGIN
            EXECUTE statement;
        EXCEPTION WHEN check_violation OR feature_not_supported THEN
            problem := SQLERRM;
        END;
    END LOOP;
    RETURN problem;
END $$;

-- Holds back a check of the source's that the target has, if the source's rows could break it.
CREATE FUNCTION placer.held_take_check(apply text, rel regclass, dom regtype, name text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    k pg_constraint := (SELECT c FROM placer.held_checks(rel, dom) c WHERE conname = name AND coninhcount = 0);
BEGIN
    IF k.oid IS NULL OR pg_get_constraintdef(k.oid) ~ ' NOT ENFORCED$' THEN
        RETURN;
    ELSIF NOT placer.held_is_passive(k) THEN
        IF k.convalidated AND NOT placer.held_check_varies(apply, k) THEN
            RETURN;
        END IF;
        PERFORM placer.held_remake_check(rel, dom, name, true);
    END IF;
    PERFORM placer.held_note(apply, 'checks', rel, dom, '', NULL);
END $$;

-- From PostgreSQL 18, NOT NULL can be NOT VALID too. It is held as a check, whose second argument tells it apart.
CREATE FUNCTION placer.held_take_not_null(apply text, rel regclass, name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    k record;
BEGIN
    FOR k IN SELECT attname, connoinherit, obj_description(c.oid, 'pg_constraint') AS remark
             FROM pg_constraint c JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1])
             WHERE (conrelid, conname, contype, coninhcount) = (rel, name::name, 'n', 0) AND NOT convalidated
    LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', rel, name);
        PERFORM placer.held_add_check(apply, rel, NULL, name, format(
            'CHECK (num_nulls(%I, ''held NOT NULL''::text) = 0)%s NOT VALID', k.attname,
            CASE WHEN k.connoinherit THEN ' NO INHERIT' END));
        EXECUTE format('COMMENT ON CONSTRAINT %I ON %s IS %L', name, rel, k.remark);
    END LOOP;
END $$;

-- A child's check must read as its parent's of that name does.
CREATE FUNCTION placer.held_match_check(apply text, child regclass, name text) RETURNS void LANGUAGE sql AS $$
    SELECT placer.held_remake_check(child, NULL, name, true), placer.held_note(apply, 'checks', child, NULL, '', NULL)
    FROM placer.held_checks(child, NULL) k WHERE conname = name AND coninhcount = 0 AND NOT placer.held_is_passive(k);
    SELECT NULL::void
$$;

CREATE FUNCTION placer.held_before_attach(apply text, parent regclass, child regclass) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM placer.held_match_check(apply, child, conname)
    FROM placer.held_checks(parent, NULL) k WHERE placer.held_is_passive(k);
END $$;

CREATE FUNCTION placer.held_add_check(apply text, rel regclass, dom regtype, name text, definition text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF definition !~ ' NOT ENFORCED$' AND NOT starts_with(name, 'placer_generates_')
        AND (definition ~ ' NOT VALID$' OR placer.held_would_vary(apply, rel, dom, definition))
    THEN
        definition := placer.held_passive_check(definition);
        PERFORM placer.held_match_check(apply, member, name)
        FROM (SELECT * FROM placer.held_family(rel) WHERE depth > 0 AND definition !~ ' NO INHERIT( NOT VALID)?$'
              ORDER BY depth) children;
    END IF;
    EXECUTE format('%s ADD CONSTRAINT %I %s', placer.held_alter(rel, dom), name, definition);
    PERFORM placer.held_take_check(apply, rel, dom, name);
    IF starts_with(name, 'placer_generates_') THEN -- the source is itself a passive target
        PERFORM placer.held_note(apply, 'columns', rel, NULL, '', NULL);
    END IF;
END $$;

-- Once no old row breaks a check, it need not be held back for their sake.
CREATE FUNCTION placer.held_before_validate(apply text, rel regclass, dom regtype, name text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
    k pg_constraint := (SELECT c FROM placer.held_checks(rel, dom) c WHERE conname = name AND coninhcount = 0);
BEGIN
    IF k.oid IS NOT NULL AND NOT k.convalidated AND placer.held_is_passive(k)
        AND NOT placer.held_would_vary(apply, rel, dom, placer.held_real_check(pg_get_constraintdef(k.oid)))
    THEN
        PERFORM placer.held_remake_check(rel, dom, name, false);
    END IF;
END $$;

-- Generated columns

CREATE FUNCTION placer.held_expressions(rel regclass)
RETURNS TABLE (column_name name, expression text, keeper name, is_local boolean) LANGUAGE sql STABLE AS $$
    SELECT attname, left(substr(kept, length(head) + 1), -length(') IS NULL))')), conname, conislocal
    FROM pg_constraint JOIN pg_attribute ON (attrelid, attnum) = (conrelid, conkey[1]),
        pg_get_expr(conbin, conrelid) kept, format('(true OR (ROW(%I, ', attname) head
    WHERE conrelid = rel AND contype = 'c' AND starts_with(conname, 'placer_generates_')
        AND starts_with(kept, head) AND kept LIKE '%) IS NULL))'
$$;

-- Computes those columns for the target's own writers, who need have no rights in this schema.
CREATE OR REPLACE FUNCTION placer.held_generate() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (
        SELECT format('SELECT %s FROM (SELECT ($1).*) %I', string_agg(coalesce(
            (SELECT format('(%s)::%s', left(substr(kept, length(head) + 1), -length(') IS NULL))')),
                           format_type(atttypid, atttypmod))
             FROM pg_constraint, pg_get_expr(conbin, conrelid) kept, format('(true OR (ROW(%I, ', attname) head
             WHERE conrelid = attrelid AND contype = 'c' AND starts_with(conname, 'placer_generates_')
                 AND starts_with(kept, head) AND kept LIKE '%) IS NULL))' LIMIT 1),
            quote_ident(attname)) || ' AS ' || quote_ident(attname), ', ' ORDER BY attnum), TG_TABLE_NAME)
        FROM pg_attribute WHERE attrelid = TG_RELID AND attnum > 0 AND NOT attisdropped)
    INTO NEW USING NEW;
    RETURN NEW;
END $$;

CREATE FUNCTION placer.held_drop_expression(rel regclass, name text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE coalesce((
        SELECT string_agg(format('ALTER TABLE %s DROP CONSTRAINT IF EXISTS %I;', member, keeper), '' ORDER BY depth)
        FROM placer.held_family(rel), placer.held_expressions(member) WHERE column_name = name AND is_local), '');
END $$;

CREATE FUNCTION placer.held_keep_expression(apply text, rel regclass, name text, expression text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    PERFORM placer.held_drop_expression(rel, name);
    EXECUTE format('ALTER TABLE %s ADD CONSTRAINT %I CHECK (true OR ROW(%I, %s) IS NULL) NOT VALID', rel,
                   'placer_generates_' || left(md5(name || ' ' || expression), 12), name, expression);
    PERFORM placer.held_note(apply, 'columns', rel, NULL, '', NULL);
END $$;

-- Makes a stored generated column a plain one, unless any server would compute the same values.
CREATE FUNCTION placer.held_take_column(apply text, rel regclass, name text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    expression text;
    type text;
    is_empty boolean;
BEGIN
    SELECT pg_get_expr(adbin, adrelid),
           concat(format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, 0)::regcollation)
    INTO expression, type FROM pg_attribute JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE (attrelid, attname, attgenerated, attinhcount) = (rel, name::name, 's', 0)
        AND placer.held_varies(adbin::text, true);
    IF NOT FOUND THEN
        PERFORM placer.held_note(apply, 'columns', rel, NULL, '', NULL)
        FROM placer.held_expressions(rel) WHERE column_name = name;
        RETURN;
    END IF;
    BEGIN
        EXECUTE format('ALTER TABLE %s ALTER %I DROP EXPRESSION', rel, name);
    EXCEPTION WHEN feature_not_supported THEN
        -- PostgreSQL refuses it for a table with grandchildren. A column that has just been added can be added anew.
        EXECUTE format('SELECT NOT EXISTS (SELECT FROM %s)', rel) INTO is_empty;
        IF NOT is_empty OR NOT EXISTS (SELECT FROM pg_attribute WHERE (attrelid, attname) = (rel, name::name)
                                       AND age(xmin) <= 0) THEN
            RAISE;
        END IF;
        EXECUTE format('ALTER TABLE %1$s DROP %2$I; ALTER TABLE %1$s ADD %2$I %3$s', rel, name, type);
    END;
    PERFORM placer.held_keep_expression(apply, rel, name, expression);
END $$;

CREATE FUNCTION placer.held_set_expression(apply text, rel regclass, name text, expression text) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    IF name IN (SELECT column_name FROM placer.held_expressions(rel) WHERE is_local) THEN
        PERFORM placer.held_keep_expression(apply, rel, name, expression);
    ELSIF name NOT IN (SELECT column_name FROM placer.held_expressions(rel)) THEN
        EXECUTE format('ALTER TABLE %s ALTER %I SET EXPRESSION AS (%s)', rel, name, expression);
        PERFORM placer.held_take_column(apply, rel, name);
    END IF;
END $$;

-- For a table or a domain that has just been made, so that all of it is the source's.
CREATE FUNCTION placer.held_take_all(apply text, rel regclass, dom regtype) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM placer.held_take_check(apply, rel, dom, conname) FROM placer.held_checks(rel, dom);
    PERFORM placer.held_take_column(apply, rel, attname) FROM pg_attribute WHERE attrelid = rel AND attgenerated = 's';
END $$;

-- Materialized views

CREATE FUNCTION placer.held_keep_query(apply text, rel regclass, query text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    keeper text := coalesce((SELECT min(state) FROM placer.held WHERE relation = rel AND kind = 'view'),
                            'held_view_' || left(md5(gen_random_uuid()::text), 12));
BEGIN
    EXECUTE format('DROP VIEW IF EXISTS placer.%1$I; CREATE VIEW placer.%1$I %2$s AS %3$s', keeper,
                   CASE WHEN current_setting('server_version_num')::int >= 150000 THEN 'WITH (security_invoker)' END,
                   query);
    PERFORM placer.held_set_rights('TABLE', 'placer.' || keeper, relowner::regrole, NULL)
    FROM pg_class WHERE oid = 'placer.held'::regclass;
    -- A target may publish all its tables, or be a source itself.
    EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', rel);
    PERFORM placer.held_note(apply, 'view', rel, NULL, '', keeper);
END $$;

-- Makes a materialized view a table with the same rows. Returns whether it was one.
CREATE FUNCTION placer.held_take_view(apply text, rel regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    name text := placer.held_name(rel);
    query text := (SELECT pg_get_viewdef(oid) FROM pg_class WHERE oid = rel AND relkind = 'm');
BEGIN
    IF query IS NULL THEN
        PERFORM placer.held_note($1, 'view', rel, NULL, '', min(state))
        FROM placer.held WHERE relation = rel AND kind = 'view' HAVING count(*) > 0;
        RETURN false;
    END IF;
    PERFORM placer.held_replace(rel, NULL, relispopulated) FROM pg_class WHERE oid = rel;
    PERFORM placer.held_keep_query(apply, name::regclass, query);
    RETURN true;
END $$;

CREATE FUNCTION placer.held_drop_view(rel regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE concat(
        (SELECT format('DROP VIEW IF EXISTS placer.%I;', state) FROM placer.held WHERE relation = rel AND kind = 'view'
         LIMIT 1),
        (SELECT format('DROP %s %s', CASE relkind WHEN 'm' THEN 'MATERIALIZED VIEW' ELSE 'TABLE' END, rel)
         FROM pg_class WHERE oid = rel));
    DELETE FROM placer.held WHERE relation = rel;
END $$;

-- pg_cron

CREATE OR REPLACE FUNCTION placer.held_job() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM placer.held WHERE kind = 'job' AND (name IN (OLD.jobid::text, NEW.jobid::text) OR TG_OP = 'TRUNCATE');
    IF NEW.active THEN
        INSERT INTO placer.held (apply, kind, relation, name) VALUES (TG_ARGV[0], 'job', TG_RELID, NEW.jobid);
        NEW.active := false;
    END IF;
    RETURN coalesce(NEW, OLD);
END $$;

CREATE FUNCTION placer.held_job_table() RETURNS regclass LANGUAGE sql STABLE AS $$
    SELECT c.oid::regclass FROM pg_extension JOIN pg_class c ON c.oid = ANY (extconfig)
    WHERE extname = 'pg_cron' AND relname = 'job'
$$;

CREATE FUNCTION placer.held_watch_jobs(apply text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    jobs regclass := placer.held_job_table();
BEGIN
    IF jobs IS NOT NULL AND placer.held_firing('TRIGGER', jobs, 'placer_held_job') IS NULL THEN
        EXECUTE format('CREATE TRIGGER placer_held_job BEFORE INSERT OR UPDATE OR DELETE ON %1$s'
                       ' FOR EACH ROW EXECUTE FUNCTION placer.held_job(%2$L);'
                       'CREATE TRIGGER placer_held_jobs BEFORE TRUNCATE ON %1$s EXECUTE FUNCTION placer.held_job();'
                       'ALTER TABLE %1$s ENABLE REPLICA TRIGGER placer_held_job,'
                       ' ENABLE REPLICA TRIGGER placer_held_jobs', jobs, apply);
        PERFORM placer.held_note(apply, 'jobs', jobs, NULL, '', NULL);
    END IF;
END $$;

-- pg_cron learns of a change from a trigger of its own, which does not fire for a replica.
CREATE FUNCTION placer.held_switch_job(job bigint, active boolean) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    earlier text := current_setting('session_replication_role');
    switched boolean;
BEGIN
    SET LOCAL session_replication_role = origin;
    EXECUTE format('UPDATE %s SET active = $2 WHERE jobid = $1 AND active <> $2 RETURNING true',
                   placer.held_job_table())
    INTO switched USING job, active;
    EXECUTE format('SET LOCAL session_replication_role = %L', earlier);
    RETURN switched IS TRUE;
END $$;

-- All kinds

-- After any DDL: forgets what is gone, and has each table with a held column compute it for its own writers. That
-- trigger's name sorts after the user's, which may change the row. Each partition has its own, so that it can be
-- attached.
CREATE FUNCTION placer.held_tidy() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        WITH gone AS (
            DELETE FROM placer.held
            WHERE relation IS NOT NULL AND NOT EXISTS (SELECT FROM pg_class WHERE oid = relation)
                OR domain IS NOT NULL AND NOT EXISTS (SELECT FROM pg_type WHERE oid = domain) RETURNING *)
        SELECT format('DROP VIEW IF EXISTS placer.%I', state) FROM gone WHERE kind = 'view'
        UNION ALL
        SELECT CASE WHEN tgrelid IS NOT NULL THEN format('DROP TRIGGER "~placer_held" ON %s', tgrelid::regclass)
                    ELSE format('CREATE TRIGGER "~placer_held" BEFORE INSERT OR UPDATE ON %s'
                                ' FOR EACH ROW EXECUTE FUNCTION placer.held_generate()', conrelid::regclass) END
        FROM (SELECT DISTINCT conrelid FROM pg_constraint JOIN pg_class c ON c.oid = conrelid
              WHERE conname LIKE 'placer\_generates\_%' AND relkind = 'r' AND pg_has_role(relowner, 'usage')) wanted
            FULL JOIN (SELECT tgrelid FROM pg_depend JOIN pg_trigger t ON (t.tableoid, t.oid) = (classid, objid)
                       WHERE (refclassid, refobjid) = ('pg_proc'::regclass, 'placer.held_generate'::regproc)
                           AND tgname = '~placer_held') present ON tgrelid = conrelid
        WHERE (tgrelid IS NULL OR conrelid IS NULL)
            AND placer.held_firing('TRIGGER', conrelid, '~placer_held') IS NULL
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;

-- Holds back an object that the target has already, and that the source has too. `state` is the source's firing.
-- Returns whether a materialized view became a table.
CREATE FUNCTION placer.held_adopt(apply text, kind text, schema text, host text, name text, state text) RETURNS boolean
LANGUAGE plpgsql AS $$
DECLARE
    rel regclass := (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                     WHERE (nspname, relname) = (schema::name, host::name));
    firing text := placer.held_firing(kind, rel, name);
BEGIN
    CASE
    WHEN firing IN (state, placer.held_passive(state)) THEN
        PERFORM placer.held_take_firing(apply, kind, rel, name, state);
    WHEN kind = 'domain check' THEN
        PERFORM placer.held_take_check(apply, NULL, t.oid::regtype, name)
        FROM pg_type t JOIN pg_namespace n ON n.oid = typnamespace
        WHERE (nspname, typname) = (schema::name, host::name);
    WHEN kind = 'check' THEN
        PERFORM placer.held_take_check(apply, rel, NULL, name), placer.held_take_not_null(apply, rel, name);
    WHEN kind = 'column' THEN
        PERFORM placer.held_take_column(apply, rel, name);
    WHEN kind = 'view' THEN
        RETURN placer.held_take_view(apply, rel);
    WHEN kind = 'jobs' AND rel = placer.held_job_table() THEN
        PERFORM placer.held_watch_jobs(apply);
    WHEN kind = 'job' AND rel = placer.held_job_table() THEN
        IF placer.held_switch_job(name::bigint, false) THEN
            PERFORM placer.held_note(apply, 'job', rel, NULL, name, NULL);
        END IF;
    ELSE
    END CASE;
    RETURN false;
END $$;
