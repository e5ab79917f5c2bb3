#!/usr/bin/env bash
# Builds and runs a user's program outside the checkout, in one of the ways that users get Mayfly.
# Usage: use.sh WAY BUILD_DIRECTORY VERSION
set -euo pipefail
way=$1 build=$(realpath "$2") version=$3
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/support/checks.sh
source "$here/../support/checks.sh"
cp -r "$here/consumer" "$work"
cd "$work"
unset CFLAGS CPPFLAGS LDFLAGS LD_LIBRARY_PATH CMAKE_BUILD_TYPE
soname=libmayfly.so.${version%%.*}

# Moved afterwards, so that a path fixed at install time would be wrong.
install_mayfly() {
    cmake --install "$build" --prefix "$work/staged" >/dev/null
    mv staged prefix
}

check_programs() {
    says 0 'sum 500500000, collected' "$1/with_shared"
    says 0 'sum 500500000, collected' "$1/with_static"
    says 0 'sum 500500000, collected' "$1/fully_static"
    says 0 'no dynamic section' readelf --dynamic "$1/fully_static"
    says 0 "[$soname]" readelf --dynamic "$1/with_shared"
    [[ $(readelf --dynamic "$1/with_static") != *libmayfly* ]] || fail "with_static needs $soname"
}

build_by_pkg_config() {
    local shared static
    PKG_CONFIG_PATH=$(dirname "$(find "$1" -name mayfly.pc)")
    export PKG_CONFIG_PATH
    says 0 "$version" pkg-config --modversion mayfly
    read -ra shared < <(pkg-config --cflags --libs mayfly)
    read -ra static < <(pkg-config --cflags --libs --static mayfly)
    "${CC:-cc}" -Wall -Wextra -Werror consumer/program.c -o with_shared "${shared[@]}"
    "${CC:-cc}" consumer/program.c -o with_static "${static[@]/#-lmayfly/-l:libmayfly.a}"
    read -ra static < <(pkg-config --cflags --libs mayfly-static)
    "${CC:-cc}" consumer/program.c -o fully_static "${static[@]}"
    check_programs .
    read -ra static < <(pkg-config --cflags --libs --static mayfly)
    "${CC:-cc}" -static consumer/program.c -o lacking_flags "${static[@]}" 2>/dev/null
    says 134 'pkg-config --libs mayfly-static' ./lacking_flags
}

build_by_cmake() {
    cmake -S consumer -B built -G Ninja -DCMAKE_EXPORT_COMPILE_COMMANDS=ON "$@"
    cmake --build built
    check_programs built
    expect '[.[] | select(.file | endswith("program.c")).command | scan(" -[DWOfgs][^ ]*")]' '[]' \
        cat built/compile_commands.json
}

defined_names() {
    nm --defined-only --extern-only "$@" | awk 'NF == 3 { sub(/@.*/, "", $3); print $3 }' | sort -u
}

# A name is exported only if a public header has it, or if it stands in for the C library's.
way_exports() {
    local library stray
    install_mayfly
    library=$(find prefix -name "libmayfly.so.$version")
    says 0 "soname: [$soname]" readelf --dynamic "$library"
    defined_names --dynamic "$("${CC:-cc}" -print-file-name=libc.so.6)" >allowed
    grep -rohE '\<mf_\w+' prefix --include='*.h' >>allowed
    { defined_names --dynamic "$library" && defined_names "${library%.so.*}.a"; } >exported
    says 0 2 grep -cx mf_collect exported
    stray=$(grep -vxFf allowed exported || true)
    [[ -z $stray ]] || fail "internal names are exported: $stray"
    stray=$(readelf --dynamic "$library" | grep NEEDED | grep -vE '\[(libc\.|liburcu|ld-)' || true)
    [[ -z $stray ]] || fail "the library needs more than libc and liburcu: $stray"
}

way_pkg_config() {
    install_mayfly
    build_by_pkg_config "$work/prefix"
}

way_find_package() {
    install_mayfly
    build_by_cmake -DCMAKE_PREFIX_PATH="$work/prefix" -DMAYFLY_VERSION="$version"
    says 1 'compatible' cmake built -DMAYFLY_VERSION=99
}

way_fetch_content() {
    mkdir origin
    cp -r "$here"/../../{CMakeLists.txt,bench,boehm,cmake,include,runtime,tests,tools} origin
    git -C origin init --quiet --initial-branch=main
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false \
        commit --quiet --message=Mayfly
    build_by_cmake -DMAYFLY_URL="file://$work/origin"
    says 0 'Total Tests: 0' ctest --test-dir built --show-only
    says 1 '' grep -E '^(CRITERION|JANSSON|CPACK)_|^CMAKE_BUILD_TYPE:STRING=.' built/CMakeCache.txt
    cmake --install built --prefix "$work/theirs"
    [[ ! -e theirs ]] || fail "Mayfly installs itself with the user's project"
}

way_deb() {
    cpack --config "$build/CPackConfig.cmake" -B packed
    says 0 liburcu dpkg-deb --field packed/mayfly_"$version"_*.deb Depends
    dpkg-deb --extract packed/*.deb root
    build_by_pkg_config "$work/root/usr"
    build_by_cmake -DCMAKE_PREFIX_PATH="$work/root/usr"
    if [[ -e $build/tools/mayfly/mayfly ]]; then
        says 0 'struct node' root/usr/bin/mayfly types "$here/../snapshot/version-1.snapshot"
    fi
}

"way_$way"
