-- Makes what is held back the real thing. Each function gives what then differs from the source, or NULL.

CREATE FUNCTION placer.held_column_order(rel regclass) RETURNS text LANGUAGE sql STABLE AS $$
    SELECT string_agg(format('%s.%I', member, attname), ' ' ORDER BY member, attnum)
    FROM placer.held_family(rel) JOIN pg_attribute ON attrelid = member AND attnum > 0 AND NOT attisdropped
$$;

-- A column can only be added at the end, so those after it are added anew too, if PostgreSQL lets them be.
CREATE FUNCTION placer.held_release_columns(rel regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    layout text := placer.held_column_order(rel);
    expressions jsonb;
    held name[];
    moved name[];
    differences text[];
    obstacle text;
    c record;
BEGIN
    FOR c IN SELECT DISTINCT ON (attnum) attname, expression, format_type(atttypid, atttypmod) AS type
             FROM placer.held_expressions(rel) JOIN pg_attribute ON (attrelid, attname) = (rel, column_name)
             WHERE attinhcount = 0 ORDER BY attnum
    LOOP
        held := held || c.attname;
        expressions := coalesce(expressions, '{}') || jsonb_build_object(c.attname, c.expression);
        differences := differences || (format('column %I has another value in ', c.attname) || placer.held_tally(
            format('SELECT %s FROM %s t WHERE %I::text COLLATE "C" IS DISTINCT FROM (%s)::%s::text COLLATE "C"',
                   coalesce(placer.held_key(rel), 'NULL::text'), rel, c.attname, c.expression, c.type)));
        PERFORM placer.held_drop_expression(rel, c.attname);
    END LOOP;
    IF held IS NULL THEN
        RETURN NULL;
    END IF;
    -- An earlier generated column may be made of a later one.
    moved := ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = rel AND NOT attisdropped AND attnum >= (
        SELECT min(attnum) FROM pg_attribute WHERE attrelid = rel AND (attname = ANY (held) OR attgenerated <> '')));
    BEGIN
        PERFORM placer.held_remake_columns(rel, moved, expressions);
    EXCEPTION WHEN syntax_error_or_access_rule_violation OR dependent_objects_still_exist OR feature_not_supported
        OR not_null_violation OR check_violation THEN
        obstacle := SQLERRM;
        PERFORM placer.held_remake_columns(rel, held, expressions);
    END;
    IF placer.held_column_order(rel) <> layout THEN
        differences := differences || concat('the generated columns now come last', ' (' || obstacle || ')');
    END IF;
    RETURN nullif(array_to_string(differences, '; '), '');
END $$;

-- The source may have validated it since, and then the column has a NOT NULL already.
CREATE FUNCTION placer.held_release_not_nulls(rel regclass) RETURNS void LANGUAGE sql AS $$
    SELECT placer.held_run(array_agg(concat(
        format('ALTER TABLE %s DROP CONSTRAINT %I;', rel, conname),
        CASE WHEN NOT attnotnull THEN concat(
            format('ALTER TABLE %s ADD CONSTRAINT %I NOT NULL %I %s NOT VALID;', rel, conname, attname,
                   CASE WHEN connoinherit THEN 'NO INHERIT' END),
            placer.held_comment(format('CONSTRAINT %I ON %s', conname, rel), 'pg_constraint'::regclass, k.oid)) END)))
    FROM placer.held_checks(rel, NULL) k JOIN pg_attribute ON (attrelid, attnum) = (rel, conkey[1])
    WHERE coninhcount = 0 AND placer.held_is_passive(k)
        AND strpos(pg_get_constraintdef(k.oid), format('num_nulls(%I, ''held NOT NULL''::text)', attname)) > 0
$$;

CREATE FUNCTION placer.held_release_checks(rel regclass, dom regtype) RETURNS text LANGUAGE sql AS $$
    SELECT placer.held_release_not_nulls(rel);
    SELECT string_agg(format('check %I is NOT VALID, because ', conname) || problem, '; ')
    FROM (SELECT conname FROM placer.held_checks(rel, dom) k WHERE coninhcount = 0 AND placer.held_is_passive(k)
          ORDER BY 1) passive, placer.held_remake_check(rel, dom, conname, false) problem
$$;

-- `facts` is {"unpopulated": true, "full": true} as far as that holds for the source's view.
CREATE FUNCTION placer.held_release_view(rel regclass, keeper regclass, facts jsonb) RETURNS text
LANGUAGE plpgsql AS $$
DECLARE
    name text := placer.held_name(rel);
    query text := pg_get_viewdef(keeper);
    has_other_columns boolean := (SELECT count(DISTINCT relnatts) = 2 FROM pg_class WHERE oid IN (rel, keeper));
    difference text;
BEGIN
    IF query IS NULL THEN
        RAISE 'its query was dropped from the target, together with something that it reads';
    END IF;
    EXECUTE 'DROP VIEW ' || keeper;
    difference := placer.held_replace(rel, query, (facts -> 'unpopulated')::boolean IS NOT TRUE, has_other_columns);
    IF (facts -> 'full')::boolean THEN
        EXECUTE format('ALTER TABLE %s REPLICA IDENTITY FULL', name);
    END IF;
    RETURN CASE WHEN has_other_columns THEN 'it has the columns of its query, and not those of the transformations'
                ELSE 'the refresh ' || difference END;
END $$;

