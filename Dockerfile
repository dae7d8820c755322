#   docker build -t beambake .
#   docker run -p 127.0.0.1:8470:8470 -v beambake:/data beambake --allow-anonymous
ARG BASE=debian:bookworm-slim

# The Makefile knows what the build needs, and the package what the programs need.
FROM ${BASE} AS build
WORKDIR /src
COPY Makefile .
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates make \
    && apt-get install -y --no-install-recommends $(make missing-to-package 2>/dev/null)
COPY . .
RUN make -s -j"$(nproc)" CFLAGS=-O3 deb

FROM ${BASE}
COPY --from=build /src/build/beambake.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends curl /tmp/beambake.deb \
    && rm -rf /var/lib/apt/lists/* /tmp/beambake.deb \
    && groupadd --gid 8470 beambake \
    && useradd --uid 8470 --gid 8470 --home-dir /data --shell /usr/sbin/nologin beambake \
    && install -d -o beambake -g beambake -m 700 /data

USER 8470:8470
ENV BEAMBAKED_LISTEN=0.0.0.0:8470 BEAMBAKED_DATA=/data
VOLUME /data
EXPOSE 8470
# A certificate will not name 127.0.0.1, and the check sends nothing secret.
HEALTHCHECK CMD curl -fsS --insecure --noproxy '*' \
    "http${BEAMBAKED_TLS_CERT:+s}://127.0.0.1:${BEAMBAKED_LISTEN##*:}/healthz"
ENTRYPOINT ["beambaked"]
