#   docker build -t beambake .
#   docker run -p 127.0.0.1:8470:8470 -v beambake:/data beambake --allow-anonymous
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends \
        g++ gcc libc6-dev make npm pkgconf \
        libarchive-dev libcurl4-openssl-dev libjansson-dev libmicrohttpd-dev libopenexr-dev libpopt-dev \
        libseccomp-dev libsqlite3-dev libsystemd-dev libunistring-dev libuv1-dev nettle-dev zlib1g-dev \
        libdraco-dev libjpeg-dev libmeshoptimizer-dev libspng-dev libwebp-dev libxxhash-dev
WORKDIR /src
COPY . .
RUN make -j"$(nproc)" CFLAGS=-O2 web

FROM ${BASE}
RUN apt-get update && apt-get install -y --no-install-recommends \
        curl libarchive13 libcurl4 libdraco7 libjansson4 libmicrohttpd12 libnettle8 libpopt0 libseccomp2 libsqlite3-0 \
        libunistring2 libuv1 libxxhash0 zlib1g libjpeg62-turbo libmeshoptimizer2d libopenexr-3-1-30 libspng0 libwebp7 \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 8470 beambake \
    && useradd --uid 8470 --gid 8470 --home-dir /data --shell /usr/sbin/nologin beambake \
    && install -d -o beambake -g beambake -m 700 /data
COPY --from=build /src/build/beambake /src/build/beambaked /usr/local/bin/
COPY --from=build /src/build/web /usr/local/share/beambake/web

USER 8470:8470
ENV BEAMBAKED_LISTEN=0.0.0.0:8470 BEAMBAKED_DATA=/data BEAMBAKED_WEB=/usr/local/share/beambake/web
VOLUME /data
EXPOSE 8470
HEALTHCHECK CMD curl -fsS --noproxy '*' "http://127.0.0.1:${BEAMBAKED_LISTEN##*:}/healthz"
ENTRYPOINT ["beambaked"]
