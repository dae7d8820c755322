#include "server/farm/broker.h"

#include "core/build_id.h"
#include "host/files.h"
#include "server/log.h"

#include <nats/nats.h>
#include <pthread.h>
#include <string.h>

enum { TIMEOUT_MS = 2000, RECONNECT_MS = 100, PING_MS = 5000, SIGNING_TRIES = 4 };

typedef struct {
    char text[192];
} nats_subject;

struct broker {
    natsConnection *connection;
    jsCtx *js;
    char stream[64], prefix[64]; /* of the tasks' subjects */
    natsSubscription *incoming;  /* a worker's tasks, or the server's advisories of exhausted ones */
    pthread_mutex_t lock;        /* for the next */
    natsMsg *held;
};

static status check(natsStatus code, const char *what, error *err)
{
    if (code == NATS_OK) return STATUS_OK;
    natsStatus last;
    const char *detail = nats_GetLastError(&last), *reason = detail ? strstr(detail, "): ") : NULL;
    bool is_permanent = code == NATS_CONNECTION_AUTH_FAILED || code == NATS_SSL_ERROR ||
                        code == NATS_INVALID_ARG || code == NATS_SECURE_CONNECTION_REQUIRED ||
                        code == NATS_SECURE_CONNECTION_WANTED;
    /* The library's message for a bad URL would quote its password. */
    bool has_reason = reason && last == code && code != NATS_INVALID_ARG;
    return FAIL(err, is_permanent ? STATUS_USAGE : STATUS_SERVER, "cannot %s: %s", what,
                code == NATS_NO_RESPONDERS ? "JetStream does not answer; nats-server needs --jetstream"
                : has_reason               ? reason + strlen("): ")
                                           : natsStatus_GetText(code));
}

/* Connecting ------------------------------------------------------------------------------------------- */

static void on_error(natsConnection *connection, natsSubscription *from, natsStatus code, void *context)
{
    (void)connection, (void)from, (void)context;
    log_warning("trouble with NATS", log_text("error", natsStatus_GetText(code)));
}

static bool has_scheme(const char *url, const char *scheme)
{
    return strncmp(url, scheme, strlen(scheme)) == 0;
}

/* The library reads the file only as it connects, and a bad one then looks like a passing fault. */
static status check_credentials(const char *file, error *err)
{
    static const char heading[] = "NKEY SEED---";
    bytes text = {0};
    status st = status_blame(file_read(file, &text, err), STATUS_USAGE);
    if (st == STATUS_OK && !(text.count && memmem(text.items, text.count, heading, strlen(heading))))
        st = FAIL(err, STATUS_USAGE, "--nats-creds must name a NATS credentials file, and %s has no key",
                  file);
    array_free(&text);
    return st;
}

status broker_check_access(const broker_access *a, error *err)
{
    if (!has_scheme(a->url, "nats://") && !has_scheme(a->url, "tls://"))
        return FAIL(err, STATUS_USAGE, "--nats must begin with nats:// or tls://");
    if (!a->cert != !a->key) return FAIL(err, STATUS_USAGE, "--nats-cert and --nats-key go together");
    return a->credentials ? check_credentials(a->credentials, err) : STATUS_OK;
}

static status configure(natsOptions *o, const broker_access *a, error *err)
{
    natsOptions_SetName(o, "beambaked");
    natsOptions_SetTimeout(o, TIMEOUT_MS);
    natsOptions_SetMaxReconnect(o, -1);
    natsOptions_SetReconnectWait(o, RECONNECT_MS);
    natsOptions_SetPingInterval(o, PING_MS);
    natsOptions_SetSendAsap(o, true);
    natsOptions_SetErrorHandler(o, on_error, NULL);
    TRY(check(natsOptions_SetURL(o, a->url), "use --nats", err));
    if (a->credentials)
        TRY(check(natsOptions_SetUserCredentialsFromFiles(o, a->credentials, NULL), "use --nats-creds", err));
    if (has_scheme(a->url, "tls://") || a->ca || a->cert)
        TRY(check(natsOptions_SetSecure(o, true), "use TLS", err));
    if (a->ca) TRY(check(natsOptions_LoadCATrustedCertificates(o, a->ca), "use --nats-ca", err));
    if (a->cert) TRY(check(natsOptions_LoadCertificatesChain(o, a->cert, a->key), "use --nats-cert", err));
    return STATUS_OK;
}

/* libnats 3.4 leaves out one signature in 256, and is then refused. Each try has a new challenge to sign.
 * When it reconnects, the library tries again by itself. */
