//! The same command, for `cargo install --example rigshift-temporal`.

#[path = "../src/main.rs"]
mod command;

fn main() -> std::process::ExitCode {
    command::main()
}
