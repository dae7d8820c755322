#include "client/interrupt.h"

#include "core/base/array.h"
#include "host/files.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>

/* Signals belong to the process, and so does this state. */
static sigset_t awaited;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static undo *undos;

static void *await_signal(void *unused)
{
    int number = SIGTERM;
    sigwait(&awaited, &number);
    pthread_sigmask(SIG_UNBLOCK, &awaited, NULL);
    interrupt_hold();
    for (const undo *u = undos; u; u = u->next) u->run(u->context);
    raise(number);
    return unused;
}

status interrupt_start(error *err)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&awaited);
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        struct sigaction inherited; /* What nohup or a shell has set to be ignored stays so. */
        if (sigaction(numbers[i], NULL, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaddset(&awaited, numbers[i]);
    }
    pthread_sigmask(SIG_BLOCK, &awaited, NULL);

    pthread_t thread;
    int code = pthread_create(&thread, NULL, await_signal, NULL);
    if (code != 0) return FAIL(err, STATUS_INTERNAL, "cannot start a thread: %s", strerror(code));
    pthread_detach(thread);
    return STATUS_OK;
}

void interrupt_hold(void) { pthread_mutex_lock(&lock); }
void interrupt_release(void) { pthread_mutex_unlock(&lock); }

void interrupt_add(undo *u)
{
    u->next = undos;
    undos = u;
}

void interrupt_remove(undo *u)
{
    undo **link = &undos;
    while (*link && *link != u) link = &(*link)->next;
    if (*link) *link = u->next;
}

void interrupt_remove_folder(void *path)
{
    error ignored;
    for (int tries = 0; tries < 100 && tree_remove(path, &ignored) != STATUS_OK; tries++) continue;
}
