#include "study/journal.h"

#include "base/path.h"
#include "control/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

bool journal_exists(const char *folder)
{
    char *path = mem_format("%s/" JOURNAL_FILE, folder);
    const bool exists = path_is_file(path);
    free(path);
    return exists;
}

static bool check_first(const json_t *record, struct error *error)
{
    if (!message_is(record, "study"))
        return error_usage(error, "this is not the start of a rankrun study");
    const int format = message_int(record, "format", 0);
    return format == JOURNAL_FORMAT ||
           error_usage(error, "the study has format %d, and this rankrun reads %d; use a newer one",
                       format, JOURNAL_FORMAT);
}

bool journal_read(const char *folder, journal_visitor *visit, void *context, struct error *error)
{
    char *path = mem_format("%s/" JOURNAL_FILE, folder);
    FILE *file = fopen(path, "re");
    bool sound = file || error_usage(error, "cannot read %s: %s", path, strerror(errno));
    char *line = NULL;
    size_t room = 0;
    size_t records = 0;
    ssize_t length = 0;
    for (size_t number = 1; sound && (length = getline(&line, &room, file)) > 0; number++) {
        json_error_t problem;
        json_t *record = json_loadb(line, (size_t)length, 0, &problem);
        if (record)
            sound = (records++ > 0 || check_first(record, error)) && visit(record, context, error);
        else if (line[length - 1] == '\n' && strspn(line, " \t\r\n") < (size_t)length)
            sound = error_usage(error, "the line is damaged (%s); mend or delete it", problem.text);
        if (!sound)
            error_status(error, error->status, "%s:%zu: %s", path, number, error->message);
        json_decref(record);
    }
    if (sound && ferror(file))
        sound = error_set(error, "cannot read %s: %s", path, strerror(errno));
    if (file)
        fclose(file);
    free(line);
    free(path);
    return sound;
}

/* A last line without its newline gets one if it is whole, and is dropped if it is not. */
static bool mend_end(int journal)
{
    const off_t size = lseek(journal, 0, SEEK_END);
    off_t start = size;
    for (char byte = 0; start > 0 && pread(journal, &byte, 1, start - 1) == 1 && byte != '\n';)
        start--;
    if (start == size)
        return true;
    const size_t length = (size_t)(size - start);
    char *line = mem_alloc(length, 1);
    const bool was_read = pread(journal, line, length, start) == size - start;
    json_t *record = json_loadb(line, length, 0, NULL);
    const bool mended =
        was_read && (record ? write(journal, "\n", 1) == 1 : ftruncate(journal, start) == 0);
    json_decref(record);
    free(line);
    return mended;
}

int journal_open(const char *folder, struct error *error)
{
    char *path = mem_format("%s/" JOURNAL_FILE, folder);
    const int journal = path_make_folder(folder, ACCESSPERMS)
                            ? open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, DEFFILEMODE)
                            : -1;
    /* Some file systems have no locks at all. */
    if (journal >= 0 && flock(journal, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_usage(error, "another study is running in %s; wait for it, or give another --out",
                    folder);
    else if (journal < 0 || !mend_end(journal))
        error_set(error, "cannot write %s: %s", path, path_folder_error(errno));
    free(path);
    if (error->message && journal >= 0)
        close(journal);
    return error->message ? -1 : journal;
}

bool journal_append(int journal, json_t *record, struct error *error)
{
    char *text = mem_check(json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(15)));
    const bool stored = (dprintf(journal, "%s\n", text) > 0 && fdatasync(journal) == 0) ||
                        error_set(error, "cannot add to " JOURNAL_FILE ": %s; the line was: %s",
                                  strerror(errno), text);
    free(text);
    json_decref(record);
    return stored;
}
