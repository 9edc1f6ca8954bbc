#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Runs in the lab's root. What tshark finds in the capture of capture.sh has to agree with
# what the module counted and traced.

. "$(dirname "$0")/../lib/lib.sh"

in=/share/$RIO_PROVIDER

# tshark loads no script for root.
dissect() {
	install -m 644 /src/tools/wireshark/rio.lua "$in.pcap" "$RIO_TMP"
	setpriv --reuid nobody --regid nogroup --clear-groups --reset-env \
		tshark -X "lua_script:$RIO_TMP/rio.lua" -r "$RIO_TMP/$RIO_PROVIDER.pcap" "$@"
}

setup() {
	dissect -T json --no-duplicate-keys -J 'rio _ws.lua.error' -Y 'rio || _ws.lua.error' \
		>"$RIO_TMP/json"
	jq -c '.[]._source.layers.rio | if type == "array" then .[] end' "$RIO_TMP/json" \
		>"$RIO_TMP/frames"
}

# values FIELD [CONDITION]: one for each frame that has the field.
values() {
	jq -r "select(${2:-true}) | .\"rio.$1\" // empty" "$RIO_TMP/frames"
}

counted() {
	jq -e ".totals.$1" "$in.json"
}

traced_calls() {
	sed -En 's/.*rio_call_start.* xid=(0x[0-9a-f]+).*/\1/p' "$in.trace" |
		xargs printf '0x%016x\n' | sort
}

test_nothing_is_malformed() {
	! grep -E '_ws\.(lua\.error|malformed|expert)' "$RIO_TMP/json" || fail "tshark complains"
}

test_every_call_and_reply_has_the_xid_of_the_trace() {
	assert_ge "$(traced_calls | wc -l)" 10 "the number of calls"
	diff <(traced_calls) <(values xid '."rio.message" == "6"' | sort -u)
	diff <(traced_calls) <(values xid '."rio.message" == "7"' | sort -u)
}

test_regions_agree_with_the_counters_and_each_is_ended() {
	assert_eq "$(values advert.addr | sort -u | wc -l)" "$(counted adverts)" adverts
	assert_eq "$(values offer.addr | sort -u | wc -l)" "$(counted offers)" offers
	assert_eq "$(values advert.len | sort -u)" 65536 "the advert's length"
	diff <({ values advert.addr; values offer.addr; } | sort -u) \
		<(values ends '."rio.flags.ends" == "1"' | sort -u)
}

test_inline_payloads_are_found_in_both_directions() {
	local size

	for size in 1001 4096; do
		assert_eq "$(values message ".\"rio.payload_len\" == \"$size\" and .\"rio.payload\"" |
			uniq | xargs)" '6 7' "the messages with $size bytes"
	done
}

test_the_terms_the_handshake_and_a_refusal_are_shown() {
	assert_eq "$(values terms.max_payload | sort -u)" 1048576 max_payload
	# The reply to a cancelled call may cross the GOODBYE.
	assert_match "$(values message | uniq | xargs)" '^1 2 3 4 6 .* 13( 7)? 1 2 3 5$' "the messages"
	assert_eq "$(values reason | uniq)" 7 "the refusal's reason"
}

test_procedures_have_the_names_of_the_header() {
	local name

	dissect -Y rio >"$RIO_TMP/lines"
	for name in MOUNT MKDIR CREATE WRITE READ CLOSE; do
		assert_match "$(<"$RIO_TMP/lines")" "CALL fs $name xid 0x"
	done
	assert_match "$(<"$RIO_TMP/lines")" 'REFUSE KEY_MISMATCH'
}

tap_main "$@"
