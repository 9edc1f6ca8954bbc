#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# The dissector cannot include a C header, so its names are checked against them.

. "${0%/*}/../lib/tap.sh"

# dissector_knows SERVICE: a line "NUMBER NAME" for each procedure.
dissector_knows() {
	{
		sed '/^local fields/,$d' "$RIO_SRC/tools/wireshark/rio.lua" | grep -v 'Proto('
		echo "for number, name in pairs(procedures.$1) do print(number .. ' ' .. name) end"
	} | lua - | sort -n
}

test_the_dissector_names_each_procedure_of_the_file_service() {
	local table

	table=$(cpp -P -imacros "$RIO_SRC/include/uapi/rio/fs.h" \
		-D'ROW(name, number, ...)=number name;' <<<'RIO_FS_PROCEDURES(ROW)' |
		grep -oE '[0-9]+ [A-Z_]+')
	assert_match "$table" '^1 MOUNT'
	assert_eq "$(dissector_knows fs)" "$table"
}

test_the_dissector_names_each_procedure_of_the_diagnostic_service() {
	assert_eq "$(dissector_knows diag)" "$(sed -En \
		's/^\tRIO_DIAG_([A-Z_]+)\t+= ([0-9]+),.*/\2 \1/p' "$RIO_SRC/include/uapi/rio/rpc.h")"
}

tap_main "$@"
