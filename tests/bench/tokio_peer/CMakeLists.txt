# Debian's toolchain and crates come first, whatever else is on the PATH.
find_program(WEFT_CARGO cargo HINTS /usr/bin REQUIRED)
find_program(WEFT_RUSTC rustc HINTS /usr/bin REQUIRED)
set(WEFT_CRATES /usr/share/cargo/registry CACHE PATH "The sources of tokio and what it needs")

# Cargo writes its lock file beside the manifest, so the manifest goes in the build folder.
configure_file(Cargo.toml.in Cargo.toml @ONLY)

# It runs at every build, and cargo works out what is stale.
add_custom_target(weft_bench_tokio
  COMMAND "${CMAKE_COMMAND}" -E env "CARGO_HOME=${CMAKE_CURRENT_BINARY_DIR}/home"
          "RUSTC=${WEFT_RUSTC}"
          "${WEFT_CARGO}" build --release --offline --quiet --target-dir target
          --config "source.crates-io.replace-with='installed'"
          --config "source.installed.directory='${WEFT_CRATES}'"
  COMMENT "Building the tokio peer"
  VERBATIM)
