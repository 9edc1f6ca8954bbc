-- SPDX-License-Identifier: GPL-2.0
-- Wireshark's dissector for rio, over InfiniBand, RoCE, iWARP and TCP. The layouts are
-- those of Documentation/protocol.rst. A SEND is taken for a frame if its fields add
-- up to its length. A TCP stream is rio's if it starts with terms, or has port 7470.
--
-- luacheck: read globals Field PI_ERROR PI_MALFORMED Proto ProtoField base bit
-- luacheck: read globals register_postdissector Dissector DissectorTable DESEGMENT_ONE_MORE_SEGMENT

local rio = Proto("rio", "RPC over RDMA (rio)")

local MAGIC = "rio!"
local MESSAGE, CREDIT = 1, 3
local ADVERT, OFFER, ENDS, WRITTEN, PING, FOLLOWS = 0x01, 0x02, 0x04, 0x08, 0x10, 0x20
local TERMS_LEN, REJECT_LEN, TCP_PORT = 32, 8, 7470
local START_LEN, REGION_LEN, HEADER_MAX = 24, 16, 448

-- Numbers the words of a text, from first on.
local function enum(first, words, names)
	names = names or {}
	for word in words:gmatch("%S+") do
		names[first] = word
		first = first + 1
	end
	return names
end

local frame_types = enum(1, "MESSAGE READ_ACK CREDIT PULL DATA")
local message_types = enum(1, [[HELLO CHALLENGE PROOF WELCOME REFUSE CALL REPLY CANCEL FORGET WAIT
	RELEASE DRAIN GOODBYE]])
local reasons = enum(1, [[MAGIC VERSION PARAMETERS RESOURCES LIMIT STOPPING KEY_MISMATCH KEY_NEEDED
	KEY_UNUSED KEY_REVOKED SUPERSEDED SESSION_BUSY HANDSHAKE TLS_UNUSED MOVING UNFENCED]])
local errors = enum(0, "OK SERVICE VERSION PROCEDURE TOO_BIG CANCELLED STALE RESOURCES ARGS DENIED")
local services = { [1] = "diag", [500] = "fs" }
local procedures = {
	diag = enum(0, "NULL ECHO BENCH COUNTERS"),
	fs = enum(32, [[READ WRITE APPEND COMMIT FGETATTR FSETATTR FALLOCATE COPY SEEK CLOSE LOCK
			GETLK RECLAIM_DONE RECOVER LOCK_WAKEUPS LOCK_WITHDRAW CLOSE_MANY RENEW
			RECALLS EXPORTS]],
		  enum(1, [[MOUNT LOOKUP GETATTR SETATTR ACCESS READLINK STATFS READDIR OPEN CREATE
			    MKNOD MKDIR SYMLINK LINK UNLINK RMDIR RENAME GETXATTR LISTXATTR SETXATTR
			    REMOVEXATTR FSYNCDIR FEATURES SYNC]])),
}

local fields = {}

-- Each returns a row of a layout: a field, its offset and its size.
local function number(name, offset, size, names, radix)
	fields[name] = fields[name] or
		ProtoField["uint" .. size * 8]("rio." .. name, name, radix or base.DEC, names)
	return { fields[name], offset, size }
end

local function hex(name, offset, size)
	return number(name, offset, size, nil, base.HEX)
end

local function flag(name, mask)
	fields[name] = ProtoField.bool("rio." .. name, name, 8, nil, mask)
	return { fields[name], 1, 1 }
end

-- Without a size, it takes the rest.
local function bytes(name, offset, size)
	fields[name] = fields[name] or ProtoField.bytes("rio." .. name, name)
	return { fields[name], offset, size }
end

local function region(name)
	return { hex(name .. ".addr", 0, 8), hex(name .. ".rkey", 8, 4), number(name .. ".len", 12, 4) }
end

