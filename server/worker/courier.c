#include "server/worker/courier.h"

#include "host/files.h"
#include "server/farm/protocol.h"
#include "server/tiles.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

enum { UNAUTHORIZED = 401, FORBIDDEN = 403 };

typedef struct {
    char text[128 + PLAIN_NAME_MAX];
} url_path;

static url_path in_assignment(const job_id *id, const char *kind, const char *name)
{
    url_path p;
    snprintf(p.text, sizeof p.text, "/v1/farm/assignments/%s%s%s", id->hex, kind, name);
    return p;
}

static span span_of_text(const char *text) { return (span){(const uint8_t *)text, strlen(text)}; }

static status send_once(courier *c, http_request request, json_t **answer, error *err)
{
    request.once = true;
    return status_blame(answer ? http_send_for_json(&c->http, &request, answer, err)
                               : http_send(&c->http, &request, err),
                        STATUS_SERVER);
}

bool courier_was_refused(const courier *c)
{
    return c->http.code == UNAUTHORIZED || c->http.code == FORBIDDEN ||
           (!c->http.code && !c->http.is_transient);
}

status courier_check_in(courier *c, const job_id *worker, const char *json, json_t **out, error *err)
{
    url_path p;
    snprintf(p.text, sizeof p.text, "/v1/farm/workers/%s", worker->hex);
    return send_once(c, (http_request){"PUT", p.text, .body = span_of_text(json)}, out, err);
}

status courier_get_task(courier *c, const job_id *assignment, json_t **out, error *err)
{
    url_path p = in_assignment(assignment, "", "");
    return send_once(c, (http_request){"GET", .path = p.text}, out, err);
}

status courier_report(courier *c, const job_id *assignment, const char *json, error *err)
{
    url_path p = in_assignment(assignment, "/reports", "");
    return send_once(c, (http_request){"POST", p.text, .body = span_of_text(json)}, NULL, err);
}

/* Files */

typedef struct {
    const courier *courier;
    bytes *content;
} upload_download;

static status keep_part(void *context, span part, error *err)
{
    const upload_download *d = context;
    if (d->courier->is_recalled) return FAIL(err, STATUS_SERVER, "the download was broken off");
    return bytes_append(d->content, part.data, part.size) ? STATUS_OK : FAIL_MEMORY(err);
}

/* The client tries this one again by itself, since it can go on from where it broke off. */
status courier_get_upload(courier *c, const job_id *assignment, const digest *id, bytes *out, error *err)
{
    url_path p = in_assignment(assignment, "/uploads/", id->hex);
    http_request request = {"GET", p.text, .context = &(upload_download){c, out}, .receive = keep_part};
    TRY(status_blame(http_send(&c->http, &request, err), STATUS_SERVER));
    digest hash = digest_of(span_of(out));
    if (strcmp(hash.hex, id->hex) == 0) return STATUS_OK;
    return FAIL(err, STATUS_INTERNAL, "the upload %s arrived damaged: its hash is %s", id->hex, hash.hex);
}

/* The child that wrote it has read a stranger's scene, and may have left a link to something else. */
static status read_childs_file(const char *file, bytes *out, error *err)
{
    int fd = open(file, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0) return FAIL(err, STATUS_INTERNAL, "cannot read %s: %s", file, strerror(errno));
    char opened[32];
    snprintf(opened, sizeof opened, "/proc/self/fd/%d", fd);
    status st = status_blame(file_read(opened, out, err), STATUS_INTERNAL);
    close(fd);
    return st;
}

static status put_file(courier *c, url_path target, const char *file, error *err)
{
    bytes content = {0};
    status st = read_childs_file(file, &content, err);
    if (st == STATUS_OK) {
        char header[sizeof CHECKSUM_HEADER ": " + sizeof(file_checksum)];
        snprintf(header, sizeof header, CHECKSUM_HEADER ": %s",
                 checksum_text(XXH3_64bits(content.items, content.count)).hex);
        st = send_once(c, (http_request){"PUT", target.text, header, .body = span_of(&content)}, NULL, err);
    }
    array_free(&content);
    return st;
}

status courier_send_file(courier *c, const job_id *assignment, const char *folder, const char *name,
                         error *err)
{
    char file[PATH_MAX];
    TRY(path_join(file, folder, name, err));
    return put_file(c, in_assignment(assignment, "/files/", name), file, err);
}

status courier_send_tiles(courier *c, const job_id *assignment, const char *stem, const char *light,
                          error *err)
{
    char file[PATH_MAX];
    if (!tiles_path(stem, light, file)) return FAIL(err, STATUS_INTERNAL, "cannot name the tiles' file");
    return put_file(c, in_assignment(assignment, "/tiles/", light), file, err);
}
