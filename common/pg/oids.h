/* OIDs that are the same in every database of every supported version. */
#pragma once

enum {
    BOOTSTRAP_SUPERUSER = 10,
    FIRST_USER_OID = 16384, /* whatever initdb made is below it */
};

enum {
    DEFAULT_COLLATION_OID = 100,
    C_COLLATION_OID = 950,
    POSIX_COLLATION_OID = 951,
};

/* Types, by their names in pg_type. */
enum {
    BOOL_OID = 16,
    BYTEA_OID = 17,
    CHAR_OID = 18,
    NAME_OID = 19,
    INT8_OID = 20,
    INT2_OID = 21,
    INT2VECTOR_OID = 22,
    INT4_OID = 23,
    TEXT_OID = 25,
    OID_OID = 26,
    OIDVECTOR_OID = 30,
    JSON_OID = 114,
    XML_OID = 142,
    POINT_OID = 600,
    BOX_OID = 603,
    CIDR_OID = 650,
    FLOAT4_OID = 700,
    FLOAT8_OID = 701,
    UNKNOWN_OID = 705,
    MONEY_OID = 790,
    INET_OID = 869,
    ACLITEM_OID = 1033,
    BPCHAR_OID = 1042,
    VARCHAR_OID = 1043,
    DATE_OID = 1082,
    TIME_OID = 1083,
    TIMESTAMP_OID = 1114,
    TIMESTAMPTZ_OID = 1184,
    INTERVAL_OID = 1186,
    TIMETZ_OID = 1266,
    BIT_OID = 1560,
    VARBIT_OID = 1562,
    NUMERIC_OID = 1700,
    UUID_OID = 2950,
    TSVECTOR_OID = 3614,
    JSONB_OID = 3802,
};
