# SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause
# Builds the examples against an installed rio. Copy the folder anywhere and run make.

CFLAGS ?= -O2 -Wall -Wextra
programs := kv-server kv-client kv-watch

all: $(programs)

kv-server: packages := librio-server
kv-client: packages := librio
kv-watch: packages := librio libuv

$(programs): %: %.c kv.h
	$(CC) $(CFLAGS) -o $@ $< $(shell pkg-config --cflags --libs $(packages))

clean:
	rm -f $(programs)

.PHONY: all clean
