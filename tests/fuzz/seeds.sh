# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash

# copy_seeds TESTS_DIRECTORY TARGET DIRECTORY: the inputs that a target's mutants start from.
copy_seeds() {
	local fixtures=$1/fixtures file

	mkdir -p "$3"
	case $2 in
	snapshot) cp "$fixtures"/{.,formats}/*.khprof "$3" ;;
	record)
		cp "$fixtures"/*-v[0-9]*.json "$3"
		for file in "$fixtures"/formats/*.json.gz; do
			gzip -dc "$file" >"$3/own-$(basename "$file" .gz)"
		done
		cp "$fixtures/formats/json-v1.json.gz" "$3"
		;;
	# The other targets' mutators make all that they need.
	*) printf '\0' >"$3/nothing" ;;
	esac
}
