-- The query of code_check.c, which fills in each @word.
--
-- It walks a graph. A step from an object gives the parts of it that matter, as (class, object, owner, given, tree).
-- A tree is a stored expression as text, whose references are the next objects; any other reference is written in the
-- same form. `owner` chose what the tree calls, (class, object) is what a refusal names, and `given` is the columns
-- whose defaults do not run, or null for all. Oids below 16384 are the server's own. OFFSET 0 keeps a look-up to its
-- index.
WITH RECURSIVE asked AS MATERIALIZED (
    SELECT $1::jsonb AS roots, $2::text AS use, $3::text AS trusted,
           '("(?:[^"\n]|"")+"|(?:[A-Za-z_]|[^[:ascii:]])(?:[A-Za-z0-9_$]|[^[:ascii:]])*)' AS identifier
),
reached(kind, oid, chooser, given, class, object) AS (
    SELECT 'start' COLLATE "C", 0::oid, 0::oid, NULL::jsonb, NULL::oid, NULL::oid
    UNION SELECT * FROM (
    SELECT next.kind, next.oid, CASE next.kind WHEN 'function' THEN part.owner ELSE 0 END,
           CASE WHEN next.kind IN ('relid', 'child') THEN part.given END,
           coalesce(part.class, r.class), coalesce(part.object, r.object)
    FROM reached r, asked, LATERAL (

        -- The roots, and the names in a function's text. One with no schema counts only on the function's own
        -- search_path, since no untrusted role has anything on the session's.
        SELECT NULL::oid, NULL::oid, 0::oid, named.given, found.tree
        FROM (SELECT schema, name, CASE WHEN use = 'writing' THEN coalesce(given, '[]') END, calls
              FROM jsonb_to_recordset(roots) root(schema name, name name, given jsonb, calls bool)
              WHERE r.kind = 'start'
              UNION ALL
              SELECT (parse_ident(schema))[1]::name, (parse_ident(word[2]))[1]::name, '[]', true
              FROM pg_proc p, regexp_matches(prosrc, '(?:' || identifier || '\s*\.\s*)?' || identifier, 'g') word,
                  LATERAL (SELECT word[1] WHERE word[1] IS NOT NULL
                           UNION ALL
                           SELECT path[1] FROM unnest(proconfig) setting,
                               regexp_matches(substr(setting, 13), identifier, 'g') path
                           WHERE word[1] IS NULL AND starts_with(setting, 'search_path=')) s(schema)
              WHERE r.kind = 'function' AND r.oid >= 16384 AND p.oid = r.oid AND prolang > 13
             ) named(schema, name, given, calls),
            LATERAL (SELECT oid FROM pg_namespace WHERE nspname = named.schema OFFSET 0) n,
            LATERAL (SELECT ':relid ' || oid FROM pg_class WHERE (relname, relnamespace) = (named.name, n.oid)
                         AND (relkind IN ('r', 'p') OR relkind IN ('v', 'f') AND named.given IS NOT NULL)
                     UNION ALL
                     SELECT ':type ' || oid FROM pg_type WHERE (typname, typnamespace) = (named.name, n.oid)
                         AND use <> 'reading'
                         AND NOT EXISTS (SELECT FROM pg_class WHERE oid = typrelid AND relkind <> 'c' OFFSET 0)
                     UNION ALL
                     SELECT ':funcid ' || oid FROM pg_proc WHERE calls AND (proname, pronamespace) = (named.name, n.oid)
                     OFFSET 0) found(tree)

        -- A table that is used, a child of it, one above it, or the fields of a composite type.
        UNION ALL SELECT part.*
        FROM (SELECT tableoid, *, r.kind IN ('relid', 'child') AS is_used FROM pg_class
              WHERE oid = r.oid AND r.kind IN ('relid', 'child', 'parent', 'fields') OFFSET 0) c, LATERAL (
            SELECT c.tableoid, c.oid, c.relowner, r.given, ':type ' || atttypid FROM pg_attribute
            WHERE attrelid = c.oid AND attnum > 0 AND atttypid >= 16384
                AND (is_used AND use <> 'reading' OR r.kind = 'fields')
            UNION ALL SELECT NULL, NULL, 0, r.given, ':child ' || inhrelid FROM pg_inherits
            WHERE inhparent = c.oid AND c.relhassubclass AND is_used
            UNION ALL SELECT NULL, NULL, 0, NULL, ':parent ' || inhparent FROM pg_inherits
            WHERE inhrelid = c.oid AND c.relispartition AND r.kind IN ('relid', 'parent')

            -- The planner folds the constant calls in these, so a read is enough to run them.
            UNION ALL SELECT c.tableoid, c.oid, c.relowner, NULL, partexprs::text FROM pg_partitioned_table
            WHERE partrelid = c.oid AND c.relkind = 'p' AND r.kind <> 'fields'
            UNION ALL SELECT tableoid, oid, c.relowner, NULL, conbin::text FROM pg_constraint
            WHERE conrelid = c.oid AND contype = 'c' AND is_used
            UNION ALL SELECT c.tableoid, indexrelid, c.relowner, NULL, concat(indexprs, indpred) FROM pg_index
            WHERE indrelid = c.oid AND (indexprs IS NOT NULL OR indpred IS NOT NULL) AND is_used
            UNION ALL SELECT tableoid, oid, stxowner, NULL, stxexprs::text FROM pg_statistic_ext
            WHERE stxrelid = c.oid AND is_used

            UNION ALL SELECT * FROM (
                -- A serial column draws on a sequence that its owner may use anyway.
                SELECT coalesce(d.tableoid, t.tableoid), coalesce(d.oid, t.oid),
                       CASE WHEN d.oid IS NULL THEN typowner WHEN EXISTS (
                           SELECT FROM pg_depend JOIN pg_sequence ON seqrelid = refobjid
                           WHERE (classid, objid, refclassid) = (d.tableoid, d.oid, c.tableoid)
                               AND CASE WHEN attgenerated = '' THEN
                                   pg_get_expr(adbin, 0) = format('nextval(%L::regclass)', seqrelid::regclass)
                                   AND has_sequence_privilege(c.relowner, seqrelid, 'usage, update') END)
                       THEN 0 ELSE c.relowner END, NULL::jsonb, coalesce(adbin::text, typdefaultbin::text)
                FROM pg_attribute LEFT JOIN LATERAL (SELECT tableoid, * FROM pg_attrdef
                                                     WHERE (adrelid, adnum) = (attrelid, attnum) OFFSET 0) d ON true,
                    LATERAL (SELECT tableoid, * FROM pg_type WHERE oid = atttypid OFFSET 0) t
                WHERE attrelid = c.oid AND attnum > 0 AND (attgenerated <> '' OR NOT r.given ? attname::text)

                -- Nothing records who made a trigger. So one with a trusted function counts as the operator's, unless
                -- the table's owner could have made it, with arguments that the function runs as SQL.
                UNION ALL SELECT g.tableoid, g.oid, part.owner, NULL, part.tree FROM pg_trigger g, LATERAL (
                    SELECT 0::oid, ':funcid ' || tgfoid
                    UNION ALL SELECT c.relowner, tgqual::text
                    UNION ALL SELECT 0, ':role ' || c.relowner FROM pg_proc p
                    WHERE p.oid = tgfoid AND tgnargs > 0 AND has_function_privilege(c.relowner, p.oid, 'execute')
                        AND (prosrc ~* '\mexecute\M' AND prosrc ~* 'tg_argv'
                             OR prosrc IN ('check_primary_key', 'check_foreign_key', 'autoinc'))) part(owner, tree)
                WHERE tgrelid = c.oid AND c.relhastriggers AND tgenabled IN ('A', 'R')

                -- A rule, a view or a foreign table can do whatever its owner likes.
                UNION ALL SELECT tableoid, oid, 0, '[]', concat(':role ', c.relowner, ev_qual, ev_action)
                FROM pg_rewrite
                WHERE ev_class = c.oid AND c.relhasrules AND (ev_enabled IN ('A', 'R') OR c.relkind = 'v')
                UNION ALL SELECT c.tableoid, c.oid, 0, NULL, ':role ' || c.relowner WHERE c.relkind = 'f'
            ) on_writing WHERE is_used AND use <> 'reading' OFFSET 0) part

        -- A type.
        UNION ALL SELECT part.*
        FROM (SELECT tableoid, * FROM pg_type WHERE oid = r.oid AND r.kind = 'type' OFFSET 0) t, LATERAL (
            SELECT NULL::oid, NULL::oid, 0::oid, NULL::jsonb,
                   format(':type %s :type %s :fields %s', typelem, typbasetype, typrelid)
            UNION ALL SELECT t.tableoid, t.oid, typowner, NULL,
                             format(':type %s :funcid %s', rngsubtype, rngsubdiff::oid)
            FROM pg_range WHERE typtype IN ('r', 'm') AND t.oid IN (rngtypid, rngmultitypid)
            UNION ALL SELECT tableoid, oid, typowner, NULL, conbin::text FROM pg_constraint WHERE contypid = t.oid
            UNION ALL SELECT tableoid, oid, typowner, NULL, ':funcid ' || castfunc FROM pg_cast
            WHERE oid >= 16384 AND t.oid IN (castsource, casttarget) OFFSET 0) part

        -- A function.
        UNION ALL SELECT NULL, NULL, 0, '[]', concat(':type ', prorettype, proargdefaults, prosqlbody) FROM pg_proc
        WHERE oid = r.oid AND r.kind = 'function' AND r.oid >= 16384

        OFFSET 0) part(class, object, owner, given, tree),
        regexp_matches(regexp_replace(part.tree COLLATE "C", '@reads_replication_role', '', 'g'),
            ':([a-z]*(?:funcid|fnoid)|[a-z_]*type(?:id)?|opno|relid|child|parent|fields|role) ([0-9]+)', 'g') link,
        LATERAL (SELECT CASE WHEN link[1] ~ 'funcid|fnoid' THEN 'function' WHEN link[1] ~ 'type' THEN 'type'
                             ELSE link[1] END, link[2]::oid) next(kind, oid)
    OFFSET 0) step
    -- As equalities, these keep the planner from expecting millions of rows, and each run from clearing a hash table
    -- for them.
    WHERE (oid > 0)::int = 1 AND (oid >= 16384 OR kind IN ('function', 'role'))::int = 1
),
authors AS (
    SELECT author.oid, coalesce(r.class, 'pg_proc'::regclass) AS class, coalesce(r.object, r.oid) AS object
    FROM reached r, LATERAL (
        SELECT r.oid WHERE kind = 'role'
        UNION ALL SELECT oprowner FROM pg_operator WHERE kind = 'opno' AND oid = r.oid
        UNION ALL SELECT unnest(ARRAY[proowner, CASE WHEN @has_powers AND proname !~ '^uuid(v[47]|_generate_v[14])$'
                                                     THEN chooser END])
        FROM pg_proc p WHERE kind = 'function' AND p.oid = r.oid OFFSET 0) author
),
refused AS (
    SELECT rolname, class, object
    FROM asked, authors a, LATERAL (SELECT * FROM pg_roles WHERE oid = a.oid OFFSET 0) r
    WHERE (pg_has_role(r.oid, current_user, 'member') OR rolname = ANY (regexp_split_to_array(btrim(trusted), ' *, *'))
           OR @is_stand_in) IS NOT TRUE
    ORDER BY object LIMIT 1
),
seen AS MATERIALIZED (
    SELECT ARRAY(SELECT DISTINCT oid FROM reached WHERE kind IN ('relid', 'child', 'parent', 'fields')) AS tables,
           ARRAY(SELECT DISTINCT oid FROM reached WHERE kind IN ('type', 'function') AND oid >= 16384) AS others
)
SELECT rolname, pg_describe_object(class, object, 0),
       (SELECT 'LOCK ' || string_agg(DISTINCT format('%s.%I', relnamespace::regnamespace, relname), ', ')
               || ' IN ROW EXCLUSIVE MODE'
        FROM reached r, LATERAL (SELECT * FROM pg_class WHERE oid = r.oid OFFSET 0) c
        WHERE kind = 'relid' AND relkind IN ('r', 'p') AND has_schema_privilege(relnamespace, 'usage')
            AND has_table_privilege(c.oid, 'insert, update, delete, truncate')),
       @digest, tables, others
FROM seen LEFT JOIN refused ON true
