# SPDX-License-Identifier: GPL-2.0
# The one file that a shell test sources. Documentation/testing.rst has an example.

set -u -o pipefail

: "${RIO_TMP:=${TMPDIR:-/tmp}/rio-test}" "${RIO_SLOWDOWN:=1}"
[[ -d $RIO_TMP ]] || mkdir -p "$RIO_TMP"

# shellcheck source=selftests/lib/tap.sh
. "${BASH_SOURCE[0]%/*}/tap.sh"
# shellcheck source=selftests/lib/rio.sh
. "${BASH_SOURCE[0]%/*}/rio.sh"
# shellcheck source=selftests/lib/guests.sh
. "${BASH_SOURCE[0]%/*}/guests.sh"
