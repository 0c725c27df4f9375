# shellcheck shell=sh

# A project may declare more than its tests use, so a failure here is a note.

# cmake_fetch NAME DECLARATION downloads what FetchContent would, and points the box's CMake at it.
cmake_fetch() {
	mkdir -p /deps/cmake
	: >>/deps/cmake/sources.cmake
	dir=$(mktemp -d) name=$(echo "$1" | tr '[:upper:]' '[:lower:]')
	printf '%s\n' 'cmake_minimum_required(VERSION 3.14)' 'project(fetch NONE)' 'include(FetchContent)' \
		"include($2)" "FetchContent_Populate($1)" >"$dir/CMakeLists.txt"
	optional "fetching $1" "cmake -Wno-dev -S $dir -B $dir/build -DFETCHCONTENT_BASE_DIR=/deps/cmake"
	rm -rf "/deps/cmake/$name-subbuild" "/deps/cmake/$name-build" "/deps/cmake/$name-src/.git"
	if [ -n "$(ls "/deps/cmake/$name-src" 2>/dev/null)" ]; then
		setting=FETCHCONTENT_SOURCE_DIR_$(echo "$1" | tr '[:lower:]' '[:upper:]')
		echo "set($setting /deps/cmake/$name-src CACHE PATH \"\")" >>/deps/cmake/sources.cmake
	fi
}

meson_fetch() { optional "fetching Meson's subprojects" 'meson subprojects download'; }
