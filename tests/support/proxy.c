#include "tests/support/proxy.h"

#include "tests/support/test.h"
#include "tests/support/text_file.h"

#include <arpa/inet.h>
#include <unistd.h>

static void write_configuration(const char *file, int port, const char *directives)
{
    FILE *out = fopen(file, "we");
    expect(out, "cannot write %s", file);
    fprintf(out,
            "daemon off; master_process off; pid pid; error_log stderr notice; events {}\n"
            "http {\n"
            "  access_log off; client_body_temp_path body; proxy_temp_path proxy;\n"
            "  fastcgi_temp_path other; scgi_temp_path other; uwsgi_temp_path other;\n"
            "  server { listen 127.0.0.1:%d;\n%s\n}}\n",
            port, directives);
    assert_int_equal(fclose(out), 0);
}

/* nginx cannot choose a port, so a socket that never listens holds one for it until it has started. */
test_daemon proxy_start(const char *scratch, const char *directives)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    expect(fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
               bind(fd, (struct sockaddr *)&address, size) == 0 &&
               getsockname(fd, (struct sockaddr *)&address, &size) == 0,
           "cannot find a free port");

    short_text home = format_text("%s/nginx-XXXXXX", scratch);
    expect(mkdtemp(home.text), "cannot create %s", home.text);
    write_configuration(format_text("%s/nginx.conf", home.text).text, ntohs(address.sin_port), directives);
    test_daemon proxy = {.process = process_start(
                             ARGS("/usr/sbin/nginx", "-e", "stderr", "-p", home.text, "-c", "nginx.conf"))};
    snprintf(proxy.url, sizeof proxy.url, "http://127.0.0.1:%d", ntohs(address.sin_port));
    free(process_await(&proxy.process, proxy.process.err, "getrlimit")); /* which it says once it listens */
    close(fd);
    return proxy;
}

test_daemon proxy_start_as_in_manual(const char *scratch, const test_daemon *server)
{
    static const char opening[] = "```nginx\n", usual_url[] = "http://127.0.0.1:8470";
    char *page = text_file_read("docs/operating.md"), *block = strstr(page, opening);
    char *url = block ? strstr(block, usual_url) : NULL, *end = url ? strstr(url, "```") : NULL;
    expect(end, "docs/operating.md has no example for nginx");
    *url = *end = '\0';
    short_text directives =
        format_text("%s%s%s", block + strlen(opening), server->url, url + strlen(usual_url));
    free(page);
    return proxy_start(scratch, directives.text);
}