static natsStatus log_in(natsOptions *o, bool is_signed, natsConnection **out)
{
    natsStatus code = natsConnection_Connect(out, o);
    for (int tries = 1; is_signed && code == NATS_CONNECTION_AUTH_FAILED && tries < SIGNING_TRIES; tries++)
        code = natsConnection_Connect(out, o);
    return code;
}

status broker_connect(const broker_access *access, broker **out, error *err)
{
    broker *b = *out = allocate(broker, 1);
    if (!b) return FAIL_MEMORY(err);
    pthread_mutex_init(&b->lock, NULL);
    natsOptions *o = NULL;
    status st = check(natsOptions_Create(&o), "start the NATS client", err);
    if (st == STATUS_OK) st = configure(o, access, err);
    if (st == STATUS_OK) st = check(log_in(o, access->credentials, &b->connection), "connect to NATS", err);
    if (st == STATUS_OK)
        st = check(natsConnection_JetStream(&b->js, b->connection, &(jsOptions){.Wait = TIMEOUT_MS}),
                   "use JetStream", err);
    natsOptions_Destroy(o);
    if (st != STATUS_OK) broker_free(b), *out = NULL;
    return st;
}

void broker_free(broker *b)
{
    if (!b) return;
    natsMsg_Destroy(b->held);
    natsSubscription_Destroy(b->incoming);
    jsCtx_Destroy(b->js);
    natsConnection_Destroy(b->connection);
    pthread_mutex_destroy(&b->lock);
    free(b);
}

/* While it reconnects the library would hold a request back, until that timed out. */
static status check_connection(const broker *b, error *err)
{
    natsConnStatus state = natsConnection_Status(b->connection);
    if (state == NATS_CONN_STATUS_CLOSED) return FAIL(err, STATUS_USAGE, "NATS no longer admits us");
    return state == NATS_CONN_STATUS_CONNECTED ? STATUS_OK : FAIL(err, STATUS_SERVER, "NATS has gone");
}

/* Names ------------------------------------------------------------------------------------------------ */

static void name_queue(broker *b, const job_id *farm)
{
    snprintf(b->stream, sizeof b->stream, "beambake-%s", farm->hex);
    snprintf(b->prefix, sizeof b->prefix, "beambake.%s.%s", farm->hex, bake_build_id());
}

static nats_subject subject_of_run(const broker *b, const job_id *run) /* NULL for any */
{
    nats_subject s;
    snprintf(s.text, sizeof s.text, "%s.%s.>", b->prefix, run ? run->hex : "*");
    return s;
}

static bool parse_task_id(const broker *b, natsMsg *message, task_id *out)
{
    const char *text = natsMsg_GetSubject(message);
    size_t start = strlen(b->prefix) + 1, task = start + sizeof out->run.hex;
    if (strlen(text) <= task) return false;
    char run[sizeof out->run.hex] = "";
    memcpy(run, text + start, sizeof run - 1);
    return job_id_parse(run, &out->run) && task_parse(text + task, &out->task);
}

/* The server's side ------------------------------------------------------------------------------------ */

static status make_stream(const broker *b, const job_id *farm, error *err)
{
    nats_subject all;
    snprintf(all.text, sizeof all.text, "beambake.%s.>", farm->hex);
    jsStreamConfig stream;
    jsStreamConfig_Init(&stream);
    stream.Name = b->stream;
    stream.Subjects = (const char *[]){all.text};
    stream.SubjectsLen = 1;
    stream.Retention = js_WorkQueuePolicy;
    jsErrCode cause = 0;
    natsStatus code = js_AddStream(NULL, b->js, &stream, NULL, &cause);
    return cause == JSStreamNameExistErr ? STATUS_OK : check(code, "make the queue in NATS", err);
}

static status make_consumer(const broker *b, int64_t lease_ms, error *err)
{
    nats_subject tasks = subject_of_run(b, NULL);
    jsConsumerConfig consumer;
    jsConsumerConfig_Init(&consumer);
    consumer.Durable = bake_build_id();
    consumer.FilterSubject = tasks.text;
    consumer.DeliverPolicy = js_DeliverAll;
    consumer.AckPolicy = js_AckExplicit;
    consumer.AckWait = lease_ms * 1000 * 1000;
    consumer.MaxDeliver = BROKER_DELIVERIES;
    return check(js_AddConsumer(NULL, b->js, b->stream, &consumer, NULL, NULL), "make the queue in NATS",
                 err);
}

