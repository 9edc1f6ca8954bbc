#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# "make test-adapters". ADAPTER selects the rows of one adapter, and T replaces their tests.
# A row that fails does not stop the others.

set -u

lab=${0%/*}/../lab/lab
all='adapter/ rpc/ server/ data/'
# The debug kernel, which checks each call of the DMA API, is many times slower.
few='adapter/ rpc/invalidation rpc/cancel kserver/kserver data/files'
ran=0 failed=()

# row ADAPTER DMA KERNEL FORCE_MR COMMAND [TESTS]
row() {
	local name="$5 on $1, DMA=$2, KERNEL=$3, force_mr=$4"

	[[ ! ${ADAPTER:-} || ${ADAPTER,,} == "$1" ]] || return 0
	echo "== $name"
	ran=$((ran + 1))
	env ADAPTER="$1" DMA="$2" KERNEL="$3" APPEND="ib_core.force_mr=$4 ${APPEND:-}" \
		T="${T:-${6:-}}" "$lab" "$5" || failed+=("$name")
}

row mlx5 iommu 6.12 1 test "$all"
row bnxt_re swiotlb 6.12 1 test "$all"
row irdma swiotlb 6.12 1 test "$all"
row cxgb4 iommu 6.12 1 test "$all"
row mlx5 swiotlb debug 0 test "$few"
row bnxt_re iommu debug 0 test "$few"
row irdma '' arm64 0 demo

((ran)) || failed=("ADAPTER=$ADAPTER, which is not one of: mlx5 bnxt_re irdma cxgb4")
((${#failed[@]} == 0)) || {
	printf 'test-adapters: FAILED: %s\n' "${failed[@]}"
	exit 1
}
echo "test-adapters: all $ran rows passed"
