/* Pieces of Kafka Connect's JSON schemas, as string literals. */
#pragma once

/* Members of a schema. */
#define TYPE(type) "\"type\":\"" type "\""
#define NAMED(type, name) TYPE(type) ",\"name\":\"" name "\",\"version\":1"
#define FIELDS(fields) ",\"fields\":[" fields "]"

/* A whole schema, and a struct's two kinds of field. */
#define SCHEMA(members) "{" members ",\"optional\":false}"
#define REQUIRED(name, members) "{" members ",\"optional\":false,\"field\":\"" name "\"}"
#define OPTIONAL(name, members) "{" members ",\"optional\":true,\"field\":\"" name "\"}"
