#include "host/uv_pool.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* Idle threads cost next to nothing, and these few leave room for a later pool that is larger. */
enum { POOL_SIZE_MIN = 6 };

typedef struct {
    pool base;
    uv_loop_t loop; /* ours alone, so running it dry waits for exactly our requests */
    void (*work)(void *context, int worker);
    void *context;

    const atomic_int *limit; /* NULL if there is none */
    atomic_int admitted;     /* workers below this take tasks, and the rest sleep; only worker 0 sets it */
    pthread_mutex_t lock;
    pthread_cond_t readmitted;

    uv_work_t requests[]; /* by worker; the first is unused */
} uv_pool;

static void run_request(uv_work_t *request)
{
    uv_pool *self = request->data;
    self->work(self->context, (int)(request - self->requests));
}

static void admit(uv_pool *self, int workers)
{
    if (workers == atomic_load(&self->admitted)) return;
    pthread_mutex_lock(&self->lock);
    atomic_store(&self->admitted, workers);
    pthread_cond_broadcast(&self->readmitted);
    pthread_mutex_unlock(&self->lock);
}

/* Worker 0 looks at the limit for all, so those that sleep use no CPU at all. */
static void await_turn(pool *p, int worker)
{
    uv_pool *self = (uv_pool *)p;
    if (worker == 0) admit(self, atomic_load(self->limit));
    if (worker == 0 || worker < atomic_load(&self->admitted)) return;
    pthread_mutex_lock(&self->lock);
    while (worker >= atomic_load(&self->admitted)) pthread_cond_wait(&self->readmitted, &self->lock);
    pthread_mutex_unlock(&self->lock);
}

static void run(pool *p, void (*work)(void *context, int worker), void *context)
{
    uv_pool *self = (uv_pool *)p;
    self->work = work;
    self->context = context;
    if (self->limit) admit(self, atomic_load(self->limit));
    for (int worker = 1; worker < p->threads; worker++) {
        self->requests[worker].data = self;
        /* This fails only without a callback. */
        uv_queue_work(&self->loop, &self->requests[worker], run_request, NULL);
    }
    work(context, 0);
    admit(self, p->threads); /* to find that no task is left */
    uv_run(&self->loop, UV_RUN_DEFAULT);
}

static void size_libuv_pool(int size)
{
    char text[16];
    snprintf(text, sizeof text, "%d", size > POOL_SIZE_MIN ? size : POOL_SIZE_MIN);
    setenv("UV_THREADPOOL_SIZE", text, 1);
}

status uv_pool_create(int threads, pool **out, error *err)
{
    *out = NULL;
    if (threads < 1 || threads > UV_POOL_THREADS_MAX)
        return FAIL(err, STATUS_USAGE, "threads must be from 1 to %d", UV_POOL_THREADS_MAX);
    size_libuv_pool(threads - 1);

    uv_pool *self = calloc(1, sizeof *self + (size_t)threads * sizeof *self->requests);
    if (!self) return FAIL_MEMORY(err);
    int code = uv_loop_init(&self->loop);
    if (code != 0) {
        free(self);
        return FAIL(err, STATUS_INTERNAL, "cannot start threads: %s", uv_strerror(code));
    }
    self->base = (pool){.threads = threads, .run = run};
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->readmitted = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    *out = &self->base;
    return STATUS_OK;
}

void uv_pool_limit(pool *p, const atomic_int *threads)
{
    ((uv_pool *)p)->limit = threads;
    p->await_turn = threads ? await_turn : NULL;
}

void uv_pool_free(pool *p)
{
    if (!p) return;
    uv_loop_close(&((uv_pool *)p)->loop);
    free(p);
}