local start = {
	number("frame", 0, 1, frame_types),
	flag("flags.advert", ADVERT), flag("flags.offer", OFFER), flag("flags.ends", ENDS),
	flag("flags.written", WRITTEN), flag("flags.ping", PING), flag("flags.follows", FOLLOWS),
	number("grant", 2, 2), number("header_len", 4, 2), number("refused", 6, 2),
	number("payload_len", 8, 4), hex("ends", 16, 8),
}
local regions = { { ADVERT, region("advert") }, { OFFER, region("offer") } }
local payload = { bytes("payload", 0) }
local message_type = { number("message", 0, 1, message_types) }
local xid = { hex("xid", 0, 8) }
local list = { number("count", 2, 2) }
local terms = {
	number("terms.version", 4, 2), hex("terms.features", 8, 4),
	number("terms.max_payload", 12, 4), number("terms.credits", 16, 2),
	number("terms.max_credits", 18, 2), number("terms.keepalive_ms", 20, 4),
	hex("terms.affinity", 24, 4),
}
local refusal = { number("terms.version", 4, 2), number("reason", 6, 2, reasons) }
local messages = {
	HELLO = {
		flag("has_key", 0x01), number("slots", 2, 2), number("lane", 4, 1),
		number("wait_ms", 8, 4), number("generation", 16, 8), hex("epoch", 24, 8),
		bytes("session", 32, 16), bytes("nonce", 48, 32),
	},
	CHALLENGE = { bytes("nonce", 8, 32) },
	PROOF = { bytes("proof", 8, 32) },
	WELCOME = {
		number("slots", 2, 2), number("lease_ms", 4, 4), hex("epoch", 8, 8),
		bytes("proof", 16, 32),
	},
	REFUSE = { number("reason", 2, 2, reasons) },
	CALL = {
		flag("idempotent", 0x01), number("procedure", 2, 2), number("version", 4, 2),
		hex("xid", 8, 8), number("service", 16, 4, services), number("reply_max", 20, 4),
		number("timeout_ms", 24, 4), bytes("arguments", 32),
	},
	REPLY = {
		flag("ran", 0x01), flag("cached", 0x02), number("error", 2, 2, errors),
		number("status", 4, 4), hex("xid", 8, 8), number("needed", 16, 4),
		bytes("results", 24),
	},
	CANCEL = list, FORGET = list, WAIT = list, RELEASE = list,
	DRAIN = {}, GOODBYE = {},
}

rio.fields = fields

-- Adds the rows that lie within the range, and tells whether that was all of them.
local function show(tree, range, layout)
	for _, row in ipairs(layout) do
		local field, offset = row[1], row[2]
		local size = row[3] or range:len() - offset

		if size < 0 or offset + size > range:len() then
			return false
		elseif size > 0 then
			tree:add_le(field, range(offset, size))
		end
	end
	return true
end

local function xid_text(header, offset)
	return " xid 0x" .. header(offset, 8):le_uint64():tohex():gsub("^0+", "")
end

local function call_text(header)
	local service, procedure = header(16, 4):le_uint(), header(2, 2):le_uint()
	local names = procedures[services[service]] or {}

	return (" %s %s"):format(services[service] or service, names[procedure] or procedure)
end

-- Returns the message's summary.
local function show_message(tree, header)
	local name = message_types[header(0, 1):uint()]
	local text = name

	show(tree, header, message_type)
	if not name or not show(tree, header, messages[name]) then
		tree:add_expert_info(PI_MALFORMED, PI_ERROR, "unknown or short message")
		return "a bad message"
	elseif name == "CALL" then
		text = text .. call_text(header) .. xid_text(header, 8)
	elseif name == "REPLY" then
		text = text .. " " .. (errors[header(2, 2):le_uint()] or "?") .. xid_text(header, 8)
	elseif name == "REFUSE" then
		text = text .. " " .. (reasons[header(2, 2):le_uint()] or "?")
	elseif messages[name] == list then
		for offset = 8, header:len() - 8, 8 do
			show(tree, header(offset, 8), xid)
			text = text .. xid_text(header, offset)
		end
	end
	return text
end

-- Returns where the header and an inline payload start, and the frame's length; or nothing
-- if this cannot be a frame. In a stream, that includes a payload that follows it.
local function measure(tvb, in_stream)
	local kind, flags, header_len = tvb(0, 1):uint(), tvb(1, 1):uint(), tvb(4, 2):le_uint()
	local header = START_LEN

	if not frame_types[kind] or flags >= 2 * FOLLOWS or header_len > HEADER_MAX or
	   (kind == MESSAGE) ~= (header_len > 0) or
	   (not in_stream and (kind > CREDIT or flags >= FOLLOWS)) then
		return
	end
	for _, each in ipairs(regions) do
		header = header + (bit.band(flags, each[1]) ~= 0 and REGION_LEN or 0)
	end

	local inline = header + header_len + -header_len % 8
	local carried = bit.band(flags, ADVERT + WRITTEN) == 0 or
		(in_stream and bit.band(flags, FOLLOWS + WRITTEN) ~= 0)

	return header, inline, inline + (carried and tvb(8, 4):le_uint() or 0)
end

local function summarize(pinfo, text)
	if tostring(pinfo.cols.protocol) == "RIO" then
		pinfo.cols.info:append("; " .. text)
	else
		pinfo.cols.protocol, pinfo.cols.info = "RIO", text
	end
	pinfo.cols.info:fence()
end

