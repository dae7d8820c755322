#   make          builds build/beambake, build/beambaked and the add-on for Blender, and installs nothing
#   make web      also installs three.js from npm, with which the server's page shows results
#   make npm      builds build/beambake.tgz, the npm package of loaders for three.js, Babylon.js and PlayCanvas
#   make test     installs the packages that are missing, then builds and runs every test; SKIP=web/page leaves that out
#   make demo     installs the packages that are missing, then bakes an example through a real server
#   make farm-demo    likewise, through NATS, a server and two workers
#   make bench    times the default bake beside a path tracer, direct light, rebakes and edits; docs/figures.md says how
#   make rival-bench  only the first of those
#   make plot     draws docs/images/speed.svg from the last make bench
#   make farm-bench   times twelve jobs on one worker and on two, and simulates 200 workers
#   make soak     kills servers, bakes, workers and NATS, fills the disk, and checks that nothing is lost
#   make install  installs under PREFIX (default /usr/local), inside DESTDIR if that is set
#   make deb      builds build/beambake.deb
#   make check-package, make check-image    bake through the package, and through the Dockerfile (as root)
#   make check-arm64      builds for arm64, and holds its results under qemu-user equal to this machine's
#   make check-debian13   builds and tests on Debian 13, in a folder (as root), and holds its lightmaps equal too
#   make load     measures the server under many clients, a large upload and many jobs
#   make fuzz     runs each fuzzer for FUZZ_SECONDS
#   make races    bakes under ThreadSanitizer
#   make pictures draws the pictures in docs/images again
#   make format   lays out the C sources
#   make clean

BUILD    ?= build
CFLAGS   ?= -O3 -g
LIBRARIES = libseccomp jansson nettle zlib libzstd spng libjpeg libwebp libuv libmicrohttpd sqlite3 libcurl libarchive popt libxxhash draco libsystemd libnats OpenEXR

# How long one test program may run before it counts as hung, in seconds.
TEST_TIMEOUT ?= 300

# The last two flags of the first line make arithmetic the same on every CPU and let sqrt be one instruction.
ALL_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wno-psabi -pthread -ffp-contract=off -fno-math-errno \
             $(EXTRA_CFLAGS) $(CFLAGS)
ALL_CXXFLAGS = -x c++ -std=c++17 $(filter-out -std=%,$(ALL_CFLAGS))
ALL_CPPFLAGS = -I. -D_GNU_SOURCE $(CPPFLAGS) \
               $(patsubst -I%,-isystem %,$(shell pkg-config --cflags $(LIBRARIES)))
ALL_LDLIBS = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -lmeshoptimizer -lunistring -lstdc++ -lm $(LDLIBS)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c' -not -path '*/node_modules/*'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

CORE_SOURCES = $(call sources,core)
CORE_OBJECTS = $(call objects,$(CORE_SOURCES))

# A file named *.cc is a shim in C++, around a library that has no C interface or that throws.
CORE_SHIMS    = $(sort $(shell find core -name "*.cc"))
CORE_OBJECTS += $(patsubst %.cc,$(BUILD)/obj/%.o,$(CORE_SHIMS))

# A file named *_lanes.c is a kernel: built once as it is, and on x86-64 once more for AVX2.
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null)),)
CORE_OBJECTS += $(patsubst %.c,$(BUILD)/obj/%.avx2.o,$(filter %_lanes.c,$(CORE_SOURCES)))
endif

# A hash of the sources that decide a result's bytes. core/build_id.c adds the libraries' versions to it.
CORE_FILES = $(sort $(CORE_SOURCES) $(CORE_SHIMS) $(shell find core -name '*.h'))
BUILD_ID   = $(shell cat $(CORE_FILES) | sha256sum | cut -c1-12)

# host/ gives the core threads and files, and is all else that the two programs share.
HOST_OBJECTS   = $(call objects,$(call sources,host))
SERVER_OBJECTS = $(call objects,$(call sources,server))
CLIENT_OBJECTS = $(call objects,$(call sources,client))
ARCHIVES       = $(BUILD)/libhost.a $(BUILD)/libbeambake.a
PROGRAMS       = $(BUILD)/beambake $(BUILD)/beambaked

# The server finds its page beside itself.
PAGE  = $(patsubst client/%,$(BUILD)/%,$(wildcard client/web/*))
THREE = $(addprefix $(BUILD)/web/three/,LICENSE build/three.core.js build/three.module.js \
            $(addprefix examples/jsm/,loaders/EXRLoader.js loaders/GLTFLoader.js libs/fflate.module.js \
                                      lights/RectAreaLightUniformsLib.js lights/RectAreaLightTexturesLib.js \
                                      loaders/KTX2Loader.js libs/ktx-parse.module.js libs/zstddec.module.js \
                                      libs/basis/basis_transcoder.js libs/basis/basis_transcoder.wasm \
                                      libs/meshopt_decoder.module.js math/ColorSpaces.js utils/WorkerPool.js \
                                      loaders/HDRLoader.js utils/BufferGeometryUtils.js utils/SkeletonUtils.js))

TEST_SOURCES = $(sort $(wildcard tests/*/*_test.c))
TESTS        = $(patsubst %.c,$(BUILD)/%,$(filter-out $(SKIP:%=tests/%_test.c),$(TEST_SOURCES)))

