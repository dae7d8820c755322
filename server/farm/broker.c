#include "server/farm/broker.h"

#include "core/base/text.h"
#include "host/files.h"
#include "server/log.h"

#include <nats/nats.h>
#include <string.h>

enum { TIMEOUT_MS = 2000, RECONNECT_MS = 100, PING_MS = 5000, SIGNING_TRIES = 4 };

/* After this long NATS forgets an order that nobody has taken, and the consumer of a worker that has gone. */
#define FORGET_NS (10 * 60 * 1000000000LL)

static const char *const verbs[] = {[ORDER_TAKE] = "take ", [ORDER_DROP] = "drop "};

typedef struct {
    char text[128];
} nats_name;

struct broker_link {
    natsConnection *connection;
    jsCtx *js;
    natsSubscription *orders; /* a worker's, once it has joined */
    job_id farm, worker;      /* which it has joined, as whom, */
    uint64_t reconnects;      /* and when: a NATS that has started again may have lost its store */
};

/* The library's own words for its last failure on this thread. Those for a bad URL would quote a password. */
static const char *reason_for(natsStatus code)
{
    if (code == NATS_NO_RESPONDERS) return "JetStream does not answer; nats-server needs --jetstream";
    natsStatus last;
    const char *detail = nats_GetLastError(&last), *reason = detail ? strstr(detail, "): ") : NULL;
    return reason && last == code && code != NATS_INVALID_ARG ? reason + strlen("): ")
                                                              : natsStatus_GetText(code);
}

/* The codes alone do not tell a refusal from a handshake that was cut, or was too slow. */
static bool is_refusal(natsStatus code, const char *reason)
{
    if (code == NATS_SSL_ERROR) return strcasestr(reason, "cert");
    if (code == NATS_CONNECTION_AUTH_FAILED) return !strcasestr(reason, "timeout");
    return code == NATS_INVALID_ARG || code == NATS_SECURE_CONNECTION_REQUIRED ||
           code == NATS_SECURE_CONNECTION_WANTED;
}

static status check(natsStatus code, const char *what, error *err)
{
    if (code == NATS_OK) return STATUS_OK;
    const char *reason = reason_for(code);
    return FAIL(err, is_refusal(code, reason) ? STATUS_USAGE : STATUS_SERVER, "cannot %s: %s", what, reason);
}

static status check_flag(natsStatus code, const char *what, error *err)
{
    return status_blame(check(code, what, err), STATUS_USAGE);
}

/* Connecting ------------------------------------------------------------------------------------------- */

