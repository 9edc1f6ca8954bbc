# SPDX-License-Identifier: GPL-2.0
# Adds the earlier releases to a run, for the tests of selftests/compat. The root and
# the guests have no history, so the releases' sources are taken from git out here.

# export_release NAME COMMIT
export_release() {
	local git_dir advice="fetch it with 'git fetch origin $2'"

	git_dir=$(git -C "$checkout" rev-parse --absolute-git-dir) ||
		die "release $1 is built from git, and $checkout is not in a clone"
	[[ $(git --git-dir="$git_dir" rev-parse --is-shallow-repository) == false ]] ||
		advice="this clone is shallow, so run 'git fetch --unshallow'"
	git --git-dir="$git_dir" cat-file -e "$2^{commit}" 2>/dev/null ||
		die "release $1 is commit $2, which is missing: $advice"
	mkdir -p "$run/tmp/rio/releases/$1/src"
	git --git-dir="$git_dir" archive "$2" | tar -xC "$run/tmp/rio/releases/$1/src"
}

stage_releases() {
	local releases release

	mapfile -t releases < <(grep '^[^#]' "$checkout/selftests/compat/releases")
	((${#releases[@]})) || die "selftests/compat/releases lists no release"
	for release in "${releases[@]}"; do
		export_release "${release% *}" "${release#* }"
	done
	in_tree build.sh "${parts[@]}" >"$run/build.log"
	in_tree releases.sh "/build/runs/${run##*/}/tmp/rio" "${releases[@]}" >&2
}
