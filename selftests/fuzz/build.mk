# SPDX-License-Identifier: GPL-2.0
# Each target as a seeded property test. libfuzzer.sh builds them again with clang.

host-tests := frame message connect stream libfuzzer.sh
frame-srcs := frame.c input.c seeded.c
message-srcs := message.c input.c seeded.c
connect-srcs := connect.c input.c seeded.c
stream-srcs := stream.c input.c seeded.c ../../rio/tcp/stream/*.c
libfuzzer.sh-timeout := 300
