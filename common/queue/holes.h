/* Where the queue lacks changes that a consumer may have counted on. It is the member "holes" of capture's facts and
 * of source.json, oldest first:
 *
 *   [{"kind", "database", "scn", "time", "xid", "tables": [{"oid", "schema", "name", "parents"}]}]
 *
 * With no "tables", any table of the database may have the hole. */
#pragma once

#define HOLE_SKIPPED "skipped"   /* by `capture skip` */
#define HOLE_BREAK "break"       /* as MARK_BREAK */
#define HOLE_WIDENED "widened"   /* an edit of [capture]'s rules: the changes before it are missing */
#define HOLE_NARROWED "narrowed" /* the same, and those after it are */
#define HOLE_HIDDEN "hidden"     /* an exclude of [capture] followed a table to a name that is captured */
