//! The version that `--version` and the log show.

pub const VERSION: &str = if cfg!(feature = "fips") {
    concat!(env!("CARGO_PKG_VERSION"), " (FIPS build)")
} else {
    concat!(env!("CARGO_PKG_VERSION"), " (standard build, not FIPS)")
};
