-- Triggers are off, and with them foreign keys and deferrable keys. So rows are noted as they come and go, and
-- check_constraints() tests those against the constraints that this database has now.
CREATE TEMP TABLE IF NOT EXISTS new_rows (rel oid, place tid) ON COMMIT DELETE ROWS;
CREATE TEMP TABLE IF NOT EXISTS old_rows (rel oid, was text) ON COMMIT DELETE ROWS;
CREATE OR REPLACE FUNCTION pg_temp.new_row(rel oid, place tid) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pg_temp.new_rows SELECT rel, place
    WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND tgconstraint <> 0);
END $$;
CREATE OR REPLACE FUNCTION pg_temp.old_row(rel oid, was anyelement) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO pg_temp.old_rows SELECT rel, concat(was) -- if a constraint's trigger watches for deletes
    WHERE EXISTS (SELECT FROM pg_trigger WHERE tgrelid = rel AND tgconstraint <> 0 AND tgtype & 8 <> 0);
    RETURN true;
END $$;
CREATE OR REPLACE FUNCTION pg_temp.comparison(op oid, a text, b text, coll oid) RETURNS text LANGUAGE sql AS $$
    SELECT format('(%s)::%s OPERATOR(%s.%s) (%s)::%s', a, format_type(oprleft, -1), oprnamespace::regnamespace, oprname,
                  b || coalesce(' COLLATE ' || nullif(coll, 0)::regcollation, ''), format_type(oprright, -1))
    FROM pg_operator WHERE oid = op
$$;
CREATE OR REPLACE FUNCTION pg_temp.rows_of(rel regclass) RETURNS text LANGUAGE sql AS $$
    SELECT CASE relkind WHEN 'p' THEN '' ELSE 'ONLY ' END || rel::text FROM pg_class WHERE oid = rel
$$;
-- In the queries, c is a child, p a parent, and o a parent as it was.
CREATE OR REPLACE PROCEDURE pg_temp.check_foreign_key(fk pg_constraint, changed regclass, as_parent boolean)
LANGUAGE plpgsql AS $$
DECLARE
    temporal boolean := coalesce(to_jsonb(fk) -> 'conperiod' = 'true', false);
    parents text := pg_temp.rows_of(fk.confrelid);
    sql record;
    orphaned text;
    orphan text;
BEGIN
    SELECT string_agg(format('c.%I', c.attname), ', ' ORDER BY n) AS key,
           string_agg(pg_temp.comparison(pf, format('p.%I', p.attname), format('c.%I', c.attname), coll), ' AND ') AS p_c,
           string_agg(pg_temp.comparison(pf, format('o.%I', p.attname), format('c.%I', c.attname), coll), ' AND ') AS o_c,
           string_agg(pg_temp.comparison(pp, format('p.%I', p.attname), format('o.%I', p.attname), 0), ' AND ') AS p_o,
           (array_agg(c.attname ORDER BY n DESC))[1] AS c_period, (array_agg(p.attname ORDER BY n DESC))[1] AS p_period
    INTO sql
    FROM unnest(fk.conkey, fk.confkey, fk.conpfeqop, fk.conppeqop) WITH ORDINALITY k(child, parent, pf, pp, n)
        JOIN pg_attribute c ON (c.attrelid, c.attnum) = (fk.conrelid, k.child)
        JOIN pg_attribute p ON (p.attrelid, p.attnum) = (fk.confrelid, k.parent),
        nullif(p.attcollation, c.attcollation) coll;
    orphaned := format('num_nulls(%s) < %s AND ', sql.key,
                       CASE fk.confmatchtype WHEN 'f' THEN cardinality(fk.conkey) ELSE 1 END)
        || format(CASE WHEN temporal
                  THEN '(c.%3$I <@ (SELECT range_agg(x) FROM (SELECT p.%4$I x FROM %1$s p WHERE %2$s FOR KEY SHARE) p))'
                       ' IS NOT TRUE'
                  ELSE 'NOT EXISTS (SELECT FROM %s p WHERE %s FOR KEY SHARE)' END,
                  parents, sql.p_c, sql.c_period, sql.p_period);
    IF as_parent THEN
        EXECUTE format('WITH gone AS MATERIALIZED (SELECT o.* FROM pg_temp.old_rows r, unnest(ARRAY[r.was::%s]) o'
                       '    WHERE r.rel = $1 AND ($2 OR NOT EXISTS (SELECT FROM %s p WHERE %s)))'
                       ' SELECT ROW(%s)::text FROM gone o JOIN %s c ON %s WHERE EXISTS (TABLE gone) AND %s LIMIT 1',
                       changed, parents, sql.p_o, sql.key, pg_temp.rows_of(fk.conrelid), sql.o_c, orphaned)
            INTO orphan USING changed, temporal;
    ELSE
        EXECUTE format('SELECT ROW(%s)::text FROM pg_temp.new_rows r JOIN ONLY %s c ON c.ctid = r.place'
                       ' WHERE r.rel = $1 AND %s LIMIT 1', sql.key, changed, orphaned) INTO orphan USING changed;
    END IF;
    IF orphan IS NOT NULL THEN
        RAISE foreign_key_violation USING
            MESSAGE = format('a row of %s would have no parent %s in %s, against foreign key "%s"',
                             fk.conrelid::regclass, orphan, fk.confrelid::regclass, fk.conname),
            HINT = 'Make a script that covers the other table''s changes too, or put the parent back or remove the '
                'child, and run this one again.';
    END IF;
