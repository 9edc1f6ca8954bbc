# SPDX-License-Identifier: GPL-2.0
# The output of report.jq, as text.

def fixed($places): pow(10; $places) as $unit | (. * $unit | round) as $all |
	"\($all / $unit | floor).\($all % $unit + $unit | tostring | .[1:])";

# Aligns rows of strings: the first column to the left, the others to the right.
def table:
	(transpose | map(map(length) | max)) as $widths | .[] | to_entries |
	map((" " * ($widths[.key] - (.value | length)) // "") as $pad |
	    if .key == 0 then .value + $pad else $pad + .value end) | join("  ") | sub(" +$"; "");

# A table of cells by stacks, of those results for which entry gives a string.
def by_stack(entry):
	(.cells | map_values(map_values(entry) | select(length > 0))) as $cells |
	(reduce ($cells[] | keys_unsorted[]) as $stack ([]; . + ([$stack] - .))) as $stacks |
	[["cell"] + $stacks, ($cells | to_entries[] | [.key, (.value[$stacks[]] | . // "-")])] | table;

def verdict: if .met == null then "" elif .met then "met" else "MISSED" end;

.[] |
"\(.provider), \(.clock) clock, Linux \(.kernel), \(.setting // "root on tmpfs")",
"",
"Operations a second (MiB for buffered-*; runs a minute for a program): the median, and",
"(max - min) / median",
by_stack("\(.median | round) (\(.spread * 100 | round)%)"),
"",
(select(any(.cells[][]; .calls)) | "Calls in a run", by_stack(.calls | values | "\(round)"), ""),
(select(.clock == "wall") |
 "Latency in microseconds: p50 / p99",
 by_stack(select(.p50_us) | "\(.p50_us | round) / \(.p99_us | round)"), ""),
([["cell", "stack", "against", "ratio", "target", ""],
  (.ratios[] | [.cell, .stack, .against, (.ratio | fixed(2)), (.target | values | fixed(2)) // "-",
		verdict])] | table),
(.cells | to_entries[] | select(.value.riofs.moved_bytes) |
 "\(.key) moved \(.value.riofs.moved_bytes) bytes"),
""
