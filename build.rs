//! Makes the binary that the tests start quicker to load.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let is_for_tests = env::var_os("CARGO_FEATURE_FAULT_INJECTION").is_some();
    let target = env::var("TARGET").unwrap_or_default();
    // Unoptimised, the binary has over 100,000 addresses to relocate at each of thousands of starts.
    if is_for_tests
        && env::var("OPT_LEVEL").is_ok_and(|level| level == "0")
        && target.ends_with("linux-gnu")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
