/* Every TypeOutput, by the file that defines it. */
#pragma once

#include "dict/types/codec.h"

/* scalar/integer.c */
TypeOutput output_bool, output_int2, output_int4, output_int8, output_uint4, output_uint8, output_money;
/* scalar/float.c */
TypeOutput output_float4, output_float8;
/* scalar/numeric.c */
TypeOutput output_numeric;
/* scalar/datetime.c */
TypeOutput output_date, output_time, output_timetz, output_timestamp, output_timestamptz, output_interval;
/* scalar/string.c */
TypeOutput output_text, output_name, output_char, output_bytea, output_bits, output_uuid, output_enum;
/* scalar/network.c */
TypeOutput output_inet, output_cidr, output_macaddr;
/* scalar/shape.c */
TypeOutput output_point, output_lseg, output_box, output_line, output_circle, output_path, output_polygon;
/* scalar/system.c */
TypeOutput output_tid, output_lsn, output_snapshot;
/* scalar/object.c */
TypeOutput output_regclass, output_regtype, output_regnamespace, output_regrole, output_regcollation, output_regconfig,
    output_regdictionary, output_regproc, output_regprocedure, output_regoper, output_regoperator, output_aclitem;

/* container/ */
TypeOutput output_array, output_number_vector, output_record, output_range, output_multirange;
/* document/ */
TypeOutput output_jsonb, output_jsonpath, output_xml, output_tsvector, output_tsquery;
/* extension/ */
TypeOutput output_hstore, output_ltree, output_lquery, output_ltxtquery, output_vector, output_halfvec,
    output_sparsevec, output_cube, output_postgis;

/* The shortest text that reads back as the stored bits. */
void float4_add(Buffer *out, uint32_t bits);
void float8_add(Buffer *out, uint64_t bits);
/* A numeric, with its header, at the start of area. */
bool numeric_add_embedded(Datum area, Buffer *out);
/* The value that rows older than the column have, zeroed if that is null. It may lie in scratch. */
bool missing_value(const Attribute *attribute, Buffer *scratch, Datum *datum);
