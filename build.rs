//! Links the program at a fixed address on Linux. Relocating it would take a quarter of a hook's
//! time. Its libraries, heap and stack are still placed at random.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let target = env::var("TARGET").unwrap_or_default();
    let features = env::var("CARGO_CFG_TARGET_FEATURE").unwrap_or_default();
    // A static build starts in another way, which this flag would break.
    if target.ends_with("linux-gnu") && !features.contains("crt-static") {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
