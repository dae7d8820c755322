# `make` builds build/beambake and build/beambaked, and installs nothing. See README.md for the rest.

BUILD    ?= build
CFLAGS   ?= -O2 -g
LIBRARIES = jansson nettle zlib libuv libmicrohttpd sqlite3 libcurl libarchive popt

# The last two flags of the first line make arithmetic the same on every CPU and let sqrt be one instruction.
ALL_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wno-psabi -pthread -ffp-contract=off -fno-math-errno \
             $(EXTRA_CFLAGS) $(CFLAGS)
ALL_CPPFLAGS = -I. -D_GNU_SOURCE $(CPPFLAGS) \
               $(patsubst -I%,-isystem %,$(shell pkg-config --silence-errors --cflags $(LIBRARIES) OpenEXR))
ALL_LDLIBS = -Wl,--as-needed $(shell pkg-config --libs $(LIBRARIES)) -lOpenEXRCore -lunistring -lm $(LDLIBS)

sources = $(sort $(shell find $(wildcard $(1)) /dev/null -name '*.c' -not -path '*/node_modules/*'))
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

CORE_SOURCES = $(call sources,core)
CORE_OBJECTS = $(call objects,$(CORE_SOURCES))

# A file named *_lanes.c is a kernel: built once as it is, and on x86-64 once more for AVX2.
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
CORE_OBJECTS += $(patsubst %.c,$(BUILD)/obj/%.avx2.o,$(filter %_lanes.c,$(CORE_SOURCES)))
endif

# The build's id is a hash of the sources that decide a result's bytes.
CORE_FILES = $(sort $(CORE_SOURCES) $(shell find core -name '*.h'))
BUILD_ID   = $(shell cat $(CORE_FILES) | sha256sum | cut -c1-12)

# server/worker runs a bake in this process, for the server's child and for the command line alike.
WORKER_OBJECTS = $(call objects,$(call sources,server/worker))
SERVER_OBJECTS = $(filter-out $(WORKER_OBJECTS),$(call objects,$(call sources,server)))
CLIENT_OBJECTS = $(call objects,$(call sources,client))
ARCHIVES       = $(BUILD)/libworker.a $(BUILD)/libbeambake.a
PROGRAMS       = $(BUILD)/beambake $(BUILD)/beambaked

TEST_SOURCES = $(sort $(wildcard tests/*/*_test.c))
TESTS        = $(patsubst %.c,$(BUILD)/%,$(TEST_SOURCES))

.PHONY: all clean format
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS)

define compile
@mkdir -p $(@D)
$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) $(1) -MMD -MP -c $< -o $@
endef

$(BUILD)/obj/%.o: %.c Makefile
	$(call compile)

$(BUILD)/obj/%.avx2.o: %.c Makefile
	$(call compile,-DLANES_AVX2 -mavx2 -mbmi -mpopcnt)

$(BUILD)/obj/core/build_id.o: ALL_CPPFLAGS += -DBUILD_ID='"$(BUILD_ID)"'
$(BUILD)/obj/core/build_id.o: $(CORE_FILES)

$(BUILD)/libbeambake.a: $(CORE_OBJECTS)
$(BUILD)/libworker.a: $(WORKER_OBJECTS)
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
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $^ $(ALL_LDLIBS) -lcmocka -o $@

format:
	clang-format -i $(shell git ls-files --cached --others --exclude-standard '*.c' '*.h')

clean:
	rm -rf $(BUILD)

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
