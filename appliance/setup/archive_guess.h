/* Where a server's finished logs go, read from its archive_command. Each result is the caller's to free, or NULL. */
#pragma once

/* From a command that names FOLDER/%f and no other host. */
char *guess_archive_dir(const char *archive_command);
/* From pgBackRest's or WAL-G's command. */
char *guess_restore_command(const char *archive_command);
