#include "tests/support/secrets.h"

#include "tests/support/api.h"
#include "tests/support/client.h"

short_text secrets_write_tokens(const char *folder)
{
    write_text(folder, "tokens",
               "\xEF\xBB\xBF" TOKEN "\r\n\r\n# the agents\r\n  " OTHER_TOKEN " # since May");
    return format_text("%s/tokens", folder);
}

certificate secrets_write_certificate(const char *folder, const char *name)
{
    certificate c = {format_text("%s/%s.crt", folder, name), format_text("%s/%s.key", folder, name)};
    run_ok(ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
                "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", c.key.text, "-out",
                c.cert.text));
    return c;
}
