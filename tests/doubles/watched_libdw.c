/*
 * Preloaded, this notes who asks libdw for a source line: each time, a process id is added to the
 * file that LINE_READERS names. FIRST_READER=dies or stalls does that to the first such process.
 */
#include <dlfcn.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void note_reader(const char *path, const char *fate)
{
    const int flags = O_WRONLY | O_APPEND | O_CLOEXEC;
    const int created = open(path, flags | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
    const int log = created >= 0 ? created : open(path, flags);
    dprintf(log, "%d\n", getpid());
    close(log);
    if (created < 0 || !fate)
        return;
    if (strcmp(fate, "dies") == 0)
        raise(SIGKILL);
    for (;;)
        pause();
}

Dwarf_Line *dwarf_getsrc_die(Dwarf_Die *cudie, Dwarf_Addr addr)
{
    const char *path = getenv("LINE_READERS");
    if (path)
        note_reader(path, getenv("FIRST_READER"));
    const void *symbol = dlsym(RTLD_NEXT, "dwarf_getsrc_die");
    Dwarf_Line *(*real)(Dwarf_Die *, Dwarf_Addr) = NULL;
    memcpy(&real, &symbol, sizeof real);
    return real(cudie, addr);
}