static void on_error(natsConnection *connection, natsSubscription *from, natsStatus code, void *context)
{
    (void)connection, (void)from, (void)context;
    log_warning("trouble with NATS", log_text("error", natsStatus_GetText(code)));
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
    if (!text_starts_with(a->url, "nats://") && !text_starts_with(a->url, "tls://"))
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
    TRY(check_flag(natsOptions_SetURL(o, a->url), "use --nats", err));
    if (a->credentials)
        TRY(check_flag(natsOptions_SetUserCredentialsFromFiles(o, a->credentials, NULL), "use --nats-creds",
                       err));
    if (text_starts_with(a->url, "tls://") || a->ca || a->cert)
        TRY(check_flag(natsOptions_SetSecure(o, true), "use TLS", err));
    if (a->ca) TRY(check_flag(natsOptions_LoadCATrustedCertificates(o, a->ca), "use --nats-ca", err));
    if (a->cert)
        TRY(check_flag(natsOptions_LoadCertificatesChain(o, a->cert, a->key), "use --nats-cert", err));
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

static status open_link(struct broker_link *link, const broker_access *access, error *err)
{
    natsOptions *o = NULL;
    status st = check(natsOptions_Create(&o), "start the NATS client", err);
    if (st == STATUS_OK) st = configure(o, access, err);
    if (st == STATUS_OK)
        st = check(log_in(o, access->credentials, &link->connection), "connect to NATS", err);
    if (st == STATUS_OK)
        st = check(natsConnection_JetStream(&link->js, link->connection, &(jsOptions){.Wait = TIMEOUT_MS}),
                   "use JetStream", err);
    natsOptions_Destroy(o);
    return st;
}

void broker_close(broker *b)
{
    if (!b->link) return;
    natsSubscription_Destroy(b->link->orders);
    jsCtx_Destroy(b->link->js);
    natsConnection_Destroy(b->link->connection);
    free(b->link);
    b->link = NULL;
}

/* The library reconnects by itself unless it is refused, and meanwhile would hold requests back. */
status broker_connect(broker *b, error *err)
{
    if (b->link && natsConnection_IsClosed(b->link->connection)) broker_close(b);
    if (b->link)
        return natsConnection_Status(b->link->connection) == NATS_CONN_STATUS_CONNECTED
                   ? STATUS_OK
                   : FAIL(err, STATUS_SERVER, "NATS has gone");
    if (!(b->link = allocate(struct broker_link, 1))) return FAIL_MEMORY(err);
    status st = open_link(b->link, b->access, err);
    if (st != STATUS_OK) broker_close(b);
    return st;
}

/* Names ------------------------------------------------------------------------------------------------ */

static nats_name name_stream(const job_id *farm)
{
    nats_name name;
    snprintf(name.text, sizeof name.text, "beambake-%s", farm->hex);
    return name;
}

static nats_name name_orders(const job_id *farm, const job_id *worker) /* NULL for everyone's */
{
    nats_name name;
    snprintf(name.text, sizeof name.text, "beambake.%s.orders.%s", farm->hex, worker ? worker->hex : "*");
    return name;
}

/* The server's side ------------------------------------------------------------------------------------ */

status broker_prepare(broker *b, const job_id *farm, error *err)
{
    TRY(broker_connect(b, err));
    nats_name name = name_stream(farm), all = name_orders(farm, NULL);
    jsStreamConfig stream;
    jsStreamConfig_Init(&stream);
    stream.Name = name.text;
    stream.Subjects = (const char *[]){all.text};
    stream.SubjectsLen = 1;
    stream.Retention = js_WorkQueuePolicy;
    stream.MaxAge = FORGET_NS;
    jsErrCode cause = 0;
    natsStatus code = js_AddStream(NULL, b->link->js, &stream, NULL, &cause);
    /* With other rules, such as an earlier release's. The queue works even if they cannot be changed. */
    if (cause == JSStreamNameExistErr) js_UpdateStream(NULL, b->link->js, &stream, NULL, NULL);
    return cause == JSStreamNameExistErr ? STATUS_OK : check(code, "make the queue in NATS", err);
}

status broker_send(broker *b, const job_id *farm, const farm_order *order, error *err)
{
    TRY(broker_connect(b, err));
    char text[64];
    int size = snprintf(text, sizeof text, "%s%s", verbs[order->verb], order->assignment.hex);
    return check(
        js_Publish(NULL, b->link->js, name_orders(farm, &order->worker).text, text, size, NULL, NULL),
        "queue a job in NATS", err);
}

/* A worker's side -------------------------------------------------------------------------------------- */

static uint64_t count_reconnects(const struct broker_link *link)
{
    natsStatistics *counts = NULL;
    uint64_t reconnects = 0;
    if (natsStatistics_Create(&counts) == NATS_OK &&
        natsConnection_GetStats(link->connection, counts) == NATS_OK)
        natsStatistics_GetCounts(counts, NULL, NULL, NULL, NULL, &reconnects);
    natsStatistics_Destroy(counts);
    return reconnects;
}

static void leave(struct broker_link *link)
{
    natsSubscription_Destroy(link->orders);
    link->orders = NULL;
}

static natsStatus subscribe(struct broker_link *link)
{
    const job_id *worker = &link->worker;
    nats_name stream = name_stream(&link->farm), own = name_orders(&link->farm, worker);
    jsConsumerConfig consumer;
    jsConsumerConfig_Init(&consumer);
    consumer.Durable = worker->hex;
    consumer.FilterSubject = own.text;
    consumer.DeliverPolicy = js_DeliverAll;
    consumer.AckPolicy = js_AckExplicit;
    consumer.InactiveThreshold = FORGET_NS;
    natsStatus code = js_AddConsumer(NULL, link->js, stream.text, &consumer, NULL, NULL);
    if (code != NATS_OK) return code;
    jsSubOptions bound;
    jsSubOptions_Init(&bound);
    bound.Stream = stream.text, bound.Consumer = worker->hex;
    return js_PullSubscribe(&link->orders, link->js, own.text, worker->hex, NULL, &bound, NULL);
}

status broker_join(broker *b, const job_id *farm, const job_id *worker, error *err)
{
    TRY(broker_connect(b, err));
    struct broker_link *link = b->link;
    uint64_t reconnects = count_reconnects(link);
    if (link->orders && link->reconnects == reconnects && strcmp(link->farm.hex, farm->hex) == 0)
        return STATUS_OK;
    leave(link);
    link->farm = *farm, link->worker = *worker, link->reconnects = reconnects;
    return check(subscribe(link), "find the server's queue in NATS", err);
}

static bool parse_order(const char *text, farm_order *out)
{
    for (out->verb = ORDER_TAKE; text && out->verb <= ORDER_DROP; out->verb++) {
        size_t size = strlen(verbs[out->verb]);
        if (strncmp(text, verbs[out->verb], size) == 0) return job_id_parse(text + size, &out->assignment);
    }
    return false;
}

/* A request to a consumer that has gone is not refused: it times out, as when there is no order. */
static bool has_lost_consumer(const struct broker_link *link)
{
    jsConsumerInfo *info = NULL;
    natsStatus code =
        js_GetConsumerInfo(&info, link->js, name_stream(&link->farm).text, link->worker.hex, NULL, NULL);
    jsConsumerInfo_Destroy(info);
    return code == NATS_NOT_FOUND;
}

status broker_receive(broker *b, int64_t wait_ms, farm_order *out, bool *found, error *err)
{
    *found = false;
    natsMsgList list = {0};
    natsStatus code = natsSubscription_Fetch(&list, b->link->orders, 1, wait_ms, NULL);
    if (code == NATS_TIMEOUT && !has_lost_consumer(b->link)) return STATUS_OK;
    status st = code == NATS_TIMEOUT ? FAIL(err, STATUS_SERVER, "the server's queue in NATS has been deleted")
                                     : check(code, "take a job from NATS", err);
    if (st == STATUS_OK) {
        *found = parse_order(natsMsg_GetData(list.Msgs[0]), out);
        natsMsg_Ack(list.Msgs[0], NULL);
    } else {
        leave(b->link);
    }
    natsMsgList_Destroy(&list);
    return st;
}
