//! The pages in `ui/` are compiled in, and Cargo would not otherwise notice a new one.

fn main() {
    println!("cargo::rerun-if-changed=ui");
}
