//! The program is a library, so that Cargo can build it while the crates below are being optimised.

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() {
    hookgate::main()
}