-- A job that named the source's own server names the target's.
CREATE FUNCTION placer.held_release_job(job bigint, source_port int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %s SET nodeport = current_setting(''port'')::int WHERE jobid = $1 AND nodeport = $2'
                   ' AND nodename ~ ''^(localhost|127\.0\.0\.1|::1|/.*|)$''', placer.held_job_table())
    USING job, source_port;
    PERFORM placer.held_switch_job(job, true);
END $$;

-- How many relations a held view reads, however indirectly. One that reads another has more than that one.
CREATE FUNCTION placer.held_reach(rel regclass) RETURNS bigint LANGUAGE sql STABLE AS $$
    WITH RECURSIVE reached(oid) AS (
        SELECT rel::oid UNION SELECT next FROM reached, LATERAL (
            SELECT refobjid FROM pg_rewrite r JOIN pg_depend ON (classid, objid) = (r.tableoid, r.oid)
            WHERE ev_class = reached.oid AND refclassid = 'pg_class'::regclass
            UNION ALL SELECT to_regclass('placer.' || state) FROM placer.held
            WHERE relation = reached.oid AND kind = 'view') step(next))
    SELECT count(*) FROM reached
$$;

-- What ends with this apply, in the order to release it: not what another apply holds too, nor a trigger that the
-- target's operator has set otherwise since. Event triggers come last, so that none of this fires them.
CREATE FUNCTION placer.held_list(apply text) RETURNS TABLE (object text, held placer.held) LANGUAGE sql STABLE AS $$
    SELECT CASE kind
        WHEN 'columns' THEN 'the generated columns of ' || placer.held_name(relation)
        WHEN 'checks' THEN 'the checks of ' || coalesce(placer.held_name(relation), 'domain ' || domain)
        WHEN 'view' THEN 'materialized view ' || placer.held_name(relation)
        WHEN 'job' THEN 'job ' || name || ' of pg_cron'
        ELSE concat(lower(kind), ' ', quote_ident(name), ' on ' || placer.held_name(relation)) END, h
    FROM placer.held h
    WHERE h.apply = $1 AND CASE kind
        WHEN 'columns' THEN EXISTS (SELECT FROM placer.held_expressions(relation))
        WHEN 'checks' THEN EXISTS (SELECT FROM placer.held_checks(relation, domain) k WHERE placer.held_is_passive(k))
        WHEN 'view' THEN placer.held_name(relation) IS NOT NULL
        WHEN 'job' THEN relation = placer.held_job_table()
        ELSE placer.held_firing(kind, relation, name) = placer.held_passive(state) END
        AND NOT EXISTS (SELECT FROM placer.held o WHERE o.apply <> $1 AND (o.kind, o.name) = (h.kind, h.name)
            AND (o.relation, o.domain) IS NOT DISTINCT FROM (h.relation, h.domain))
    ORDER BY array_position('{columns,checks,view,TRIGGER,RULE,job,EVENT TRIGGER}', kind),
        CASE kind WHEN 'view' THEN placer.held_reach(relation)
                  ELSE (SELECT count(*) FROM pg_partition_ancestors(relation)) END, 1
$$;

-- `source` is {"port", "views": {schema: {name: facts}}}, or NULL if no cut-over is made: jobs then stay off.
-- `outcome` is "differs" or "failed". What failed is still held.
CREATE FUNCTION placer.held_release(apply text, source jsonb) RETURNS TABLE (object text, outcome text, reason text)
LANGUAGE plpgsql AS $$
DECLARE
    item record;
    h placer.held;
    failed placer.held[] := '{}';
BEGIN
    IF EXISTS (SELECT FROM placer.held o WHERE o.apply = $1 AND kind = 'jobs' AND relation = placer.held_job_table())
    THEN
        EXECUTE format('DROP TRIGGER IF EXISTS placer_held_job ON %1$s;'
                       'DROP TRIGGER IF EXISTS placer_held_jobs ON %1$s', placer.held_job_table());
    END IF;
    FOR item IN SELECT * FROM placer.held_list(apply) LOOP
        h := item.held;
        object := item.object;
        outcome := 'differs';
        reason := NULL;
        BEGIN
            CASE
            WHEN h.kind = 'columns' THEN
                reason := placer.held_release_columns(h.relation);
            WHEN h.kind = 'checks' THEN
                reason := placer.held_release_checks(h.relation, h.domain);
            WHEN h.kind = 'view' THEN
                reason := placer.held_release_view(h.relation, to_regclass('placer.' || h.state),
                    (SELECT source -> 'views' -> nspname::text -> relname::text
                     FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = h.relation));
            WHEN h.kind = 'job' AND source IS NULL THEN
                reason := format('it stays off until: SELECT cron.alter_job(%s, active := true)', h.name);
            WHEN h.kind = 'job' THEN
                PERFORM placer.held_release_job(h.name::bigint, (source ->> 'port')::int);
            ELSE
                EXECUTE placer.held_firing_statement(h.kind, h.relation, h.name, h.state);
            END CASE;
        EXCEPTION WHEN OTHERS THEN
            failed := failed || h;
            outcome := 'failed';
            reason := SQLERRM;
        END;
        IF reason IS NOT NULL THEN
            RETURN NEXT;
        END IF;
    END LOOP;
    DELETE FROM placer.held o WHERE o.apply = $1 AND o <> ALL (failed);
    PERFORM placer.held_tidy();
END $$;