.PHONY: soak all web test test-programs run-tests demo run-demo farm-demo run-farm-demo farm-bench bench rival-bench plot require-packages pictures format clean
.SECONDARY:
.DELETE_ON_ERROR:

MAKEFLAGS += --no-print-directory

all: require-packages $(PROGRAMS) $(PAGE) $(BUILD)/beambake-blender.zip

define compile
@mkdir -p $(@D)
$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(1) -MMD -MP -c $< -o $@
endef

$(BUILD)/obj/%.o: %.c Makefile
	$(call compile)

$(BUILD)/obj/%.o: %.cc Makefile
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CXXFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/%.avx2.o: %.c Makefile
	$(call compile,-DLANES_AVX2 -mavx2 -mbmi -mpopcnt -mtune=skylake)

$(BUILD)/obj/core/build_id.o: ALL_CPPFLAGS += -DBUILD_ID='"$(BUILD_ID)"'
$(BUILD)/obj/core/build_id.o: $(CORE_FILES)

# At -O3 gcc 12 cannot tell that a face has corners.
$(BUILD)/obj/core/accel/view.o: ALL_CFLAGS += -Wno-unknown-warning-option -Wno-maybe-uninitialized

$(BUILD)/obj/server/routes/openapi.o: server/routes/openapi.json

$(BUILD)/libbeambake.a: $(CORE_OBJECTS)
$(BUILD)/libhost.a: $(HOST_OBJECTS)
$(BUILD)/libsupport.a: $(call objects,$(call sources,tests/support))
$(BUILD)/%.a:
	@mkdir -p $(@D) && rm -f $@
	$(AR) qcs $@ $^

$(BUILD)/beambake: $(CLIENT_OBJECTS) $(ARCHIVES)
$(BUILD)/beambaked: $(SERVER_OBJECTS) $(ARCHIVES)
$(PROGRAMS):
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

$(BUILD)/tests/%: $(BUILD)/obj/tests/%.o $(BUILD)/libsupport.a $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(ALL_LDLIBS) -lcmocka -o $@

$(BUILD)/tests/server/tokens_test $(BUILD)/tests/server/openapi_test $(BUILD)/tests/server/farm_joining_test: $(filter-out %/main.o,$(SERVER_OBJECTS))

$(BUILD)/tests/server/downloads_test: $(BUILD)/obj/server/store/stored_gzip.o
$(BUILD)/tests/bake/exhaustion_test: LDFLAGS += $(foreach f,malloc calloc realloc aligned_alloc free,-Wl,--wrap=$(f))

# The web page

NPM_PACKAGES = node_modules/.package-lock.json

$(NPM_PACKAGES): package-lock.json
	@echo "Installing three.js, Khronos's glTF validator and playwright-core from npm into node_modules"
	npm ci --omit=dev --ignore-scripts --no-audit --no-fund
	@touch $@

$(PAGE): $(BUILD)/%: client/%
	@install -D -m 644 $< $@

$(THREE): $(BUILD)/web/%: $(NPM_PACKAGES)
	@install -D -m 644 node_modules/$* $@

web: all $(THREE)

# The npm package

.PHONY: npm

