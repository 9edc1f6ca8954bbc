# SPDX-License-Identifier: GPL-2.0
# The output of report.jq, as SVG: a bar for each provider's ratio of riofs to NFS.

def left: 150;
def width: 520;
def colour: ["#1f6fb2", "#e08a1e", "#3a9a5b", "#8a5fb0"][. % 4];
def text($x; $y; $anchor): "<text x='\($x)' y='\($y)' text-anchor='\($anchor)'>\(@html)</text>";

(map(select(.clock == "instructions")) | select(length > 0)) // . |
. as $sets |
map([.ratios[] | select(.against == "nfs")]) as $ratios |
(reduce $ratios[][].cell as $cell ([]; . + ([$cell] - .))) as $cells |
([$ratios[][].ratio, 1] | max | ceil) as $top |
(length * 12 + 8) as $row | (50 + ($cells | length) * $row) as $bottom |
def x: left + . / $top * width | round;

"<svg xmlns='http://www.w3.org/2000/svg' width='\(left + width + 50)' height='\($bottom + 25)'" +
" font-family='sans-serif' font-size='11'>",
"<rect width='100%' height='100%' fill='white'/>",
("Speed of riofs, as a multiple of the better NFS over RDMA (\(.[0].clock) clock)" | text(left; 18; "start")),
(range($top + 1) |
 "<path d='M\(x) 46V\($bottom)' stroke='\(if . == 1 then "black" else "#ddd" end)'/>",
 (x as $x | tostring | text($x; $bottom + 14; "middle"))),
($cells | to_entries[] | .key as $index | .value | text(left - 8; 50 + ($index + 0.5) * $row; "end")),
(range(length) as $set |
 "<g fill='\($set | colour)'>",
 ($sets[$set].provider | text(left + $set * 90; 36; "start")),
 ($ratios[$set][] | .cell as $cell | (50 + ($cells | index($cell)) * $row + $set * 12) as $y |
  (.ratio | x) as $x |
  "<rect x='\(left)' y='\($y)' width='\($x - left)' height='10'/>",
  (.ratio * 100 | round / 100 | tostring | text($x + 4; $y + 9; "start"))),
 "</g>"),
"</svg>"
