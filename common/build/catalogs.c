#include "common/build/catalogs.h"

const CatalogInfo CATALOGS[CATALOG_COUNT] = {
    [PG_CLASS] = {"pg_class", 1259, false},         [PG_ATTRIBUTE] = {"pg_attribute", 1249, false},
    [PG_TYPE] = {"pg_type", 1247, false},           [PG_NAMESPACE] = {"pg_namespace", 2615, false},
    [PG_ENUM] = {"pg_enum", 3501, false},           [PG_RANGE] = {"pg_range", 3541, false},
    [PG_INHERITS] = {"pg_inherits", 2611, false},   [PG_PARTITIONED_TABLE] = {"pg_partitioned_table", 3350, false},
    [PG_INDEX] = {"pg_index", 2610, false},         [PG_CONSTRAINT] = {"pg_constraint", 2606, false},
    [PG_ATTRDEF] = {"pg_attrdef", 2604, false},     [PG_SEQUENCE] = {"pg_sequence", 2224, false},
    [PG_DEPEND] = {"pg_depend", 2608, false},       [PG_EXTENSION] = {"pg_extension", 3079, false},
    [PG_COLLATION] = {"pg_collation", 3456, false}, [PG_AM] = {"pg_am", 2601, false},
    [PG_OPCLASS] = {"pg_opclass", 2616, false},     [PG_OPERATOR] = {"pg_operator", 2617, false},
    [PG_PROC] = {"pg_proc", 1255, false},           [PG_TRIGGER] = {"pg_trigger", 2620, false},
    [PG_REWRITE] = {"pg_rewrite", 2618, false},     [PG_POLICY] = {"pg_policy", 3256, false},
    [PG_TS_CONFIG] = {"pg_ts_config", 3602, false}, [PG_TS_DICT] = {"pg_ts_dict", 3600, false},
    [PG_DATABASE] = {"pg_database", 1262, true},    [PG_REPLICATION_ORIGIN] = {"pg_replication_origin", 6000, true},
    [PG_AUTHID] = {"pg_authid", 1260, true},
};

Catalog catalog_by_oid(uint32_t oid)
{
    Catalog catalog = 0;
    while (catalog < CATALOG_COUNT && CATALOGS[catalog].oid != oid)
        catalog++;
    return catalog;
}