status broker_prepare(broker *b, const job_id *farm, int64_t lease_ms, error *err)
{
    name_queue(b, farm);
    TRY(check_connection(b, err));
    TRY(make_stream(b, farm, err));
    TRY(make_consumer(b, lease_ms, err));
    if (b->incoming) return STATUS_OK;
    nats_subject exhausted;
    snprintf(exhausted.text, sizeof exhausted.text, "$JS.EVENT.ADVISORY.CONSUMER.MAX_DELIVERIES.%s.*",
             b->stream);
    return check(natsConnection_SubscribeSync(&b->incoming, b->connection, exhausted.text), "listen to NATS",
                 err);
}

status broker_offer(broker *b, const task_id *t, bool *was_there, error *err)
{
    TRY(check_connection(b, err));
    nats_subject s;
    snprintf(s.text, sizeof s.text, "%s.%s.%s", b->prefix, t->run.hex, task_name_of(t->task).text);
    jsErrCode cause = 0;
    natsStatus code =
        js_Publish(NULL, b->js, s.text, NULL, 0, &(jsPubOptions){.ExpectNoMessage = true}, &cause);
    *was_there = cause == JSStreamWrongLastSequenceErr;
    return *was_there ? STATUS_OK : check(code, "queue a task in NATS", err);
}

status broker_withdraw(broker *b, const job_id *run, error *err)
{
    TRY(check_connection(b, err));
    nats_subject tasks = subject_of_run(b, run);
    jsOptions which = {.Stream.Purge.Subject = run ? tasks.text : NULL};
    return check(js_PurgeStream(b->js, b->stream, &which, NULL), "withdraw tasks from NATS", err);
}

status broker_is_idle(broker *b, bool *out, error *err)
{
    jsConsumerInfo *info = NULL;
    TRY(check_connection(b, err));
    TRY(check(js_GetConsumerInfo(&info, b->js, b->stream, bake_build_id(), NULL, NULL), "ask NATS", err));
    *out = info->NumPending == 0 && info->NumAckPending == 0;
    jsConsumerInfo_Destroy(info);
    return STATUS_OK;
}

bool broker_next_exhausted(broker *b, task_id *out)
{
    natsMsg *message = NULL, *task = NULL;
    if (natsSubscription_NextMsg(&message, b->incoming, 0) != NATS_OK) return false;
    json_t *advisory = json_loadb(natsMsg_GetData(message), (size_t)natsMsg_GetDataLength(message), 0, NULL);
    uint64_t position = (uint64_t)json_integer_value(json_object_get(advisory, "stream_seq"));
    bool found =
        js_GetMsg(&task, b->js, b->stream, position, NULL, NULL) == NATS_OK && parse_task_id(b, task, out);
    natsMsg_Destroy(task);
    natsMsg_Destroy(message);
    json_decref(advisory);
    return found;
}

/* A worker's side -------------------------------------------------------------------------------------- */

status broker_join(broker *b, const job_id *farm, error *err)
{
    name_queue(b, farm);
    natsSubscription_Destroy(b->incoming);
    b->incoming = NULL;
    TRY(check_connection(b, err));
    jsSubOptions bound;
    jsSubOptions_Init(&bound);
    bound.Stream = b->stream, bound.Consumer = bake_build_id();
    return check(js_PullSubscribe(&b->incoming, b->js, NULL, bound.Consumer, NULL, &bound, NULL),
                 "find the server's queue in NATS", err);
}

status broker_take(broker *b, int64_t wait_ms, task_id *out, bool *found, error *err)
{
    *found = false;
    TRY(check_connection(b, err));
    natsMsgList list = {0};
    natsStatus code = natsSubscription_Fetch(&list, b->incoming, 1, wait_ms, NULL);
    if (code != NATS_OK) return code == NATS_TIMEOUT ? STATUS_OK : check(code, "take a task from NATS", err);
    pthread_mutex_lock(&b->lock);
    b->held = list.Msgs[0], list.Msgs[0] = NULL;
    *found = parse_task_id(b, b->held, out);
    pthread_mutex_unlock(&b->lock);
    natsMsgList_Destroy(&list);
    if (!*found) broker_finish(b);
    return STATUS_OK;
}

static void acknowledge(broker *b, natsStatus (*send)(natsMsg *, jsOptions *), bool is_last)
{
    pthread_mutex_lock(&b->lock);
    if (b->held) send(b->held, NULL);
    if (is_last) natsMsg_Destroy(b->held), b->held = NULL;
    pthread_mutex_unlock(&b->lock);
}

void broker_renew(broker *b) { acknowledge(b, natsMsg_InProgress, false); }
void broker_finish(broker *b) { acknowledge(b, natsMsg_Ack, true); }
void broker_give_back(broker *b) { acknowledge(b, natsMsg_Nak, true); }