-- InfiniBand splits a SEND at its MTU, and then only its first packet is dissected.
local function dissect_frame(tvb, pinfo, root, is_part, in_stream)
	if tvb:len() < START_LEN then
		return false
	end

	local header, inline, length = measure(tvb, in_stream)

	-- InfiniBand also pads a packet to four bytes.
	if not header or tvb:reported_len() > length + 3 or
	   (tvb:reported_len() < length and not is_part) or tvb:len() < inline then
		return false
	end

	local tree, flags, offset = root:add(rio, tvb()), tvb(1, 1):uint(), START_LEN
	local text = frame_types[tvb(0, 1):uint()]

	show(tree, tvb(), start)
	for _, each in ipairs(regions) do
		if bit.band(flags, each[1]) ~= 0 then
			show(tree, tvb(offset, REGION_LEN), each[2])
			offset = offset + REGION_LEN
		end
	end
	if text == "MESSAGE" then
		text = show_message(tree, tvb(header, tvb(4, 2):le_uint()))
	end
	if math.min(length, tvb:len()) > inline then
		show(tree, tvb(inline, math.min(length, tvb:len()) - inline), payload)
	end
	summarize(pinfo, text .. (bit.band(flags, PING) ~= 0 and " PING" or ""))
	return true
end

local ib_opcode, iwarp_opcode = Field.new("infiniband.bth.opcode"), Field.new("iwarp_rdma.opcode")
local SEND_FIRST = 0x00
local ib_sends = { [SEND_FIRST] = true, [0x04] = true, [0x17] = true }
local iwarp_sends = { [3] = true, [4] = true, [5] = true, [6] = true }

-- A TCP segment may hold several operations, and the last one so far is being dissected.
local function current(extractor)
	local all = { extractor() }

	return #all > 0 and all[#all].value
end

rio:register_heuristic("infiniband.payload", function(tvb, pinfo, root)
	local opcode = current(ib_opcode)

	return ib_sends[opcode] and dissect_frame(tvb, pinfo, root, opcode == SEND_FIRST) or false
end)

-- A protocol can have one heuristic only.
Proto("rio_iwarp", "rio over iWARP"):register_heuristic("iwarp_ddp_rdmap", function(tvb, pinfo, root)
	return iwarp_sends[current(iwarp_opcode)] and dissect_frame(tvb, pinfo, root) or false
end)

local private_data = {
	Field.new("infiniband.cm.req.ip_cm.private"), Field.new("infiniband.cm.rep.private"),
	Field.new("infiniband.cm.rej.private"), Field.new("iwarp_mpa.privatedata"),
}
local ib_reject, iwarp_reject = Field.new("infiniband.cm.rej.reason"), Field.new("iwarp_mpa.rej_flag")

-- Version 2 of iWARP's handshake has four bytes of its own before the private data.
local function find_magic(range)
	for _, offset in ipairs({ 0, 4 }) do
		if range:len() >= offset + 8 and range(offset, 4):raw() == MAGIC then
			return range(offset)
		end
	end
end

local function show_terms(data, pinfo, root, is_reject)
	show(root:add(rio, data), data, is_reject and refusal or terms)
	summarize(pinfo, is_reject and "refusal " .. (reasons[data(6, 2):le_uint()] or "?") or "terms")
end

-- Wireshark hands iWARP's private data to no other dissector, so this one runs afterwards.
function rio.dissector(_, pinfo, root)
	for _, extractor in ipairs(private_data) do
		local found = extractor()
		local data = found and find_magic(found.range)

		if data then
			show_terms(data, pinfo, root, ib_reject() or current(iwarp_reject))
		end
	end
end

register_postdissector(rio)

local stream = Proto("rio_tcp", "rio over TCP")
local tls = Dissector.get("tls")

local function is_terms(tvb)
	return tvb:len() >= REJECT_LEN and tvb(0, 4):raw() == MAGIC
end

-- Returns the length of what comes first, 0 if that is not known yet, or nothing if it is not rio's.
local function next_length(tvb)
	if is_terms(tvb) then
		return tvb(6, 2):le_uint() == 0 and TERMS_LEN or REJECT_LEN
	end
	return tvb:len() < START_LEN and 0 or select(3, measure(tvb, true))
end

-- No frame starts with the type of a TLS record.
function stream.dissector(tvb, pinfo, root)
	local offset = 0

	if tvb(0, 1):uint() >= 20 and tvb(0, 1):uint() <= 23 then
		return tls:call(tvb, pinfo, root)
	end
	while offset < tvb:len() do
		local rest = tvb(offset):tvb()
		local length = next_length(rest)

		if not length then
			return offset
		elseif length == 0 or length > rest:len() then
			pinfo.desegment_offset = offset
			pinfo.desegment_len = length == 0 and DESEGMENT_ONE_MORE_SEGMENT or length - rest:len()
			return tvb:len()
		elseif is_terms(rest) then
			show_terms(rest(0, length), pinfo, root, length == REJECT_LEN)
		else
			dissect_frame(rest(0, length):tvb(), pinfo, root, false, true)
		end
		offset = offset + length
	end
	return offset
end

DissectorTable.get("tcp.port"):add(TCP_PORT, stream)
stream:register_heuristic("tcp", function(tvb, pinfo, root)
	if not is_terms(tvb) then
		return false
	end
	pinfo.conversation = stream
	stream.dissector(tvb, pinfo, root)
	return true
end)
