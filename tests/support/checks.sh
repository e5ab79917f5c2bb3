# shellcheck shell=bash
# What test scripts share: a scratch directory, and ways to state expectations.
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
    echo "FAILED: $*" >&2
    exit 1
}

# expect FILTER EXPECTED COMMAND...: the command's JSON, through the jq filter, is as expected.
expect() {
    local found
    found=$("${@:3}" | jq --compact-output "$1") || fail "${*:3}"
    [[ $found == "$2" ]] || fail "${*:3} | $1: expected $2, found $found"
}

# says STATUS WORDS COMMAND...: the command exits with the status, and prints the words.
says() {
    local status=0 output
    output=$("${@:3}" 2>&1) || status=$?
    [[ $status == "$1" && $output == *"$2"* ]] ||
        fail "${*:3}: expected status $1 and '$2', found status $status and: $output"
}