END $$;
CREATE OR REPLACE PROCEDURE pg_temp.check_deferrable_key(key pg_constraint) LANGUAGE plpgsql AS $$
DECLARE
    sql record;
    clash text;
BEGIN
    SELECT string_agg(format('%s AS placer_%s', part, n), ', ' ORDER BY n) AS parts,
           string_agg(format('(%s OR %L AND num_nulls(%s, n.placer_%s) = 2)',
                             pg_temp.comparison(coalesce(key.conexclop[n], amopopr), part, 'n.placer_' || n, coll),
                             coalesce(to_jsonb(i) -> 'indnullsnotdistinct', 'false'), part, n), ' AND ') AS same,
           coalesce(min(pg_get_expr(indpred, indrelid)), 'true') AS covered
    INTO sql
    FROM pg_index i, unnest(indclass::oid[], indcollation::oid[]) WITH ORDINALITY k(class, coll, n)
        JOIN pg_opclass c ON c.oid = class
        LEFT JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy) = (opcfamily, opcintype, opcintype, 3),
        pg_get_indexdef(indexrelid, n::int, false) part
    WHERE indexrelid = key.conindid;
    EXECUTE format('SELECT n::text FROM (SELECT ctid AS placer_0, %2$s FROM ONLY %1$s WHERE %3$s'
                   '    AND ctid IN (SELECT r.place FROM pg_temp.new_rows r WHERE r.rel = $1)) n'
                   ' WHERE EXISTS (SELECT FROM ONLY %1$s o WHERE %3$s AND %4$s AND o.ctid <> n.placer_0) LIMIT 1',
                   key.conrelid::regclass, sql.parts, sql.covered, sql.same) INTO clash USING key.conrelid;
    IF clash IS NOT NULL THEN
        RAISE unique_violation USING
            MESSAGE = format('key %s of %s is in use, against constraint "%s"',
                             regexp_replace(clash, '^\("[^"]*",', '('), key.conrelid::regclass, key.conname),
            HINT = 'Change or remove the row that has the key now, and run the script again.';
    END IF;
END $$;
CREATE OR REPLACE PROCEDURE pg_temp.check_constraints() LANGUAGE plpgsql AS $$
DECLARE
    changed record;
    family oid[];
    c pg_constraint;
BEGIN
    FOR changed IN SELECT rel, false AS is_old FROM pg_temp.new_rows UNION SELECT rel, true FROM pg_temp.old_rows LOOP
        family := changed.rel || ARRAY(SELECT pg_partition_ancestors(changed.rel)::oid);
        FOR c IN SELECT * FROM pg_constraint WHERE contype = 'f' AND convalidated AND conparentid = 0
                     AND CASE WHEN changed.is_old THEN confrelid ELSE conrelid END = ANY (family) LOOP
            CALL pg_temp.check_foreign_key(c, changed.rel, changed.is_old);
        END LOOP;
        FOR c IN SELECT * FROM pg_constraint
                 WHERE conrelid = changed.rel AND contype IN ('p', 'u', 'x') AND condeferrable AND NOT changed.is_old LOOP
            CALL pg_temp.check_deferrable_key(c);
        END LOOP;
    END LOOP;
END $$;
