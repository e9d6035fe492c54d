CREATE OR REPLACE PROCEDURE pg_temp.one_row(hit bigint) LANGUAGE plpgsql AS $$
BEGIN
    IF hit <> 1 THEN
        RAISE 'the statement on this line hit % rows, not 1: its row has changed or is gone', hit;
    END IF;
END $$;
-- A COMMIT reads a held cursor to its end, so one on this function stops a commit that comes too early.
CREATE OR REPLACE FUNCTION pg_temp.cut_off() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RAISE 'the script is cut off in the middle of a transaction' USING HINT = 'Write it again.';
END $$;
-- The source and its physical copies know a table by its OID. A database made from it as a template may still.
CREATE OR REPLACE PROCEDURE pg_temp.same_table(named regclass, logged oid, cluster bigint, db oid, columns name[])
LANGUAGE plpgsql AS $$
DECLARE
    is_source boolean := db = (SELECT oid FROM pg_database WHERE datname = current_database());
    kept regclass := (SELECT oid FROM pg_class WHERE oid = logged);
    other name;
BEGIN
    EXECUTE format('LOCK ONLY %s IN ROW EXCLUSIVE MODE', named);
    IF current_setting('placer.by_name')::boolean OR cluster <> (SELECT system_identifier FROM pg_control_system()) THEN
        RETURN;
    ELSIF named::oid <> logged AND (is_source OR kept IS NOT NULL) THEN
        RAISE '% is not the table that was changed: that one %', named, coalesce('is now ' || kept, 'is gone')
            USING HINT = 'To write to the table that has the name now, run psql with -v by_name=on. To write to '
                'another, make the script with --transform ''rename table OLD to NEW''.';
    END IF;
    SELECT attname INTO other FROM pg_attribute
    WHERE attrelid = named AND attrelid = logged AND attname = ANY (columns) AND attname IS DISTINCT FROM columns[attnum];
    IF FOUND THEN
        RAISE 'column "%" of % is not the column that had that name', other, named
            USING HINT = 'To write to the column that has the name now, run psql with -v by_name=on. To write to '
                'another, make the script with --transform ''rename column TABLE.OLD to NEW''.';
    END IF;
END $$;
-- No rollback takes setval() back, and numbers that were handed out must stay used.
CREATE OR REPLACE PROCEDURE pg_temp.advance(named regclass, value bigint, called boolean) LANGUAGE plpgsql AS $$
BEGIN
    IF named IS NOT NULL THEN
        EXECUTE format('SELECT setval($1, $2, $3) FROM %s s, pg_sequence WHERE seqrelid = $1 AND (seqcycle OR'
            ' ($2::numeric - s.last_value + ($3::int - s.is_called::int) * seqincrement) * seqincrement > 0)', named)
            USING named, value, called;
    END IF;
END $$;