# The engines and TypeScript are large, so the page does without them. Installing empties node_modules first.
NPM_TOOLS = node_modules/playcanvas/package.json
LOADERS   = $(wildcard client/web/lightmaps*.js client/engines/*.js)

$(NPM_TOOLS): package-lock.json | $(THREE)
	@echo "Installing Babylon.js, PlayCanvas, glTF Transform and TypeScript from npm into node_modules"
	npm ci --include=dev --ignore-scripts --no-audit --no-fund
	@touch $@

$(BUILD)/beambake.tgz: $(LOADERS) $(wildcard packaging/npm/*) docs/engines.md $(NPM_TOOLS)
	rm -rf $(BUILD)/npm
	for file in $(LOADERS:client/%=%); do install -D -m 644 client/$$file $(BUILD)/npm/$$file || exit; done
	install -m 644 packaging/npm/package.json $(BUILD)/npm
	install -m 644 docs/engines.md $(BUILD)/npm/README.md
	node_modules/.bin/tsc --project packaging/npm --outDir $(BUILD)/npm
	cd $(BUILD)/npm && mv "$$(npm pack --silent)" ../$(@F)

npm: $(BUILD)/beambake.tgz

# The add-on for Blender

$(BUILD)/beambake-blender.zip: $(wildcard $(addprefix client/blender/beambake/,*.py *.toml))
	@rm -rf $(BUILD)/blender && install -D -m 644 -t $(BUILD)/blender/beambake $^
	python3 -m zipfile --create $@ $(BUILD)/blender/beambake

# Installing

PREFIX  ?= /usr/local
DOCDIR   = $(PREFIX)/share/doc/beambake
VERSION ?= 0.$(shell date -u +%Y%m%d.%H%M)+$(BUILD_ID)

.PHONY: install deb missing-to-package check-package check-image

# A manual page's list of options is the program's own --help.
define install_manual
$(BUILD)/$(1) --help | sed -e 's/\\/\\e/g' -e 's/^/\\\&/' | \
    sed -e '/@HELP@/{r /dev/stdin' -e 'd;}' -e 's|@DOCDIR@|$(DOCDIR)|' packaging/$(1).$(2).in | \
    install -D -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/share/man/man$(2)/$(1).$(2)"
endef

install: web
	install -D -t "$(DESTDIR)$(PREFIX)/bin" $(PROGRAMS)
	for file in $(patsubst $(BUILD)/%,%,$(PAGE) $(THREE)); do \
	    install -D -m 644 $(BUILD)/$$file "$(DESTDIR)$(PREFIX)/share/beambake/$$file" || exit; done
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/beambake" $(BUILD)/beambake-blender.zip
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/share/beambake/blender" $(BUILD)/blender/beambake/*.py
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" docs/*.md
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/images" docs/images/*
	install -D -m 644 -t "$(DESTDIR)$(PREFIX)/lib/systemd/system" systemd/beambaked.socket
	for unit in beambaked.service beambaked-worker.service; do \
	    sed 's|@BINDIR@|$(PREFIX)/bin|' systemd/$$unit.in | \
	        install -m 644 /dev/stdin "$(DESTDIR)$(PREFIX)/lib/systemd/system/$$unit" || exit; done
	$(call install_manual,beambake,1)
	$(call install_manual,beambaked,8)

deb:
	rm -rf $(BUILD)/deb
	$(MAKE) install PREFIX=/usr DESTDIR=$(BUILD)/deb
	packaging/make-deb $(BUILD)/deb $(VERSION) $(BUILD)/beambake.deb

missing-to-package:
	@echo $(MISSING_TO_DEMO) $(call program_in,dpkg-shlibdeps,dpkg-dev)

check-package: $(BUILD)/hall.glb
	@tests/install-packages $$($(MAKE) -s missing-to-package)
	tests/deploy/package $<

check-image: $(BUILD)/hall.glb
	@tests/install-packages $(call program_in,buildah,buildah) $(call program_in,debootstrap,debootstrap)
	tests/deploy/image $<

# Other machines

.PHONY: missing-to-build check-arm64 check-debian13

ARM64    ?= $(abspath build/arm64)
DEBIAN13 ?= $(abspath build/debian13)
ARM64_MAKE = PKG_CONFIG_SYSROOT_DIR=$(ARM64)/root \
             PKG_CONFIG_LIBDIR=$(ARM64)/root/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM64)/root/usr/share/pkgconfig \
             $(MAKE) BUILD=$(ARM64) CC='aarch64-linux-gnu-gcc --sysroot=$(ARM64)/root'
DEBIAN13_LIBRARIES = $(DEBIAN13)/usr/lib/$(shell $(CC) -print-multiarch)

missing-to-build:
	@echo $(MISSING_TO_BUILD)

check-arm64: $(BUILD)/beambake $(BUILD)/tests/demo/still_life
	@tests/install-packages $(call program_in,aarch64-linux-gnu-g++,g++-aarch64-linux-gnu) \
	    $(call program_in,qemu-aarch64,qemu-user)
	@tests/deploy/arm64-libraries $(ARM64)/root $$($(ARM64_MAKE) -s missing-to-build 2>/dev/null)
	+@$(ARM64_MAKE) $(ARM64)/beambake
	tests/deploy/same-bytes files $(BUILD) qemu-aarch64 -L $(ARM64)/root $(ARM64)/beambake

check-debian13: $(BUILD)/beambake $(BUILD)/tests/demo/still_life
	@tests/install-packages $(call program_in,debootstrap,debootstrap) $(call program_in,idiff,openimageio-tools)
	tests/deploy/debian13 $(DEBIAN13) make -s -j"$$(nproc)" CFLAGS=-O2 EXTRA_CFLAGS=-Werror SKIP='$(SKIP)' test
	tests/deploy/same-bytes texels $(BUILD) $(DEBIAN13_LIBRARIES)/ld-linux-*.so.* \
	    --library-path $(DEBIAN13_LIBRARIES) $(DEBIAN13)/src/build/beambake

# Packages. Each entry is what to look for, and the Debian package that has it. Looking, rather than asking
# dpkg, accepts whatever came from somewhere else.

unless     = $(shell { $(1); } >/dev/null 2>&1 || echo $(2))
program_in = $(call unless,command -v $(1),$(2))
library_in = $(call unless,pkg-config --exists $(1),$(2))
header_in  = $(call unless,$(CC) $(CPPFLAGS) -E -include $(1) -x c /dev/null,$(2))

MISSING_TO_BUILD = $(strip \
    $(call program_in,$(firstword $(CC)),gcc) \
    $(call unless,$(CC) -E -include new -x c++ /dev/null,g++) \
    $(call program_in,pkg-config,pkg-config) \
    $(call program_in,python3,python3) \
    $(call header_in,stdio.h,libc6-dev) \
    $(call header_in,unistr.h,libunistring-dev) \
    $(call header_in,meshoptimizer.h,libmeshoptimizer-dev) \
    $(call library_in,draco,libdraco-dev) \
    $(call library_in,jansson,libjansson-dev) \
    $(call library_in,nettle,nettle-dev) \
    $(call library_in,libxxhash,libxxhash-dev) \
    $(call library_in,zlib,zlib1g-dev) \
    $(call library_in,libzstd,libzstd-dev) \
    $(call library_in,spng,libspng-dev) \
    $(call library_in,libjpeg,libjpeg-dev) \
    $(call library_in,libwebp,libwebp-dev) \
    $(call library_in,OpenEXR,libopenexr-dev) \
    $(call library_in,libuv,libuv1-dev) \
    $(call library_in,libseccomp,libseccomp-dev) \
    $(call library_in,libmicrohttpd,libmicrohttpd-dev) \
    $(call library_in,sqlite3,libsqlite3-dev) \
    $(call library_in,libcurl,libcurl4-openssl-dev) \
    $(call library_in,libarchive,libarchive-dev) \
    $(call library_in,libsystemd,libsystemd-dev) \
    $(call library_in,libnats,libnats-dev) \
    $(call library_in,popt,libpopt-dev))

MISSING_TO_DEMO = $(strip $(MISSING_TO_BUILD) \
    $(call program_in,node,nodejs) \
    $(call program_in,npm,npm))

MISSING_NATS = $(call unless,command -v nats-server || test -x /usr/sbin/nats-server,nats-server)

MISSING_TO_TEST = $(strip $(MISSING_TO_DEMO) $(MISSING_NATS) \
    $(call unless,command -v nginx || test -x /usr/sbin/nginx,nginx-light) \
    $(call library_in,cmocka,libcmocka-dev) \
    $(call program_in,blender,blender) \
    $(call unless,/usr/bin/python3 -c 'import numpy',python3-numpy) \
    $(call program_in,curl,curl) \
    $(call program_in,jq,jq) \
    $(call program_in,oiiotool,openimageio-tools) \
    $(call program_in,openssl,openssl) \
    $(call program_in,strace,strace) \
    $(call program_in,systemd-analyze,systemd) \
    $(call program_in,$(or $(CHROMIUM),chromium-headless-shell),chromium-headless-shell))

require-packages:
	$(if $(MISSING_TO_BUILD),$(error Packages are missing. On Debian: apt-get install $(MISSING_TO_BUILD)))

# What make knows of the compiler dates from before the install, so these then start it afresh.
test:
	@tests/install-packages $(MISSING_TO_TEST)
	@$(MAKE) run-tests

demo:
	@tests/install-packages $(MISSING_TO_DEMO)
	@$(MAKE) run-demo

farm-demo:
	@tests/install-packages $(MISSING_TO_BUILD) $(MISSING_NATS)
	@$(MAKE) run-farm-demo

# Tests and the demo

DEMO_SCENES = $(BUILD)/tests/demo/hall $(BUILD)/tests/demo/posts $(BUILD)/tests/demo/still_life

$(DEMO_SCENES): $(BUILD)/%: $(BUILD)/obj/%.o $(call objects,$(wildcard tests/support/model*.c)) $(ARCHIVES)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(filter %.a,$^) $(ALL_LDLIBS) -o $@

$(BUILD)/tests/demo/hall: $(call objects,tests/demo/flagstones.c)
$(BUILD)/tests/demo/still_life: $(call objects,tests/support/picture.c)

$(BUILD)/hall.glb: $(BUILD)/tests/demo/hall
	$< $@

test-programs: all $(TESTS) $(DEMO_SCENES)

run-tests: npm
run-tests: test-programs web
	@BEAMBAKE_BUILD=$(BUILD) tests/run $(TEST_TIMEOUT) $(TESTS)

run-demo: web $(BUILD)/tests/demo/hall
	@tests/demo/run $(BUILD)

run-farm-demo: all $(BUILD)/tests/demo/hall
	@tests/demo/farm $(BUILD)

SHARED ?= ../shared

RIVAL_BENCH = tests/bench/rival.py --build $(BUILD) --shared $(SHARED) $(RIVAL_FLAGS) $(CORPUS)

rival-bench: all
	$(RIVAL_BENCH)

plot:
	tests/bench/plot.py --build $(BUILD) docs/images/speed.svg

# A scene of one's own has no recorded truth to judge the rival by.
bench: all $(BUILD)/tests/bench/savings
	$(if $(SCENES),,$(RIVAL_BENCH))
	tests/bench/speed.py --build $(BUILD) --shared $(SHARED) $(BENCH_FLAGS) $(SCENES)
	$(BUILD)/tests/bench/savings
	tests/bench/rebake.py --build $(BUILD) --shared $(SHARED)
	tests/bench/live.py --build $(BUILD) --shared $(SHARED)

farm-bench: all
	@tests/install-packages $(MISSING_NATS)
	tests/bench/farm.py --build $(BUILD) --shared $(SHARED) $(FARM_FLAGS) $(SCENES)

soak: all $(BUILD)/tests/server/soak_test
	@tests/install-packages $(MISSING_NATS)
	BEAMBAKE_BUILD=$(BUILD) $(BUILD)/tests/server/soak_test 200

.PHONY: load fuzz run-fuzzers races

load: all $(BUILD)/hall.glb
	tests/bench/load.py --build $(BUILD) --scene $(BUILD)/hall.glb $(LOAD_FLAGS)

FUZZ_SECONDS ?= 60
FUZZERS      ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))

# The parsers are built with clang's instruments, and the rest comes from the usual build's archives.
FUZZED = $(call sources,core/base core/io/gltf core/scene) $(wildcard core/setting*.c) \
         $(addprefix core/io/image/,decode.c hdr.c ies.c photometric_web.c png_chunks.c) \
         $(addprefix server/,encoding.c http/endpoint.c http/range.c routes/job_request.c)
UNFUZZED = $(call objects,server/job.c server/timestamp.c) $(ARCHIVES)

$(BUILD)/tests/fuzz/%: $(BUILD)/obj/tests/fuzz/%.o $(call objects,$(FUZZED)) $(PLAIN)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) $^ $(ALL_LDLIBS) -o $@

fuzz: $(UNFUZZED)
	@tests/install-packages $(call unless,test -d "$$(clang --print-runtime-dir)",clang libclang-rt-dev)
	@$(MAKE) run-fuzzers CC=clang BUILD=$(BUILD)/fuzz PLAIN='$^' CFLAGS='-O1 -gline-tables-only' \
	    EXTRA_CFLAGS='-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all'

run-fuzzers: $(addprefix $(BUILD)/tests/fuzz/,$(FUZZERS))
	@tests/fuzz/run $(BUILD) $(FUZZ_SECONDS) $(FUZZERS)

races: $(BUILD)/hall.glb
	@$(MAKE) $(BUILD)/races/beambake BUILD=$(BUILD)/races CFLAGS='-O1 -g' EXTRA_CFLAGS=-fsanitize=thread
	@tests/races $(BUILD)/races $<

pictures: $(BUILD)/beambake $(DEMO_SCENES)
	@tests/demo/pictures $(BUILD)

format:
	clang-format -i $(shell git ls-files --cached --others --exclude-standard '*.c' '*.cc' '*.h')

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
