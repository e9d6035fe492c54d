-- Grants and default privileges. See definitions.sql.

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
RETURN jsonb_build_object('revoke', placer.ddl_sql(statement), 'revoke_from', (SELECT jsonb_agg(rolname)
    FROM pg_roles));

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
    SELECT class, object, 'grants ' || attnum,
           placer.ddl_grants('GRANT %s ' || replace(format('(%I) ON %s', attname, object::regclass), '%', '%%'),
               attacl, NULL)
    FROM pg_attribute WHERE class = 'pg_class'::regclass AND attrelid = object AND attacl IS NOT NULL
        AND NOT attisdropped;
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
