\if :{?trusted_roles} \else \set trusted_roles '' \endif
SET LOCAL placer.trusted_roles = :'trusted_roles';
CREATE OR REPLACE PROCEDURE pg_temp.provide_role(who name) LANGUAGE plpgsql AS $$
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = who) THEN
        EXECUTE format('CREATE ROLE %I NOLOGIN', who);
        RAISE WARNING 'created role "%", with no login', who;
    END IF;
EXCEPTION WHEN insufficient_privilege THEN
    RAISE WARNING 'could not create role "%": %', who, SQLERRM;
END $$;
-- An object that lends its owner's rights must not lend those of whoever runs this, or of a superuser of the same name.
CREATE OR REPLACE PROCEDURE pg_temp.give(label text, object text, who name, lends_rights boolean)
LANGUAGE plpgsql AS $$
DECLARE
    refusal text := (SELECT CASE WHEN oid IS NULL THEN 'it does not exist'
                                 WHEN rolsuper AND lends_rights THEN 'it is a superuser here, and not on the source'
                                 WHEN NOT pg_has_role(oid, 'usage') THEN 'the current role lacks its rights' END
                     FROM (SELECT) one LEFT JOIN pg_roles ON rolname = who);
    is_trusted boolean := who = current_user AND refusal IS NULL
        OR who = ANY (regexp_split_to_array(current_setting('placer.trusted_roles'), ' *, *'));
BEGIN
    IF object IS NOT NULL AND (refusal IS NULL OR is_trusted) THEN
        BEGIN
            EXECUTE format('ALTER %s OWNER TO %I', object, who);
            RETURN;
        EXCEPTION WHEN insufficient_privilege OR undefined_object THEN
            refusal := SQLERRM;
        END;
    END IF;
    IF refusal IS NOT NULL AND lends_rights AND NOT is_trusted THEN
        RAISE '% acts with its owner''s rights, and role "%" cannot own it: %', label, who, refusal
            USING HINT = format('Run the script as a superuser, where that role is none. To let its code run with '
                                'more rights all the same, run psql with -v trusted_roles=%s.', who);
    ELSIF refusal IS NOT NULL AND object IS NOT NULL THEN
        RAISE WARNING 'could not give % to role "%": %', label, who, refusal;
    END IF;
END $$;
CREATE OR REPLACE PROCEDURE pg_temp.try_grant(statement text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE statement;
EXCEPTION WHEN insufficient_privilege OR undefined_object OR invalid_parameter_value THEN
    RAISE WARNING 'could not run %: %', statement, SQLERRM;
END $$;
