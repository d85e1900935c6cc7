//! Makes the binary quicker to start, since a hook starts it before every tool call.

use std::env;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    // A position-independent program relocates tens of thousands of addresses at each start, which is
    // a third of a hook's time. The libraries, the heap and the stack are still placed at random.
    if variable("TARGET").ends_with("linux-gnu")
        && !variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static")
    {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
}
