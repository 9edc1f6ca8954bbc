# SPDX-License-Identifier: GPL-2.0
# From single runs to medians, spreads and ratios, for each provider and clock.

# Cells by a regular expression, the stack, what it is held against, and the least ratio.
# Against "nfs" means against the better of its two versions.
def rdma_targets: [
	["^(read|write)-4k", "riofs", "nfs", 1.5],
	["^write-12k", "riofs", "nfs", 1.5],
	["^(read|write)-[0-9]", "riofs", "best block peer", null],
	["^(read|write)-(8k|64k|256k|1m)", "riofs", "nfs", 1],
	["-1m-", "riofs", "best peer", 0.95],
	["^(buffered-(read|write)|fdatasync-4k|threads-8-4k)$", "riofs", "nfs", 1],
	["^shuffled-files$", "riofs", "nfs", 0.8],
	["^stat$", "riofs", "nfs", 2],
	["^grep-r$", "riofs", "nfs", 1.3],
	["^(open-read|unlink|tar-x|rm-r)$", "riofs", "nfs", 1.2],
	["^(create|open-read-warm)$", "riofs", "nfs", 1.1],
	["^grep-r-warm$", "riofs", "nfs", 1],
	["^(missing|list)-warm$", "riofs", "nfs", 0.9],
	["^list$", "riofs", "nfs", 0.8],
	["^(missing|(gcc-e|build|git-status|python)(-warm)?)$", "riofs", "nfs", null],
	["^call-64-d1$", "kernel-api", "verbs", 0.87],
	["^call-64-d32$", "librio", "kernel-api", 0.8],
	["^call-64-d32$", "kernel-server", "kernel-api", 1],
	["^call-64-d1(024)?$", "kernel-server", "kernel-api", null],
	["^call-64-d1024$", "kernel-api", "call-64-d32", 0.95],
	["^buffered-read-640m$", "riofs", "buffered-read", 0.91]
];

def tcp_targets: [
	["^(read|write)-4k", "riofs", "nfs", 1.2],
	["-1m-", "riofs", "nfs", 1],
	["^(read|write)-(4k|1m)", "riofs-tls", "nfs-tls", 1],
	["^(?!(read|write)-(4k|1m)|call|buffered-read-640m)", "riofs", "nfs", null],
	["^(?!(read|write)-(4k|1m))", "riofs-tls", "nfs-tls", null]
];

def ceph_targets: [["^(?!call|buffered-read-640m)", "riofs", "nfs", 1]];

def median: sort | (.[(length - 1) / 2 | floor] + .[length / 2 | floor]) / 2;

# Like group_by, but in the order of first appearance.
def groups(key): to_entries | group_by(.value | key) | sort_by(.[0].key) | map(map(.value));

def summary:
	. as $runs | map(.rate) |
	{median: median, spread: ((max - min) / median), runs: .} +
	(["p50_us", "p99_us", "moved_bytes", "calls"] |
	 map(. as $name | $runs | map(.[$name] // empty) | select(length > 0) | {($name): median}) |
	 add);

def baseline($cells; $cell; $stack; $against):
	{nfs: ["nfs", "nfs4"], "best block peer": ["nvme", "rnbd"],
	 "best peer": ["nfs", "nfs4", "nvme", "rnbd"]}[$against] as $peers |
	if $peers then [$cells[$cell][$peers[]].median] | max
	else $cells[$cell][$against].median // $cells[$against][$stack].median end;

def ratios($provider; $setting):
	. as $cells | [
		keys_unsorted[] as $cell |
		(if $setting | test("on ceph") then ceph_targets
		 elif $provider == "tcp" then tcp_targets else rdma_targets end)[] as
			[$pattern, $stack, $against, $target] |
		select($cell | test($pattern)) |
		$cells[$cell][$stack].median as $own | baseline($cells; $cell; $stack; $against) as $other |
		select($own and $other) |
		{$cell, $stack, $against, ratio: ($own / $other), $target} |
		.met = (if $target then .ratio >= $target else null end)
	];

if length == 0 then error("there is no result") else . end |
groups([.provider, .clock, .setting]) | map(
	(.[0] | {provider, clock, kernel, setting}) + {
		cells: (groups(.cell) | map({(.[0].cell): (groups(.stack) |
			map({(.[0].stack): summary}) | add)}) | add)
	} | . as {$provider, $setting} | .ratios = (.cells | ratios($provider; $setting // "")))
